"""Every action of the manual's table in every role, through the real routes.

The world is built once, and each attempt is rolled back.
"""

import re
from base64 import b64encode
from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import pytest
from django.contrib import admin
from django.contrib.auth.models import Group
from django.core.cache import cache
from django.db import connection, transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve, reverse

from benchmarks.services import drafts
from editrank.judges import built_in_judges
from editrank.progress import no_progress
from judging.models import DriftWatch
from judging.services import worker_tokens
from leaderboard.accounts import roles
from leaderboard.accounts.tokens import create_token
from leaderboard.challenges import final_results, teams
from leaderboard.entries import cancelling, moderation, owners, publishing
from leaderboard.models import CaseImport, CaseReport, Challenge, Entry, Upload, User
from leaderboard.uploads import receiving
from leaderboard.uploads.local_baselines import add_baselines
from leaderboard.views.manage import BUTTONS
from leaderboard.views.uploads import ConfirmForm
from leaderboard.votes.models import Study
from leaderboard.votes.services import studies
from tests.compatibility.python_names import ROOT
from tests.leaderboard.challenges.conftest import close
from tests.support.curator import typed
from tests.support.files import CASES, outputs, unpacked, write_benchmark
from tests.support.flows import as_file, checked, drain, fresh, imported, judged, queued

#: Routes that change nothing of anyone's. Who sees what through them is tested in test_visibility.py.
READING = """
    home leaderboards benchmark leaderboard expected-paths download sample embed published published-export
    case-source case-source-clip case-picture board-compare board-cases board-case board-export entry-progress
    entry-output entry-output-clip entry-change entry-outputs review judges judge model my-uploads upload-progress
    health readiness metrics board-figure board-votes board-votes-export vote-media study-export
    api:api-root api:docs api:schema api:account api:benchmark-list api:benchmark-cases api:benchmark-expected
    api:board-list api:board-detail api:board-standings api:entry-list api:entry-cases api:editor-list
    api:invitation-list api:board-second-judge api:repeat-repeat api:repeat-outputs api:repeat-cases
    admin:trial-output admin:import-source
"""
#: Routes that take no id, and act on whoever is signed in.
OWN_ACCOUNT = "account delete-account api:delete-account api:apitoken-list"
#: Routes that no user's token or session opens. They are tested in api/test_workers.py.
WORKERS = "api:worker-beat api:worker-leases api:worker-lease api:worker-file api:worker-outcomes"
ANSWERS = {"rewritten": False, "trained_on": False, "consent": True}
GAPS = (3, 3, None, None)


def manual_table():
    """The roles, and for each action the roles that the manual allows it to."""
    section = (ROOT / "docs/roles.md").read_text().partition("## The table")[2]
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in re.findall(r"^\|.*", section, re.M)
    )
    role_names = header[1:]
    return role_names, {
        action: {role for role, cell in zip(role_names, cells, strict=True) if cell}
        for action, *cells in rows
        if not action.startswith("**")
    }


@dataclass
class Attempt:
    """One request. `sign` tells from the response that it worked. Without one, it worked if it changed a row."""

    method: str
    address: str
    data: dict = field(default_factory=dict)
    sign: object = None
    headers: dict = field(default_factory=dict)

    def works_for(self, client):
        cache.clear()  # A rate limit would look like a refusal.
        writes = []

        def note_writes(execute, sql, params, many, context):
            result = execute(sql, params, many, context)
            if sql.startswith("ROLLBACK"):
                writes.clear()
            elif sql.startswith("INSERT") or (sql.startswith(("UPDATE", "DELETE")) and context["cursor"].rowcount):
                writes.append(sql)
            return result

        data = {key: value() if callable(value) else value for key, value in self.data.items()}
        options = {"content_type": "application/json"} if self.is_json else {}
        cookies = client.cookies.output(header="", sep=";")
        with transaction.atomic():
            with connection.execute_wrapper(note_writes):
                response = getattr(client, self.method)(self.address, data, headers=self.headers, **options)
            transaction.set_rollback(True)
        client.cookies.clear()
        client.cookies.load(cookies)

        if self.sign:
            return self.sign(response)
        return any("django_session" not in sql for sql in writes)

    @property
    def is_json(self):
        return self.address.startswith("/api/") and self.method != "get" and not any(map(callable, self.data.values()))


def address(route, *rows):
    return reverse(route, args=[getattr(row, "pk", row) for row in rows])


def get(route, *rows):
    return Attempt("get", address(route, *rows), sign=lambda response: response.status_code == 200)


def post(route, /, *rows, **data):
    return Attempt("post", address(route, *rows), data)


def patch(route, /, *rows, **data):
    return Attempt("patch", address(route, *rows), data)


def delete(route, *rows):
    return Attempt("delete", address(route, *rows))


def press(entry, action, **data):
    return post("entry-manage", entry, action=action, **data)


def decide(entry, decision):
    data = {"decision": decision, "reason": "Why."}
    return [press(entry, "decide", **data), post("api:entry-decisions", entry, **data)]


def admin_page(name, *rows):
    """One guard stands before all of a page's buttons, so it is enough to get past it with a POST."""

    def is_let_in(response):
        return response.status_code not in (403, 404) and "login" not in response.get("Location", "")

    return Attempt("post", address(f"admin:{name}", *rows), sign=is_let_in)


def send(board, model="New", adds_to=None):
    """An archive, through the page, the API and tus, and the look at it beforehand."""
    file = {"file": lambda: as_file(outputs(model))}
    target = {"benchmark": board.version.benchmark.slug} | ({"adds_to": adds_to.pk} if adds_to else {})
    page = ("entry-add", adds_to) if adds_to else ("new-upload",)

    content = as_file(outputs(model)).read()
    ends = {"head": lambda: as_file(content[:512]), "tail": lambda: as_file(content)}
    glance = post("api:upload-glance", filename="a.zip", size=len(content), **target, **ends)
    glance.sign = lambda response: response.status_code == 200

    metadata = ",".join(f"{key} {b64encode(str(value).encode()).decode()}" for key, value in target.items())
    tus = Attempt("post", address("api:tus"), headers={"Upload-Length": "100", "Upload-Metadata": metadata})
    return [post(*page, board=board.pk, **file), post("api:upload-list", **target, **file), glance, tus]


def add_outputs(user, entry):
    upload = receiving.receive(user, entry.board, as_file(outputs("More", (None, None, 3, None))), entry.submission)
    drain()
    receiving.confirm(fresh(upload), {})
    drain()
    return upload


@pytest.fixture
def world(fake, tmp_path, admin_user, monkeypatch):
    """One person in each role. The organiser has a public benchmark, a private one and three challenges."""
    monkeypatch.setitem(built_in_judges(), "fake", replace(built_in_judges()["fake"], explains=True))
    role_names, _ = manual_table()
    people = {role: User.objects.create_user(role) for role in role_names if role not in ("Visitor", "Admin")}
    people["Curator"].groups.add(Group.objects.get(name="Curators"))
    w = SimpleNamespace(people=people | {"Visitor": None, "Admin": admin_user})
    owner, organiser, other = people["Owner"], people["Organiser"], people["Other organiser"]

    def benchmark(slug, run_by=organiser, **options):
        board = imported(write_benchmark(tmp_path / slug, CASES), **options)
        board.version.benchmark.memberships.create(user=run_by, role="organiser")
        return board

    def baseline(board, name, claimant=None):
        folder = unpacked(tmp_path / f"{name}-{board.pk}", outputs(name, GAPS))
        [entry] = add_baselines(folder, board.version, "en", {}, no_progress, force=True)[1]
        if claimant:
            owners.claim(entry.submission.editor, claimant, "Mine.")
            owners.decide_claim(
                board.version.benchmark, entry.submission.editor.claims.get().pk, admin_user, grant=True
            )
        drain()
        return fresh(entry)

    def challenge(slug):
        board = benchmark(slug)
        team = teams.create_team(Challenge.objects.create(benchmark=board.version.benchmark), owner, "Red")
        teams.join_team(team, people["Team-mate"])
        return board, team

    def finalist(slug):
        board, team = challenge(slug)
        judged(owner, board, outputs())
        close(team.challenge)
        final_results.start_final_scoring(team.challenge)
        drain()
        drain()
        return team.challenge, Entry.objects.get(submission__copy_of__team=team)

    User.objects.update(daily_entries=100)
    owner.refresh_from_db()
    _, w.unrevealed = finalist("unrevealed")
    finished, w.revealed = finalist("revealed")
    final_results.reveal(finished)

    w.board, w.private_board = benchmark("public"), benchmark("private", private=True)
    w.private_board.version.benchmark.memberships.create(user=people["Guest"], role="guest")
    w.baseline, w.unclaimed = baseline(w.board, "Bagel", people["Claimant"]), baseline(w.board, "Free")
    w.added_to_baseline = add_outputs(organiser, w.baseline)
    baseline(benchmark("other", other, private=True), "Bagel", other)
    w.private = judged(owner, w.board, outputs("Shared"), private=True)
    w.private.submission.editor.owners.add(User.objects.create_user("co-owner"))

    w.withdrawn, w.hidden = (judged(owner, w.board, outputs(name)) for name in ("Withdrawn", "Hidden"))
    moderation.decide(w.withdrawn, organiser, "hide", "Why.")
    publishing.withdraw(w.withdrawn.submission, owner)
    w.hidden_baseline = baseline(w.board, "Gone")
    for entry, decision in ((w.hidden, "verify"), (w.hidden, "hide"), (w.hidden_baseline, "hide")):
        moderation.decide(entry, admin_user, decision, "Why.")

    w.challenge_board, w.team = challenge("open")
    w.published = judged(owner, w.challenge_board, outputs("Gaps", GAPS))
    w.added = add_outputs(owner, w.published)
    w.of_team = judged(owner, w.challenge_board, outputs("Team"), private=True)
    w.cancelled = queued(owner, w.challenge_board, outputs("Cancelled"), private=True)
    cancelling.cancel(w.cancelled.submission)

    w.study = Study(board=w.board, owner=owner, name="Study", question="Which?")
    studies.create_study(w.study, [w.private.submission, w.baseline.submission], 2)
    w.waiting = queued(owner, w.challenge_board, outputs("Waiting"), private=True)
    return w


def attempts_by_action(w):
    drift_watch = DriftWatch.objects.create(judge=w.board.judge)
    owner, organiser = w.people["Owner"], w.people["Organiser"]
    version = w.board.version
    benchmark, private = version.benchmark, w.private_board.version.benchmark
    case = version.cases.first()
    model, bagel = w.private.submission.editor, w.baseline.submission.editor

    newcomer = User.objects.create_user("newcomer")
    to_own = roles.invite(model, newcomer, "owner", owner)
    to_see = roles.invite(private, newcomer, "guest", organiser)
    owners.claim(w.unclaimed.submission.editor, newcomer, "Mine.")
    claim = w.unclaimed.submission.editor.claims.get()
    report = CaseReport.objects.create(case=case, text="Wrong.")
    job = CaseImport.objects.create(source="x.zip", benchmark=benchmark)
    worker_token, _ = worker_tokens.create_token("Volunteer")
    drafted = drafts.open_draft(private).cases.first()
    retirement = {"action": "retire", "retire": "", "_selected_action": [drafted.pk]}
    compared = [w.baseline.submission_id, w.unclaimed.submission_id]
    curation = ("curate", "protocol", "proposals", "trial", "import-zip", "propose-cases", "review")
    curated = {"benchmark", "version", "case", "category", "caseimport", "casereport"}
    tables = [model._meta for model in admin.site._registry if model._meta.model_name not in curated]

    def describe(entry):
        return [
            post("entry-publish", entry, only_details="", label="v2", **ANSWERS),
            patch("api:entry-detail", entry, label="v2"),
        ]

    def withdraw(entry):
        return [press(entry, "withdraw"), post("api:entry-withdraw", entry)]

    def remove(entry):
        return [press(entry, "delete"), delete("api:entry-detail", entry)]

    def rename(entry):
        return [press(entry, "rename", name="Other"), patch("api:editor-detail", entry.submission.editor, name="Other")]

    def invite_owner(entry):
        editor = entry.submission.editor
        return [press(entry, "add_owner", username="Guest"), post("api:editor-owners", editor, username="Guest")]

    return {
        "See a public board and its published entries": [get("board", w.board), get("entry", w.published)],
        "Vote, rate in a study, or report a case": [
            post("vote", w.board, start=""),
            post("study-link", w.study.key, start=""),
            post("report-case", case, text="Unclear."),
        ],
        "Ask the judge why": [post("entry-explanation", w.baseline, case)],
        "Upload to a public benchmark": send(w.board),
        "Make or join a team, unless you are in one": [
            post("challenge", "open", name="Blue", consent=True),
            post("join-team", w.team.invitation_key, consent=True),
        ],
        "Claim a baseline": [post("claim-model", w.unclaimed.submission.editor, evidence="Mine.")],
        "See a private benchmark": [get("board", w.private_board), get("api:benchmark-detail", "private")],
        "Upload to a private benchmark": send(w.private_board),
        "Run a study": [
            post("board-studies", w.board, name="S", kind=w.study.kind, question="Q", entries=compared, case_count=2)
        ],
        "Start a benchmark without an admin's leave": [post("host", name="New", slug="new")],
        "See a private entry": [get("entry", w.private), get("api:entry-detail", w.private)],
        "See a team's private entry": [get("entry", w.of_team), get("api:entry-detail", w.of_team)],
        "Publish it, or change its details": [
            post("entry-publish", w.of_team, **ANSWERS),
            post("api:entry-publish", w.of_team, **ANSWERS),
            *describe(w.published),
        ],
        "Withdraw it": withdraw(w.published),
        "Make or end a link for reviewers": [
            press(w.of_team, "share"),
            press(w.of_team, "unshare"),
            post("api:entry-review-link", w.of_team),
            delete("api:entry-review-link", w.of_team),
        ],
        "Add outputs to it": send(w.challenge_board, "Gaps", w.published),
        "Take added outputs back": [press(w.published, "take_back", upload=w.added.pk)],
        "Cancel or resume its judging": [
            press(w.waiting, "cancel"),
            post("api:entry-cancel", w.waiting),
            post("entry-retry", w.cancelled),
            post("api:entry-retry", w.cancelled),
        ],
        "Choose the entry that counts for the team": [post("challenge", "open", choose=w.of_team.submission_id)],
        "Delete it": remove(w.published),
        "Hide or verify it": [*decide(w.published, "hide"), *decide(w.baseline, "verify")],
        "Show what the organiser has hidden, even once it is withdrawn": decide(w.withdrawn, "show"),
        "Undo an admin's Hide or Verify": [*decide(w.hidden, "show"), *decide(w.hidden, "unverify")],
        "Delete what an admin has hidden": [*remove(w.hidden), *remove(w.hidden_baseline)],
        "Rename it": rename(w.of_team),
        "Invite or remove an owner": [
            *invite_owner(w.of_team),
            press(w.private, "revoke", invitation=to_own.pk),
            press(w.private, "remove_owner", username="co-owner"),
            delete("api:editor-remove-owner", model, "co-owner"),
        ],
        "Publish one": [post("admin:add-baselines", benchmark, board=w.board.pk, file=lambda: as_file(outputs("New")))],
        "Correct its details": describe(w.baseline),
        "Submit under its name": [],  # Each role needs an upload of its own for this.
        "Invite a co-owner of it": invite_owner(w.baseline),
        "Add outputs to it, or take those back": [
            *send(w.board, bagel.name, w.baseline),
            press(w.baseline, "take_back", upload=w.added_to_baseline.pk),
        ],
        "Delete its entry": remove(w.baseline),
        "Rename or withdraw it": [*rename(w.baseline), *withdraw(w.baseline)],
        "See them before they are revealed": [get("board", w.unrevealed.board), get("entry", w.unrevealed)],
        "Hide a finalist before they are revealed": decide(w.unrevealed, "hide"),
        "Hide a finalist afterwards": decide(w.revealed, "hide"),
        "Change or withdraw a finalist": [*describe(w.revealed), *withdraw(w.revealed)],
        "Import, edit and freeze its cases and its rubric": [
            *(admin_page(name, benchmark) for name in curation),
            admin_page("add-case", version),
            admin_page("case", case),
            admin_page("import", job),
            Attempt("post", f"{address('admin:benchmarks_case_changelist')}?version={drafted.version_id}", retirement),
        ],
        "Change its settings": [admin_page("benchmarks_benchmark_change", benchmark)],
        "Run its challenge, or choose its headline score": [
            admin_page("challenge", benchmark),
            admin_page("board-headline", w.board),
        ],
        "Invite or remove people, and decide claims": [
            post("admin:people", private, add="", username="Owner", role="organiser"),
            post("admin:people", private, make_link=""),
            post("admin:people", private, revoke=to_see.pk),
            post("admin:people", private, remove="Guest"),
            post("admin:people", benchmark, grant=claim.pk),
            post("admin:people", benchmark, decline=claim.pk),
        ],
        "Remove it while it is private": [post("admin:remove-benchmark", private, slug="private")],
        "Remove it while it is public": [post("admin:remove-benchmark", benchmark, slug="public")],
        "Give it a second judge, or remove that": [admin_page("board-second-judge", w.board)],
        "Change its judge": [admin_page("board-judge", w.board), admin_page("board-progress", w.board)],
        "Decide what becomes of a judge that has drifted": [admin_page("judging_driftwatch_change", drift_watch)],
        "Import a published benchmark, or answer reports of cases": [
            admin_page("import-known"),
            admin_page("report", report),
        ],
        "Make, limit or revoke a worker's token, and void its verdicts": [
            post("admin:judging_workertoken_changelist", name="Another"),
            post("admin:judging_workertoken_change", worker_token, private=True),
            post("admin:revoke-worker", worker_token),
            post("admin:revoke-worker", worker_token, void=""),
        ],
        "Change users, owners and the other tables": [
            get(f"admin:{table.app_label}_{table.model_name}_changelist") for table in tables
        ],
    }


def owners_own_attempts(w):
    """What only the person whose upload, token, study or invitation it is can do."""
    owner = w.people["Owner"]
    upload, failed = (checked(owner, w.board, outputs(name)) for name in ("Checked", "Failed"))
    Upload.objects.filter(pk=failed.pk).update(state=Upload.State.FAILED)
    token, _ = create_token(owner, "Token")
    invitation = roles.invite(w.board.version.benchmark, owner, "organiser", w.people["Organiser"])
    return [
        post("upload", upload, **typed(ConfirmForm(upload, None))),
        post("api:upload-confirm", upload),
        post("upload-retry", failed),
        post("api:upload-retry", failed),
        post("upload-discard", upload),
        delete("api:upload-detail", upload),
        delete("api:tus-upload", upload),
        post("revoke-token", token),
        delete("api:apitoken-detail", token),
        post("study", w.study, close=""),
        post("invitation", invitation.key),
        post("api:invitation-accept", invitation),
        delete("api:invitation-detail", invitation),
    ]


def our_routes(patterns=None, prefix=""):
    """The name of each route, but for those of Django's admin of tables and of signing in."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(pattern, URLResolver):
            yield from our_routes(pattern.url_patterns, f"{pattern.namespace}:" if pattern.namespace else prefix)
        elif not pattern.callback.__module__.startswith(("django.", "allauth.")):
            yield prefix + pattern.name


def client_of(user):
    client = Client(headers={"Tus-Resumable": "1.0.0"})
    if user:
        client.force_login(user)
    return client


@pytest.mark.one_machine
def test_each_role_can_do_what_the_manual_says_and_no_more(world):
    _, allowed = manual_table()
    attempts = attempts_by_action(world)
    assert list(attempts) == list(allowed)

    clients = {role: client_of(user) for role, user in world.people.items()}
    named = {role: checked(user, world.board, outputs("Bagel")) for role, user in world.people.items() if user}
    attempts["Own things"], allowed["Own things"] = owners_own_attempts(world), {"Owner"}

    differences = []
    for action, ways in attempts.items():
        for attempt in ways:
            able = {role for role, client in clients.items() if attempt.works_for(client)}
            if able != allowed[action]:
                differences.append(f"{action}: {attempt.method} {attempt.address} works for {sorted(able)}")
    assert not differences, "\n".join(differences)

    able = {role for role, upload in named.items() if post("api:upload-confirm", upload).works_for(clients[role])}
    assert able == allowed["Submit under its name"]

    tried = [attempt for ways in attempts.values() for attempt in ways]
    covered = {resolve(attempt.address.partition("?")[0]).view_name for attempt in tried}
    assert set(our_routes()) - covered - {*READING.split(), *OWN_ACCOUNT.split(), *WORKERS.split()} == set()
    assert set(BUTTONS) - {attempt.data.get("action") for attempt in tried} == set()
