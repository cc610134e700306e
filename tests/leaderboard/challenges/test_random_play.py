"""People of every role do random things to a challenge, through the site's routes.

Revealed results and permanent links never change, and nobody reads or changes what is not theirs. The rules here
are written apart from `accounts/rights.py`. For a longer search, set RANDOM_PLAYS to a number such as 300.
"""

import os
import sqlite3
from contextlib import contextmanager
from http.cookies import SimpleCookie

import pytest
from django.contrib.auth.models import Group
from django.core.cache import cache
from django.db import connection
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from benchmarks.hub import no_progress
from benchmarks.models import Benchmark, Case, Membership, Version
from benchmarks.services.versions import content_digest
from leaderboard.accounts import teams
from leaderboard.boards import opening
from leaderboard.lifecycle import final_results
from leaderboard.models import Board, Challenge, Editor, Entry, Submission, Team, Upload, User
from leaderboard.models.submissions import DETAILS
from leaderboard.operations.clean_up import delete_unused_files
from leaderboard.operations.sweep import sweep
from leaderboard.uploads.local_baselines import add_baselines
from tests.leaderboard.challenges.conftest import Line, close, table_lines
from tests.support.files import CASES, outputs, unpacked
from tests.support.flows import as_file, drain, judged

#: Ada and her mate are the team Red. Bob is Blue, and has claimed the baseline. Olga organises, Oscar organises
#: another benchmark, Gus is a guest, Cleo is a curator and Root is the admin.
PEOPLE = ["ada", "mate", "bob", "olga", "oscar", "gus", "cleo", "root", "visitor"]
STAGES = ["revealed", "scoring", "closed", "open"]

#: None stands for the person who would usually do it. With strangers alone, little would happen.
anyone = st.none() | st.sampled_from(PEOPLE)
any_index = st.integers(0, 20)
any_name = st.sampled_from(["Ruby", "Azure", "Base", "Coral"])
any_scores = st.tuples(*[st.sampled_from([5, 1, 3, None])] * len(CASES))


def pick(rows, index):
    rows = list(rows.order_by("-pk"))
    return rows[index % len(rows)]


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
    ada.set_unusable_password()  # Then the account is deleted without asking for it.
    ada.save()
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
    def __init__(self, site):
        super().__init__()
        self.site = site
        #: By a board and a time, the lines that were shown. The time of final results is empty.
        self.cited = {}
        self.fixed_deadline = None

    @initialize(stage=st.sampled_from(STAGES))
    def begin(self, stage):
        self.site.restore(stage)
        self.cite(0)

    @contextmanager
    def acting(self, name):
        """Give the person's browser, and check afterwards that they have changed only what is theirs."""
        cache.clear()  # No rate limit should get in the way.
        before = facts_with_rights()
        yield self.site.browser(name)

        after = facts_with_rights()
        for key, (value, entitled) in before.items():
            has_changed = after[key][0] != value if key in after else key[1] == "exists"
            assert not has_changed or name in entitled | {"root"}, f"{name} has changed {key}"

    def lines(self, board_id, time):
        return table_lines(board_id, self.site.browser("root"), at=time)

    # What people do with entries

    @rule(who=anyone, name=any_name, scores=any_scores)
    def upload(self, who, name, scores):
        who = who or "mate"
        with self.acting(who) as browser:
            board = opening.live_boards(the_challenge().benchmark).first()
            browser.post(reverse("new-upload"), {"board": board.pk, "file": as_file(outputs(name, scores))})
            self.confirm(browser, name)

    @rule(who=anyone, index=any_index)
    def add_outputs(self, who, index):
        entry = pick(Entry.objects, index)
        with self.acting(who or usual_sender(entry.submission)) as browser:
            board = opening.live_boards(entry.board.version.benchmark).first()
            archive = as_file(outputs(entry.submission.editor.name, [5] * len(CASES)))
            browser.post(reverse("entry-add", args=[entry.pk]), {"board": board.pk, "file": archive})
            self.confirm(browser, "")

    def confirm(self, browser, name):
        drain("intake")
        for upload in Upload.objects.filter(state=Upload.State.CHECKED):
            browser.post(upload.get_absolute_url(), {"name_0": name})
        drain("intake")
        Upload.objects.filter(state=Upload.State.CHECKED).delete()

    @rule(who=anyone, index=any_index, organisation=st.sampled_from(["Lab", "Blue"]), only_details=st.booleans())
    def describe_or_publish(self, who, index, organisation, only_details):
        entry = pick(Entry.objects, index)
        form = {"organisation": organisation, "rewritten": "False", "trained_on": "True", "consent": "on"}
        if only_details:
            form["only_details"] = ""
        with self.acting(who or usual_sender(entry.submission)) as browser:
            browser.post(reverse("entry-publish", args=[entry.pk]), form)

    @rule(who=anyone, index=any_index, action=st.sampled_from(["withdraw", "delete", "rename", "share"]), name=any_name)
    def manage(self, who, index, action, name):
        entry = pick(Entry.objects, index)
        with self.acting(who or usual_sender(entry.submission)) as browser:
            browser.post(reverse("entry-manage", args=[entry.pk]), {"action": action, "name": name, "merge": name})

    @rule(who=anyone, index=any_index, decision=st.sampled_from(["hide", "show", "unreadable"]), by_admin=st.booleans())
    def decide(self, who, index, decision, by_admin):
        form = {"action": "decide", "decision": decision, "reason": "Because.", "case": "0002"}
        with self.acting(who or ("root" if by_admin else "olga")) as browser:
            browser.post(reverse("entry-manage", args=[pick(Entry.objects, index).pk]), form)

    @rule(who=anyone, index=any_index)
    def choose(self, who, index):
        submission = pick(Submission.objects, index)
        with self.acting(who or usual_sender(submission)) as browser:
            browser.post(reverse("challenge", args=["toy"]), {"choose": submission.pk})

    @rule(who=st.sampled_from(["ada", "bob", "mate"]))
    def delete_account(self, who):
        with self.acting(who) as browser:
            browser.post(reverse("delete-account"))

    # What people do with the benchmark, and with its final results

    @rule(who=anyone, button=st.sampled_from(["reveal", "score", "discard", "delete"]))
    def press(self, who, button):
        with self.acting(who or "olga") as browser:
            browser.post(reverse("admin:challenge", args=[the_challenge().benchmark_id]), {"action": button})

    @rule(who=anyone, deadline=st.sampled_from(["2000-01-01T00:00", "2999-01-01T00:00"]))
    def move_the_deadline(self, who, deadline):
        address = reverse("admin:challenge", args=[the_challenge().benchmark_id])
        with self.acting(who or "olga") as browser:
            browser.post(address, {"save": "", "closes_at": deadline})

    @rule(who=anyone, index=any_index, private=st.booleans())
    def change_the_settings(self, who, index, private):
        benchmark = pick(Benchmark.objects.exclude(slug="other"), index)
        form = {"name": benchmark.name, "download": "all", "private": "on" if private else ""}
        with self.acting(who or "olga") as browser:
            browser.post(reverse("admin:benchmarks_benchmark_change", args=[benchmark.pk]), form)

    @rule(who=anyone, index=any_index, change=st.sampled_from(["retire", "hide", "show"]))
    def make_a_version(self, who, index, change):
        benchmark = pick(Benchmark.objects.exclude(slug="other"), index)
        address = reverse("admin:curate", args=[benchmark.pk])
        with self.acting(who or "cleo") as browser:
            browser.post(address, {"start": ""})
            if draft := benchmark.draft():
                # Both of these stand for the form of a case, which is slow to fill in.
                cases = draft.cases.filter(pk=pick(draft.cases, index).pk)
                if change == "retire":
                    cases.delete()
                else:
                    cases.update(hidden=change == "hide")
                browser.post(address, {"freeze": "", "digest": content_digest(draft)})
                browser.post(address, {"discard": ""})

    @rule(who=anyone, index=any_index, headline=st.sampled_from(["strict", "overall"]))
    def choose_a_headline(self, who, index, headline):
        with self.acting(who or "olga") as browser:
            browser.post(reverse("admin:board-headline", args=[pick(Board.objects, index).pk]), {"headline": headline})

    # What the site does by itself

    @rule()
    def work(self):
        sweep()
        drain()

    @rule()
    def restart_with_a_changed_judge(self):
        self.site.judge.revision += 1
        opening.refresh_boards()
        drain()

    @rule()
    def clean_up(self):
        long_ago = "2000-01-01T00:00Z"
        Submission.objects.update(created_at=long_ago, pictures_expire_at=long_ago)
        delete_unused_files()

    # What people read

    @rule(index=any_index)
    def cite(self, index):
        board = pick(Board.objects.filter(version__benchmark__sealed=False), index)
        now = timezone.now().isoformat()
        self.cited[board.pk, now] = self.lines(board.pk, now)

    @rule(index=any_index, route=st.sampled_from(["entry", "api:entry-cases", "entry-outputs", "entry-output"]))
    def look(self, index, route):
        entry = pick(Entry.objects, index)
        picture = [entry.board.version.cases.first().pk, "small"] if route == "entry-output" else []
        address = reverse(route, args=[entry.pk, *picture])

        for who in sorted(set(PEOPLE) - readers_of(entry.submission)):
            assert self.site.browser(who).get(address).status_code == 404, f"{who} has read {address}"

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
            for who in ("visitor", "ada"):
                assert self.site.browser(who).get(f"/api/v1/boards/{board.pk}/standings/").status_code == 404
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
        max_examples=int(os.environ.get("RANDOM_PLAYS", "10")),
        stateful_step_count=15,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(1)(lambda: Play(stages)), settings=budget)
