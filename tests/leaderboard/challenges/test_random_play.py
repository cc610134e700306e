"""People of every role do random things to a challenge, through the site's routes.

Revealed results and permanent links never change, and nobody reads or changes what is not theirs. The rules here
are written apart from `accounts/rights.py`.

For a longer search, set RANDOM_PLAYS and RANDOM_STEPS, such as to 10 and 40.
"""

import os
import sqlite3
from functools import partial
from http.cookies import SimpleCookie
from random import Random

import pytest
from django.contrib.auth.models import Group
from django.core.cache import cache
from django.db import connection
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from hypothesis import HealthCheck, Phase, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from benchmarks.models import Benchmark, Case, Membership, Version
from benchmarks.services.versions import content_digest
from editrank.client.details import DETAILS
from editrank.progress import no_progress
from leaderboard.boards import opening
from leaderboard.challenges import final_results, teams
from leaderboard.models import Board, Challenge, Editor, Entry, Submission, Team, Upload, User
from leaderboard.operations.upkeep import delete_unused_files, sweep
from leaderboard.uploads.local_baselines import add_baselines
from tests.leaderboard.challenges.conftest import Line, close, table_lines
from tests.support.files import CASES, outputs, unpacked
from tests.support.flows import as_file, drain, judged

#: Ada and her mate are the team Red. Bob is Blue, and has claimed the baseline. Olga organises, Oscar organises
#: another benchmark, Gus is a guest, Cleo is a curator and Root is the admin.
PEOPLE = ["ada", "mate", "bob", "olga", "oscar", "gus", "cleo", "root", "visitor"]
STAGES = ["revealed", "scoring", "closed", "open"]
MODELS = ["Ruby", "Azure", "Base", "Coral"]
PASSWORD = "a-long-phrase-7"
ACTIONS = []


def action(method):
    ACTIONS.append(method)
    return method


def the_challenge():
    return Challenge.objects.select_related("benchmark", "final").get()


def owners_of(submission):
    return {user.username for user in submission.editor.owners.all()}


def team_of(submission):
    return {member.user.username for member in submission.team.members.all()} if submission.team else set()


def usual_sender(submission):
    return min(owners_of(submission), default="olga")


def facts_with_rights():
    """Each stored fact, with its value and the people who may change it. The admin may change any."""
    facts = {}
    related = Submission.objects.select_related("editor", "version__benchmark", "uploader", "copy_of__uploader")
    is_revealed = the_challenge().is_revealed
    for one in related.prefetch_related("editor__owners", "team__members__user", "outputs"):
        uploader = (one.copy_of or one).uploader
        authors = owners_of(one) | {str(uploader)}
        organiser = set() if one.version.benchmark.sealed and is_revealed else {"olga"}

        if one.version.benchmark.sealed:
            describers, senders, removers = set(), set(), organiser | (set() if one.by_organiser else authors)
        elif one.by_organiser:
            describers, senders, removers = authors | organiser, organiser, organiser
        else:
            describers, senders, removers = authors, authors | team_of(one), authors

        facts[one.pk, "exists"] = True, removers
        facts[one.pk, "model"] = (one.editor.name, owners_of(one)), owners_of(one)
        facts[one.pk, "details"] = [getattr(one, key) for key in (*DETAILS, "published_at", "review_key")], describers
        is_admins_decision = one.hidden and one.events.filter(kind="hide").last().actor.is_superuser
        facts[one.pk, "hidden"] = one.hidden, set() if is_admins_decision else organiser
        facts[one.pk, "chosen"] = one.chosen, team_of(one)
        pictures = {output.asset_id for output in one.outputs.all() if not output.ruled}
        facts[one.pk, "pictures"] = pictures, senders | organiser

    facts["rules"] = list(Challenge.objects.values()), {"olga"}
    for model in (Benchmark, Version, Case):
        facts[model] = list(model.objects.order_by("pk").values()), {"olga", "cleo"}
    return facts


def readers_of(submission):
    """The people who may see a submission's entries."""
    challenge = the_challenge()
    people = {"olga", "cleo", "root"}
    if challenge.is_revealed or not submission.version.benchmark.sealed:
        people |= {"gus", "ada"} if challenge.benchmark.private else set(PEOPLE)

    if submission.visibility == "published":
        return people
    return people & (owners_of(submission) | team_of(submission) | {"olga", "root"})


class Site:
    """Copies of the database at each stage of one challenge, so that a play can begin anywhere at no cost."""

    def __init__(self, judge):
        self.judge = judge
        self._copies = {}
        self._sessions = {"visitor": ""}
        self._browser = Client()

    def sign_in(self, user):
        user.set_password(PASSWORD)
        user.save()
        browser = Client()
        browser.force_login(user)
        self._sessions[user.username] = browser.session.session_key

    def browser(self, name):
        self._browser.cookies = SimpleCookie({"sessionid": self._sessions[name]})
        return self._browser

    def keep(self, stage):
        self._copies[stage] = sqlite3.connect(":memory:")
        connection.connection.backup(self._copies[stage])

    def restore(self, stage):
        drain()
        self._copies[stage].backup(connection.connection)
        self.judge.revision = 1


@pytest.fixture
def stages(challenge, split_board, fake, ada, bob, site, tmp_path):
    site.EDITRANK_RETENTION_DAYS = 1
    site.EDITRANK_UNCHANGED_ROW = True
    opening.refresh_boards()
    mate, oscar, gus, cleo = map(User.objects.create_user, ["mate", "oscar", "gus", "cleo"])
    User.objects.create_superuser("root")
    cleo.groups.add(Group.objects.get(name="Curators"))
    teams.join_team(Team.objects.get(name="Red"), mate)
    Benchmark.objects.create(slug="other", name="Other").memberships.create(user=oscar, role=Membership.Role.ORGANISER)
    for guest in (gus, ada):
        challenge.benchmark.memberships.create(user=guest, role=Membership.Role.GUEST)

    add_baselines(unpacked(tmp_path, outputs("Base", (3, 3, 3, None))), split_board.version, "en", {}, no_progress)
    Editor.objects.get(name="Base").owners.add(bob)
    judged(ada, split_board, outputs("Ruby", (5, 5, 4, None)))
    judged(bob, split_board, outputs("Azure", (2, 2, 1, 1)), private=True)

    stages = Site(fake)
    for user in User.objects.all():
        stages.sign_in(user)
    stages.keep("open")
    close(challenge)
    stages.keep("closed")
    final_results.start_final_scoring(challenge)
    drain()
    stages.keep("scoring")
    final_results.reveal(challenge)
    stages.keep("revealed")
    return stages


class Play(RuleBasedStateMachine):
    """One play from a stage of the challenge.

    Hypothesis chooses the seed of each play. Left to choose among many rules, it repeats a few of them, and a short
    run then misses most. So there is one rule, which draws the actions evenly.
    """

    def __init__(self, site, stage):
        super().__init__()
        self.site = site
        self.stage = stage
        #: By a board and a time, the lines that were shown. The time of final results is empty.
        self.cited = {}
        self.fixed_deadline = None

    @initialize(number=st.integers())
    def begin(self, number):
        self.random = Random(f"{self.stage} {number}")
        self.site.restore(self.stage)
        self.waiting_actions = []
        self.cite()

    @rule()
    def take_a_turn(self):
        """Every action comes once, in a random order, before any comes again."""
        self.waiting_actions = self.waiting_actions or self.random.sample(ACTIONS, len(ACTIONS))
        next_action = self.waiting_actions.pop()
        note(f"# {next_action.__name__}")
        next_action(self)

    def one_of(self, *choices):
        choice = self.random.choice(choices)
        note(f"# chose {choice!r}")
        return choice

    def any_row(self, rows):
        return self.one_of(*rows.order_by("pk"))

    def lines(self, board_id, time):
        return table_lines(board_id, self.site.browser("root"), at=time)

    def anyone_then(self, usual_person):
        """With strangers alone, little would happen."""
        return [self.one_of(*PEOPLE), usual_person]

    def act(self, people, steps):
        """Each person takes the steps in their browser, and may change only what is theirs."""
        cache.clear()  # No rate limit should get in the way.
        after = facts_with_rights()
        for name in people:
            before = after
            steps(self.site.browser(name))
            after = facts_with_rights()

            for key, (value, entitled) in before.items():
                has_changed = after[key][0] != value if key in after else key[1] == "exists"
                assert not has_changed or name in entitled | {"root"}, f"{name} has changed {key}"

    def post(self, usual_person, route, argument, form):
        self.act(self.anyone_then(usual_person), lambda browser: browser.post(reverse(route, args=[argument]), form))

    def send(self, usual_person, address, name, scores):
        def steps(browser):
            board = opening.live_boards(the_challenge().benchmark).get()
            browser.post(address, {"board": board.pk, "file": as_file(outputs(name, scores))})
            drain("intake")
            for upload in Upload.objects.filter(state=Upload.State.CHECKED):
                browser.post(upload.get_absolute_url(), {"name_0": name})
            drain("intake")
            Upload.objects.filter(state=Upload.State.CHECKED).delete()

        self.act(self.anyone_then(usual_person), steps)

    # What people do with entries

    @action
    def upload(self):
        scores = [self.one_of(1, 3, 5, None) for _ in CASES]
        self.send(self.one_of("ada", "mate", "bob"), reverse("new-upload"), self.one_of(*MODELS), scores)

    @action
    def add_outputs(self):
        entry = self.any_row(Entry.objects)
        address = reverse("entry-add", args=[entry.pk])
        self.send(usual_sender(entry.submission), address, entry.submission.editor.name, [5] * len(CASES))

    @action
    def describe_or_publish(self):
        entry = self.any_row(Entry.objects)
        form = {"organisation": self.one_of("Lab", "Blue"), "rewritten": "False", "trained_on": "True"}
        form[self.one_of("consent", "only_details")] = "on"
        self.post(usual_sender(entry.submission), "entry-publish", entry.pk, form)

    @action
    def manage(self):
        entry = self.any_row(Entry.objects)
        name = self.one_of(*MODELS)
        form = {"action": self.one_of("withdraw", "rename", "share"), "name": name, "merge": name}
        self.post(usual_sender(entry.submission), "entry-manage", entry.pk, form)

    @action
    def delete(self):
        entry = self.any_row(Entry.objects)
        self.post(usual_sender(entry.submission), "entry-manage", entry.pk, {"action": "delete"})

    @action
    def decide(self):
        decision = self.one_of("hide", "show", "unreadable")
        form = {"action": "decide", "decision": decision, "reason": "Because.", "case": self.one_of("0001", "0002")}
        self.post(self.one_of("olga", "root"), "entry-manage", self.any_row(Entry.objects).pk, form)

    @action
    def choose(self):
        submission = self.any_row(Submission.objects)
        self.post(usual_sender(submission), "challenge", "toy", {"choose": submission.pk})

    @action
    def delete_an_account(self):
        name = self.one_of("ada", "mate", "bob")

        def steps(browser):
            browser.post(reverse("account_reauthenticate"), {"password": PASSWORD})
            browser.post(reverse("delete-account"))

        self.act([name], steps)
        assert not User.objects.filter(username=name).exists()

    # What people do with the benchmark, and with its final results

    def any_benchmark(self):
        return self.any_row(Benchmark.objects.exclude(slug="other"))

    @action
    def run_the_challenge(self):
        challenge = the_challenge()
        next_step = "reveal" if challenge.final else "score"
        self.post("olga", "admin:challenge", challenge.benchmark_id, {"action": self.one_of(next_step, "discard")})

    @action
    def move_the_deadline(self):
        form = {"save": "", "closes_at": self.one_of("2000-01-01T00:00", "2999-01-01T00:00")}
        self.post("olga", "admin:challenge", the_challenge().benchmark_id, form)

    @action
    def change_the_settings(self):
        benchmark = self.any_benchmark()
        form = {"name": benchmark.name, "download": "all", "private": self.one_of("on", "")}
        self.post("olga", "admin:benchmarks_benchmark_change", benchmark.pk, form)

    @action
    def make_a_version(self):
        benchmark = self.any_benchmark()
        address = reverse("admin:curate", args=[benchmark.pk])
        change = self.one_of("retire", "hide", "show")

        def steps(browser):
            browser.post(address, {"start": ""})
            if draft := benchmark.draft():
                case = draft.cases.filter(pk=self.any_row(draft.cases).pk)
                if change == "retire":
                    case.delete()
                else:
                    case.update(hidden=change == "hide")
                browser.post(address, {"freeze": "", "digest": content_digest(draft)})
                browser.post(address, {"discard": ""})

        self.act(self.anyone_then("cleo"), steps)

    # What the site does by itself

    @action
    def restart_with_a_changed_judge(self):
        self.site.judge.revision += 1
        opening.refresh_boards()
        sweep()
        drain()

    @action
    def clean_up(self):
        long_ago = "2000-01-01T00:00Z"
        Submission.objects.update(created_at=long_ago, pictures_expire_at=long_ago)
        delete_unused_files()

    # What people read

    @action
    def cite(self):
        board = self.any_row(Board.objects.filter(version__benchmark__sealed=False))
        now = timezone.now().isoformat()
        self.cited[board.pk, now] = self.lines(board.pk, now)

    @action
    def look(self):
        entry = self.any_row(Entry.objects)
        route = self.one_of("entry", "api:entry-cases", "entry-outputs", "entry-output")
        picture = [entry.board.version.cases.first().pk, "small"] if route == "entry-output" else []
        address = reverse(route, args=[entry.pk, *picture])

        for name in sorted(set(PEOPLE) - readers_of(entry.submission)):
            assert self.site.browser(name).get(address).status_code == 404, f"{name} has read {address}"

    # What always holds

    @invariant()
    def final_results_are_secret_and_then_fixed(self):
        challenge = the_challenge()
        if challenge.final is None:
            assert not any(time == "" for _, time in self.cited)
            return

        self.fixed_deadline = self.fixed_deadline or challenge.closes_at
        board = opening.live_boards(challenge.final).get()
        if not challenge.is_revealed:
            assert self.site.browser("ada").get(f"/api/v1/boards/{board.pk}/standings/").status_code == 404
        elif not any(time == "" for _, time in self.cited):
            orphans = board.entries.filter(submission__copy_of=None, submission__editor__is_example=False)
            assert not orphans.exists(), "a deleted entry was published"
            self.cited[board.pk, ""] = self.lines(board.pk, "")
        else:
            assert (board.pk, "") in self.cited, "another board has replaced the final results"

    @invariant()
    def what_was_cited_stays(self):
        """Only an entry that is hidden or deleted has left its line, and its place stays empty."""
        public_ids = set(Entry.objects.filter(submission__hidden=False).values_list("pk", flat=True))
        for (board_id, time), lines in self.cited.items():
            expected = [line if line.entry in public_ids else Line(line.rank) for line in lines]
            expected = [line for line in expected if line.entry or line.rank]  # The unchanged source has no place.
            assert sorted(self.lines(board_id, time), key=repr) == sorted(expected, key=repr)

    @invariant()
    def the_deadline_stays(self):
        assert self.fixed_deadline in (None, the_challenge().closes_at)

    @invariant()
    def no_hidden_case_had_a_public_score(self):
        latest = the_challenge().benchmark.latest_version()
        hidden_keys = latest.cases.filter(hidden=True).values("key")
        assert not Case.objects.filter(version__benchmark=latest.benchmark, key__in=hidden_keys, hidden=False).exists()


@pytest.mark.one_machine  # It copies SQLite's database.
def test_random_play(stages):
    budget = settings(
        max_examples=int(os.environ.get("RANDOM_PLAYS", "1")),
        stateful_step_count=int(os.environ.get("RANDOM_STEPS", len(ACTIONS))),
        derandomize=True,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    for stage in STAGES:
        run_state_machine_as_test(partial(Play, stages, stage), settings=budget)
