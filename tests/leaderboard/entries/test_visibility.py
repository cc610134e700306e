"""Every route of the site and the API, as each kind of person, against an entry that is not public."""

import re

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from leaderboard.accounts import roles
from leaderboard.accounts.tokens import create_token
from leaderboard.entries import moderation, publishing
from leaderboard.models import ApiToken, Editor, Entry, Event, Submission, Upload
from tests.support.files import outputs
from tests.support.flows import checked, fresh, judged

SECRET = "Moonshot"
#: Routes about an entry: all, those that act on it, that give files with metadata, and that only owners reach.
ABOUT_ENTRY = ("entry", "api:entry-", "api:repeat-", "model")
ACTING = {"entry-manage", "entry-retry"}
NAMING = {"entry-outputs", "api:repeat-repeat", "api:repeat-outputs", "api:repeat-cases", "model"}
OWNING = {"entry-publish", "entry-add"}
BY_QUERY = ("board-compare", "board-figure", "board-case", "report-case")
PERSONAL = ("upload", "api:upload-", "api:tus-upload", "api:editor-", "api:apitoken-", "revoke-token")


def routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if not isinstance(pattern, URLResolver):
            if pattern.callback.__module__.startswith("leaderboard."):
                yield prefix + pattern.name, list(pattern.pattern.regex.groupindex)
        elif pattern.namespace != "admin":
            yield from routes(pattern.url_patterns, f"{pattern.namespace}:" if pattern.namespace else prefix)


@pytest.fixture(params=["private", "withdrawn", "hidden"])
def world(request, ada, bob, admin_user, board):
    public = judged(bob, board, outputs("Public", (1,) * 4))
    entry = judged(ada, board, outputs(SECRET), private=request.param == "private")
    if request.param == "withdrawn":
        publishing.withdraw(entry.submission, ada)
    if request.param == "hidden":
        moderation.decide(entry, admin_user, "hide", "Why.")
    publishing.set_review_link(entry.submission, ada, on=True)
    upload, case = checked(ada, board, outputs(SECRET)), board.version.cases.first()
    keys = {
        "entry": entry.pk,
        "repeat": entry.pk,
        "upload": upload.pk,
        "tus": upload.pk,
        "board": board.pk,
        "case": case.pk,
        "report": case.pk,
        "vote": board.pk,
        "study": 1,
    }
    keys |= dict.fromkeys(["apitoken", "revoke"], create_token(ada, SECRET)[0].pk)
    keys["invitation"] = roles.invite(entry.submission.editor, admin_user, "owner", ada).pk
    keys |= dict.fromkeys(["editor", "model", "claim"], entry.submission.editor_id)
    others = {"slug": "toy", "case": case.pk, "size": "small", "name": "fake", "key": "wrong", "username": "ada"}
    others |= {"table": "en", "extension": "csv", "index": 0, "side": "left", "lease": "0" * 32}

    def url(name, arguments):
        """A new route with an argument that is not known here fails the test, so that none is passed over."""
        kind = re.split("[-:]", name.removeprefix("api:"))[0]
        given = others | ({"name": "cases.csv"} if name == "board-export" else {})
        given |= {"extension": "pdf"} if name == "board-figure" else {}
        path = reverse(name, kwargs={one: keys[kind] if one == "pk" else given[one] for one in arguments})
        return f"{path}?entry={entry.pk}&entry={public.pk}&entry={entry.pk}" if name in BY_QUERY else path

    return fresh(entry), {name: (url(name, arguments), bool(arguments)) for name, arguments in routes()}


def client_of(user):
    client = Client(headers={"Tus-Resumable": "1.0.0"})
    if user:
        client.force_login(user)
    return client


def state():
    return [
        list(model.objects.values())
        for model in (Submission, Entry, Editor, Editor.owners.through, Event, Upload, ApiToken)
    ]


def test_strangers_learn_nothing_and_change_nothing(world, ada, bob):
    (entry, urls), before = world, state()
    assert len(urls) > 60
    for url, _ in urls.values():  # whatever the owner's visit leaves in a cache must not reach the others
        client_of(ada).get(url)
    bodies = [
        {"action": action, "username": "bob", "name": "Mine"}
        for action in ("delete", "withdraw", "add_owner", "rename")
    ]
    for client in (client_of(None), client_of(bob)):
        for name, (url, has_arguments) in urls.items():
            answers = [client.get(url), client.head(url), client.options(url)]
            if guarded := has_arguments and name.startswith((*ABOUT_ENTRY, *PERSONAL)):
                answers += [*(client.post(url, body) for body in bodies), client.patch(url), client.delete(url)]
            for answer in answers:
                assert answer.status_code < 500, name
                assert SECRET.encode() not in answer.getvalue(), name
            assert name != "board-figure" or answers[0].status_code == 404  # A PDF would hide the name from a search.
            assert not guarded or answers[0].status_code in (302, 401, 404, 405), name
    assert state() == before
    assert entry.standing is not None


def test_owners_admins_and_reviewers_each_reach_their_own_share(world, ada, admin_user):
    entry, urls = world
    about = {
        name: url
        for name, (url, has_arguments) in urls.items()
        if has_arguments and name.startswith((*ABOUT_ENTRY, *BY_QUERY[:2], "report-case"))
    }

    def reached(client):
        return {name for name, url in about.items() if client.get(url).status_code == 200}

    owner = reached(client_of(ada))
    assert {"entry", "entry-output", "api:entry-detail", "api:entry-cases", "entry-manage", *OWNING} <= owner
    assert "board-figure" in owner
    assert reached(client_of(admin_user)) == owner - OWNING

    reviewer = client_of(None)
    reviewer.get(reverse("review", args=[entry.submission.review_key]))
    assert reached(reviewer) == (set() if entry.submission.hidden else owner - OWNING - ACTING - NAMING)
    publishing.set_review_link(entry.submission, ada, on=False)
    assert reached(reviewer) == set()


@pytest.mark.parametrize("world", ["private"], indirect=True)
def test_no_route_fails_on_a_null_character_or_a_huge_number(world, ada):
    names = ["q", "category", "language", "entry", "benchmark", "subset", "sort", "page", "at", "name", "username"]
    client = client_of(ada)
    for url, _ in world[1].values():
        for value in ("a\0", "9" * 30):
            assert client.get(url.partition("?")[0], dict.fromkeys(names, value)).status_code < 500, url
            assert client.post(url, dict.fromkeys(names, value) | {"action": "add_owner"}).status_code < 500, url


def test_a_reviewer_is_not_told_who_the_owner_is(client, ada, board):
    files = {f"home/ada/{path}": data for path, data in outputs().items()}
    entry = judged(ada, board, files | {next(iter(files)): b"text"})
    publishing.update_details(entry.submission, ada, {"code_url": "https://example.org/ada/code"})
    publishing.withdraw(entry.submission, ada)
    publishing.set_review_link(entry.submission, ada, on=True)
    urls = [
        f"/review/{entry.submission.review_key}/",
        f"/api/v1/entries/{entry.pk}/",
        f"/api/v1/entries/{entry.pk}/cases/",
    ]
    for answer in map(client.get, urls):
        assert answer.status_code == 200
        assert re.findall(r"\bada\b", answer.text) == []
