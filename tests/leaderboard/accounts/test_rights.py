"""What the table of roles cannot show: rights that could reach across benchmarks, or outlast their time."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse
from django.utils import timezone

from editrank.errors import RefusalError
from editrank.progress import no_progress
from leaderboard.accounts import roles
from leaderboard.entries import model_names, moderation, owners, publishing
from leaderboard.models import Editor, Event, Invitation, User
from leaderboard.uploads.local_baselines import add_baselines
from tests.support.files import outputs, unpacked, write_benchmark
from tests.support.flows import drain, fresh, imported, judged


@pytest.fixture
def olga(board):
    user = User.objects.create_user("olga")
    board.version.benchmark.memberships.create(user=user, role="organiser")
    return user


@pytest.fixture
def baseline(tmp_path):
    def publish(board, name):
        folder = unpacked(tmp_path / f"{name}-{board.pk}", outputs(name))
        [entry] = add_baselines(folder, board.version, "en", {}, no_progress)[1]
        drain()
        return fresh(entry)

    return publish


def give(entry, user, organiser):
    editor = entry.submission.editor
    owners.claim(editor, user, "Mine.")
    owners.decide_claim(editor.benchmark, editor.claims.get().pk, organiser, grant=True)


def test_a_claim_on_ones_own_benchmark_gives_nothing_on_another(board, olga, ada, bob, baseline, tmp_path):
    bobs_board = imported(write_benchmark(tmp_path / "bobs"), private=True)
    bobs_board.version.benchmark.memberships.create(user=bob, role="organiser")
    bobs, olgas = baseline(bobs_board, "BAGEL"), baseline(board, "Bagel")
    assert olgas.submission.name == "Bagel"

    owners.claim(olgas.submission.editor, ada, "For Olga's eyes.")
    assert not owners.claims_on(bobs_board.version.benchmark)

    give(bobs, bob, bob)
    with pytest.raises(RefusalError, match="Only its claimant"):
        publishing.update_details(olgas.submission, bob, {"trained_on": True})
    for benchmark in (board.version.benchmark, None):
        with pytest.raises(RefusalError, match="claim it"):
            model_names.claim_editor("Bagel", bob, benchmark)

    baseline(bobs_board, "Secret")
    assert judged(ada, board, outputs("Secret")).submission.editor.benchmark is None


def test_no_rename_puts_a_second_model_of_a_baselines_name_on_its_board(board, olga, ada, baseline):
    give(baseline(board, "Bagel"), ada, olga)
    own = judged(ada, board, outputs("Mine")).submission.editor
    with pytest.raises(RefusalError, match="also has a baseline called bagel"):
        model_names.rename(own, "bagel", ada)


def test_the_history_says_who_decided_and_an_admins_word_stands(board, olga, admin_user, baseline, client):
    entry = baseline(board, "Bagel")
    moderation.decide(entry, olga, "hide", "Wrong files.")
    moderation.decide(entry, olga, "show", "They were right.")
    assert "Shown again by the organiser" in client.get(entry.get_absolute_url()).text

    moderation.decide(entry, olga, "hide", "Wrong after all.")
    moderation.decide(entry, admin_user, "hide", "It stays hidden.")
    with pytest.raises(RefusalError, match="only an admin can change that"):
        moderation.decide(entry, olga, "show", "Why not.")
    with pytest.raises(RefusalError, match="An admin has hidden Bagel"):
        model_names.baseline_editor("Bagel", board.version.benchmark)


def test_an_invitation_gives_nothing_until_it_is_accepted_in_time(board, olga, ada, bob, client):
    benchmark = board.version.benchmark
    roles.offer_role(benchmark, ada, "organiser", olga)
    assert not benchmark.is_organised_by(ada)

    client.force_login(ada)
    address = ada.invitations.get().get_absolute_url()
    assert address in client.get(reverse("my-uploads")).text
    client.post(address)
    assert benchmark.is_organised_by(ada)

    roles.offer_role(benchmark, bob, "organiser", ada)
    roles.remove_member(benchmark, "ada", olga)
    assert not bob.invitations.exists()
    assert client.post(address).status_code == 404

    late = roles.invite(benchmark, None, "guest", olga)
    Invitation.objects.update(created_at=timezone.now() - timedelta(days=15))
    assert client.post(late.get_absolute_url()).status_code == 404


def test_an_invitation_to_a_model_follows_its_rename(board, ada, bob):
    editor = judged(ada, board, outputs()).submission.editor
    owners.invite_owner(editor, "BOB", ada)
    renamed = model_names.rename(editor, "Beta", ada)
    assert not renamed.owners.contains(bob)

    roles.accept_invitation(bob.invitations.get(), bob)
    assert renamed.owners.contains(bob)


def test_a_reviewers_link_does_not_lead_to_the_models_other_entries(board, ada, client):
    public = judged(ada, board, outputs())
    publishing.update_details(public.submission, ada, {"organisation": "Acme Lab"})
    private = judged(ada, board, outputs(scores=(4, 4, 4, 4)), private=True)
    model_page = private.submission.editor.get_absolute_url()

    for entry in (public, private):
        publishing.set_review_link(entry.submission, ada, on=True)
        page = client.get(reverse("review", args=[entry.submission.review_key])).text
        assert "Acme Lab" not in page
        assert model_page not in page
    assert private.get_absolute_url() not in client.get(model_page).text


@pytest.fixture
def upgraded(site):
    """Olga and Bob have both run each model, when a model was one row for the whole site."""

    def add(model, **fields):
        return apps.get_model(model).objects.create(**fields)

    olga, bob, ada = (add("leaderboard.User", username=name) for name in ("olga", "bob", "ada"))
    admin = add("leaderboard.User", username="admin", is_superuser=True)
    kind = apps.get_model("contenttypes.ContentType").objects.get(app_label="benchmarks", model="benchmark")
    versions = {}
    for user in (olga, bob):
        benchmark = add("benchmarks.Benchmark", slug=user.username)
        add("benchmarks.Membership", benchmark=benchmark, user=user, role="organiser")
        versions[user] = add("benchmarks.Version", benchmark=benchmark, number=1)

    def model(name, owner=None, granted_by=None):
        editor = add("leaderboard.Editor", name=name, key=name.lower(), unclaimed=owner is None)
        for version in versions.values():
            editor.submissions.create(version=version, published_at=timezone.now(), by_organiser=True)
        if owner:
            editor.owners.add(owner)
            where = {"content_type": kind, "object_id": versions[bob].benchmark_id, "action_flag": 2}
            add("admin.LogEntry", user=granted_by, change_message=f"Gave {name} to {owner.username}.", **where)
        return editor

    model("Open").claims.create(user=ada, evidence="Mine.")
    model("Seized", bob, granted_by=bob).submissions.create(version=versions[olga], label="private")
    model("Used", ada, granted_by=bob).submissions.create(version=versions[olga], published_at=timezone.now())
    submission = model("Vetted", ada, granted_by=admin).submissions.first()
    for actor in (olga, admin):
        add("leaderboard.Event", submission=submission, kind="hide", actor=actor)

    # The migration adds no column, so it can run on today's tables.
    for operation in import_module("leaderboard.migrations.0024_split_shared_baselines").Migration.operations:
        operation.code(apps, None)


def test_a_stored_claim_holds_where_it_was_granted(upgraded):
    def owners_and_claimants(name, slug):
        editor = Editor.objects.get(name=name, benchmark__slug=slug)
        assert editor.unclaimed != editor.owners.exists()
        return [user.username for user in editor.owners.all()], [claim.user.username for claim in editor.claims.all()]

    assert owners_and_claimants("Open", "olga") == ([], ["ada"])
    assert owners_and_claimants("Open", "bob") == ([], ["ada"])
    assert owners_and_claimants("Seized", "bob") == (["bob"], [])
    assert owners_and_claimants("Seized", "olga") == ([], ["bob"])
    assert Editor.objects.get(submissions__label="private").owners.get().username == "bob"
    assert owners_and_claimants("Used", "olga") == (["ada"], [])
    assert owners_and_claimants("Vetted", "olga") == (["ada"], [])
    assert [str(event) for event in Event.objects.all()] == ["Hidden by the organiser", "Hidden by an admin"]
