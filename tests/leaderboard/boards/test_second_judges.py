"""A board's second judge: what it is asked, what it costs, and that its entries show nowhere as entries."""

from hashlib import sha256

import numpy as np
import pytest
from django.core import mail
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from benchmarks.models import Membership
from benchmarks.services import drafts, versions
from editrank import load_benchmark
from editrank.judges.base import Failed, Scored
from judging.models import Job, Run, Verdict
from judging.queue.drift_checks import record_drift
from judging.services.judges import register_judge
from leaderboard.boards import opening, second_judges
from leaderboard.curation.freezing import freeze_forecast
from leaderboard.entries import deleting, moderation, publishing
from leaderboard.entries.remote_workers import revoke
from leaderboard.models import Attempt, Board, Entry, FirstOpinion, User
from leaderboard.operations.benchmark_removal import remove_benchmark
from leaderboard.standings import tables
from leaderboard.standings.second_opinion import second_opinion
from tests.support.fake_judge import overall
from tests.support.files import outputs, write_benchmark
from tests.support.flows import drain, exhaust, fresh, imported, judged
from tests.support.remote import HandWorker
from tests.support.second_judges import add_fake_judge, catch_up, give_second_judge_now


@pytest.fixture
def other(fake, monkeypatch):
    """A judge that likes what `fake` dislikes."""
    other = add_fake_judge(monkeypatch)

    def reverse_scores(request):
        return Scored({key: 5 - score for key, score in other._score(request).scores.items()})

    other.meddle = reverse_scores
    return other


@pytest.fixture
def alpha(ada, board):
    """The leader of two entries."""
    judged(ada, board, outputs("Alpha", (4, 4, 5, 5)) | outputs("Beta", (2, 2, 2, 2)))
    return board.entries.get(submission__editor__name="Alpha")


def places(board, **view):
    """Each ranked model's places under the two judges, or None while it waits."""
    rows = tables.table(fresh(board), tables.View(**view)).ranked
    return {row.name: row.placing and (row.placing.first, row.placing.second) for row in rows}


OPPOSED = {"Alpha": (1, 2), "Beta": (2, 1)}


def test_a_board_with_one_judge_takes_no_query(board, django_assert_num_queries):
    with django_assert_num_queries(0):
        assert second_opinion(board, []) is None


def test_entries_wait_for_the_second_judge_and_show_nowhere_twice(alpha, board, other):
    catch_up()
    before = (Attempt.objects.count(), len(mail.outbox))
    second = second_judges.give_second_judge(board, register_judge("other", board.version.protocol))
    assert places(board) == {"Alpha": None, "Beta": None}

    drain()
    catch_up()
    assert places(board) == OPPOSED
    assert other.calls == 8
    assert (Attempt.objects.count(), len(mail.outbox)) == before
    assert list(board.version.boards.all()) == [board]
    assert list(alpha.submission.entries.all()) == [alpha]

    hidden_entry = Entry.with_second.get(board=second, submission=alpha.submission)
    assert hidden_entry.run.priority == Run.Priority.BACKGROUND
    admin = Client()
    admin.force_login(User.objects.create_superuser("root"))
    for address in (second.get_absolute_url(), hidden_entry.get_absolute_url()):
        assert admin.get(address).status_code == 404
        assert admin.get(f"/api/v1{address}").status_code == 404


def test_both_judges_are_compared_on_the_sample_that_the_library_takes(ada, board, other, tmp_path):
    sample = [case.id for case in load_benchmark(tmp_path / "toy").sample(2)]
    scores = [1 if key in sample else 5 for key in ("0001", "0002", "0003", "0004")]
    judged(ada, board, outputs("Uneven", scores) | outputs("Even", (2, 2, 2, 2)))

    second = give_second_judge_now(board, sample_size=2)
    assert [case.key for case in second.cases()] == sample
    assert list(places(board).items()) == [("Uneven", (2, 1)), ("Even", (1, 2))]
    assert places(board, category="add", metric="naturalness") == {"Uneven": (1, 2), "Even": (2, 1)}

    assert second_judges.count_calls(board, second.judge, None).now == 4
    give_second_judge_now(board)
    assert other.calls == 8
    assert places(board) == {"Uneven": (1, 2), "Even": (2, 1)}


def test_on_all_cases_the_first_opinion_is_the_boards_own(alpha, board, other):
    give_second_judge_now(board)
    for own in alpha.standing.slices.all():
        stored = FirstOpinion.objects.get(slice__standing__follows=alpha.standing, slice__category=own.category)
        assert stored.figures == own.figures
        assert bytes(stored.deviations) == bytes(own.deviations)


def test_only_what_the_board_ranks_is_judged(ada, board, other):
    older = judged(ada, board, outputs("Alpha", (1, 1, 1, 1)))
    newer = judged(ada, board, outputs("Alpha", (2, 2, 2, 2)))
    private = judged(ada, board, outputs("Beta"), private=True)
    give_second_judge_now(board)
    assert other.calls == 4

    publishing.publish(private, ada, {"rewritten": False, "trained_on": False}, consent=True)
    publishing.withdraw(newer.submission, ada)
    catch_up()
    assert other.calls == 12
    assert places(board) == {"Beta": (1, 2), "Alpha": (2, 1)}
    assert older.standing_id in tables.table(fresh(board)).second.placings


def test_withdrawing_an_entry_or_removing_the_judge_stops_the_calls(alpha, ada, board, other):
    second_judges.give_second_judge(board, register_judge("other", board.version.protocol))
    drain("curation", "intake")
    publishing.withdraw(alpha.submission, ada)
    second_judges.queue_second_opinions()
    assert Run.objects.filter(state="open").count() == 1

    second_judges.end_second_opinion(board)
    catch_up()
    assert other.calls == 0


def test_changed_outputs_wait_and_past_tables_stay(alpha, board, other):
    before_any = timezone.now()
    give_second_judge_now(board)
    cited_at = timezone.now()

    admin = User.objects.create_superuser("root")
    moderation.decide(alpha, admin, "unreadable", "It is blank.", "0001")
    assert places(board)["Alpha"] is None
    catch_up()
    assert places(board) == OPPOSED
    assert other.calls == 8

    second_judges.end_second_opinion(board)
    moderation.decide(alpha, admin, "hide", "It is spam.")
    assert tables.table(fresh(board)).second is None
    assert tables.table(fresh(board), tables.View(at=before_any)).second is None
    assert places(board, at=cited_at) == {"Beta": (2, 1)}


def test_the_judges_can_change_places_without_a_call(alpha, board, fake, other):
    second = give_second_judge_now(board)
    swapped = opening.open_board(board.version, "en", second.judge)
    assert swapped.state == "live"
    assert not Board.second_opinions.exists()

    assert second_judges.count_calls(swapped, board.judge, None).now == 0
    give_second_judge_now(swapped, "fake")
    assert places(swapped) == {"Beta": (1, 2), "Alpha": (2, 1)}
    assert fake.calls == other.calls == 8


def test_a_retired_board_keeps_its_second_opinion_until_it_is_revived(alpha, board, other):
    second = give_second_judge_now(board)
    opening.open_board(board.version, "en", second.judge)
    catch_up()
    assert fresh(board).state == "retired"
    assert places(board) == OPPOSED

    opening.open_board(board.version, "en", board.judge)
    assert places(board) == {"Alpha": None, "Beta": None}
    assert tables.table(fresh(board)).second is None


def test_pages_name_the_second_judge_and_its_board(alpha, bob, board, other, client):
    second = give_second_judge_now(board)

    card = client.get(reverse("judge", args=[second.judge.fingerprint])).text
    assert f'It is the second judge of <a href="{board.get_absolute_url()}">' in card
    board.version.benchmark.memberships.create(user=bob, role=Membership.Role.ORGANISER)
    client.force_login(bob)
    curation = client.get(f"/admin/benchmarks/benchmark/{board.version.benchmark_id}/curate/").text
    assert "second judge</a> is other." in curation


def test_the_board_and_its_export_tell_of_either_judges_drift(alpha, board, other, client):
    second = give_second_judge_now(board)
    export = f"/boards/{board.pk}/export/standings.csv"
    assert "has been stopped" not in client.get(board.get_absolute_url()).text

    record_drift(second.judge, "It moved.")
    for address in ("/", board.get_absolute_url(), export):
        assert b"It has been stopped" in client.get(address).getvalue()

    record_drift(board.judge, "It moved.")
    assert b"The judge has been stopped" in client.get(export).getvalue()
    assert "the judge fake no longer scores as it did" in client.get("/").text


def test_a_second_judge_outlasts_new_settings_and_a_new_version(alpha, board, fake, other):
    give_second_judge_now(board, sample_size=3)
    fake.revision = 2
    other.revision = 2
    opening.refresh_boards()
    exhaust()
    assert places(Board.objects.get(state="live")) == OPPOSED
    assert other.calls == 12

    draft = drafts.open_draft(board.version.benchmark)
    drafts.retire_cases(draft.cases.filter(key="0004"))
    assert "up to 3 calls for each ranked entry" in freeze_forecast(draft).warnings[0]
    versions.freeze(draft)
    exhaust()
    assert places(draft.boards.get()) == OPPOSED


def test_voided_verdicts_of_a_second_judge_are_asked_again(alpha, board, other):
    second = second_judges.give_second_judge(board, register_judge("other", board.version.protocol))
    drain("curation", "intake")
    cheat = HandWorker(second.judge, "cheat")
    cheat.work(5)
    cited_at = timezone.now()

    assert revoke(cheat.token, void=True).entries == 0
    assert places(board) == {"Alpha": None, "Beta": None}
    catch_up()
    assert places(board) == OPPOSED
    assert places(board, at=cited_at) == {"Alpha": (1, 1), "Beta": (2, 1)}


def test_deleting_leaves_nothing_of_the_second_opinion(alpha, board, other):
    give_second_judge_now(board)
    cited_at = timezone.now()
    deleting.delete(alpha.submission)
    assert Run.objects.count() == Entry.with_second.count() == 2
    assert not tables.table(fresh(board), tables.View(at=cited_at)).second.places_kept

    remove_benchmark(board.version.benchmark)
    for manager in (Board.with_second, Run.objects, Job.objects, Verdict.objects, FirstOpinion.objects):
        assert not manager.exists()


def test_an_organiser_sees_the_calls_first_and_gets_only_the_sites_judges(alpha, bob, board, other, site):
    board.version.benchmark.memberships.create(user=bob, role=Membership.Role.ORGANISER)
    client = Client()
    client.force_login(bob)
    address = reverse("admin:board-second-judge", args=[board.pk])

    client.post(address, {"judge": "other", "start": ""})
    assert not Board.second_opinions.exists()

    site.EDITRANK_JUDGE = "fake,other"
    assert "<b>8 calls</b>" in client.post(address, {"judge": "other"}).text
    assert not Board.second_opinions.exists()

    scoring = other.meddle
    other.meddle = lambda request: Failed("no")
    client.post(address, {"judge": "other", "start": ""})
    exhaust()
    assert "It failed on Alpha." in client.get(address).text
    assert fresh(alpha).state == "done"

    other.meddle = scoring
    client.post(address, {"retry": ""})
    catch_up()
    assert places(board) == OPPOSED
    assert fresh(alpha).standing.overall == overall(4.5)


@pytest.mark.slow
def test_an_entry_picked_by_the_first_judges_noise_is_marked(ada, fake, monkeypatch, tmp_path):
    """The first judge sees each output's quality with noise. The second sees the quality."""
    cases = [("add", f"{number:04}") for number in range(20)]
    board = imported(write_benchmark(tmp_path / "larger", cases))
    generator = np.random.default_rng(0)
    qualities = {f"Model{number}": 1.5 + number / 3 for number in range(5)}

    seen = {name: quality + generator.normal(0, 0.6, 20) for name, quality in qualities.items()}
    seen["Picked"] = 1.6 + generator.normal(0, 0.6, (30, 20)).max(axis=0)
    qualities["Picked"] = 1.6

    files = {}
    quality_by_hash = {}
    for name, scores in seen.items():
        of_model = outputs(name, scores.clip(0, 5).round().astype(int).tolist(), cases)
        files |= of_model
        quality_by_hash |= {sha256(content).hexdigest(): qualities[name] for content in of_model.values()}
    fake.batch_size = 20
    judged(ada, board, files)

    def true_quality(request):
        score = quality_by_hash[request.outputs[0].sha256] + generator.normal(0, 0.3)
        return Scored(dict.fromkeys(request.question.keys, score))

    other = add_fake_judge(monkeypatch)
    other.batch_size = 20
    other.meddle = true_quality
    give_second_judge_now(board)
    assert [row.name for row in tables.table(fresh(board)).ranked if row.placing.depends] == ["Picked"]
