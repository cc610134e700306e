"""A site asks a hosted judge some old requests again, and stops it when its scores have moved."""

import json
import random
import re
from collections import Counter
from datetime import timedelta

import pytest
from django.core import mail
from django.db.models import F
from django.urls import reverse

from editrank.judges import drift
from judging.models import DriftWatch, Job, Run, Sentinel, Spending, Verdict
from judging.queue import drift_checks
from judging.services.judges import register_judge
from leaderboard.entries import deleting
from leaderboard.models import Board
from leaderboard.operations import doctor, status
from leaderboard.operations.benchmark_removal import remove_benchmark
from leaderboard.operations.metrics import SiteCollector
from leaderboard.operations.upkeep import sweep
from tests.support.endpoint import completion, pictures_of, prompt_of
from tests.support.files import outputs, unpacked, write_benchmark
from tests.support.flows import drain, exhaust, fresh, imported, judged, later, queued
from tests.support.remote import HandWorker

#: A check is cut to this size, so that the tests are quick.
SENTINELS = 6
CASES = [("add", f"{number:04}") for number in range(2 * SENTINELS)]
STOPPED = "no longer scores as it did"


class NoisyJudge:
    """Its noise is seeded by the picture and by how often it has seen that, so the order of calls plays no part."""

    def __init__(self):
        self.shift = 0
        self._calls = Counter()

    def __call__(self, body):
        output = pictures_of(body)[-1]
        self._calls[output.tobytes()] += 1
        noise = random.Random(output.tobytes() + bytes([self._calls[output.tobytes()]]))

        score = output.getpixel((0, 0))[0] // 50 + self.shift
        keys = re.findall(r'"(\w+)": <score>', prompt_of(body))
        return completion(json.dumps({key: score + (noise.random() < 0.2) for key in keys}))


@pytest.fixture
def board(configure, server, tmp_path, monkeypatch):
    monkeypatch.setattr(drift, "SENTINELS", SENTINELS)
    monkeypatch.setattr(drift, "LONG_RUN", 2 * SENTINELS)
    configure(CONCURRENCY=SENTINELS)
    server.answer = NoisyJudge()
    return imported(write_benchmark(tmp_path / "toy", CASES))


def files_of(model):
    return outputs(model, [2] * len(CASES), CASES)


def pause():
    past = timedelta(days=30)
    DriftWatch.objects.update(checked_at=F("checked_at") - past)
    Verdict.objects.update(created_at=F("created_at") - past)


@pytest.fixture
def first(ada, board, server):
    """An entry that has led to the first check, a month ago."""
    entry = judged(ada, board, files_of("Alpha"))
    assert DriftWatch.objects.get().checked_at
    pause()
    server.seen.clear()
    return entry


@pytest.fixture
def waiting(ada, board, server, first, admin_user):
    server.answer.shift = 2
    mail.outbox.clear()
    entry = queued(ada, board, files_of("Beta"))
    drain()
    return entry


def decide(admin_client, button):
    address = reverse("admin:judging_driftwatch_change", args=[DriftWatch.objects.earliest("pk").pk])
    assert f'name="{button}"' in admin_client.get(address).text
    assert admin_client.post(address, {button: ""}, follow=True).status_code == 200
    drain()
    later()
    drain()


def test_a_steady_judge_is_checked_only_when_it_has_work_and_its_card_shows_its_noise(
    ada, board, server, first, client
):
    exhaust()
    assert server.seen == []

    calls_before = Spending.objects.get().calls_today
    assert judged(ada, board, files_of("Beta")).standing.judged == len(CASES)
    assert len(server.seen) == len(CASES) + DriftWatch.objects.get().rounds * SENTINELS
    assert Spending.objects.get().calls_today == calls_before + len(server.seen)
    assert Verdict.objects.count() == 2 * len(CASES)
    assert Run.objects.count() == 2

    noise = DriftWatch.objects.get().noise
    assert 0.2 < noise < 0.6
    assert f"{noise:.2f} points" in client.get(reverse("judge", args=[board.judge.fingerprint])).text


def test_a_drift_stops_the_judge_before_any_new_score_and_all_are_told(
    board, server, first, waiting, client, admin_client, admin_user
):
    exhaust()
    assert len(server.seen) == drift.ROUNDS * SENTINELS
    assert set(Verdict.objects.values_list("key", flat=True)) == set(first.run.jobs.values_list("key", flat=True))
    assert set(waiting.run.jobs.values_list("attempts", flat=True)) == {0}

    [message] = [message for message in mail.outbox if STOPPED in message.subject]
    assert message.to == [admin_user.email]
    assert STOPPED in client.get(waiting.get_absolute_url()).text
    assert client.get(board.get_absolute_url()).text.count(STOPPED) == 1
    assert STOPPED in admin_client.get("/admin/").text
    assert [check.name for check in doctor._check_drift()] == ["drift"]

    [gauge] = [metric for metric in SiteCollector().collect() if metric.name == "editrank_judge_drifted"]
    assert gauge.samples[0].value == 1


def test_a_new_board_judges_every_entry_afresh(board, waiting, admin_client):
    decide(admin_client, "new_board")

    new_board = Board.objects.get(state=Board.State.LIVE)
    assert new_board.judge.fingerprint != board.judge.fingerprint
    assert register_judge("endpoint", board.version.protocol) == new_board.judge
    assert [entry.standing.judged for entry in new_board.entries.all()] == [len(CASES)] * 2
    assert status.drifted_judges() == []

    old_judges_page = admin_client.get(f"/admin/judging/driftwatch/{board.judge.watch.pk}/change/").text
    assert "started anew" in old_judges_page
    assert "Check again" not in old_judges_page
    assert "Dismiss the finding" not in old_judges_page
    assert "Entries that wait" not in admin_client.get(board.get_absolute_url()).text


@pytest.mark.slow
def test_checking_again_lets_a_judge_go_on_only_if_it_is_as_it_was(server, waiting, admin_client):
    decide(admin_client, "check")
    assert fresh(waiting).run.state == Run.State.OPEN

    server.answer.shift = 0
    decide(admin_client, "check")
    exhaust()
    assert fresh(waiting).run.state == Run.State.DONE
    assert len([message for message in mail.outbox if STOPPED in message.subject]) == 1


@pytest.mark.slow
def test_a_dismissed_drift_is_not_found_again(ada, board, waiting, admin_client):
    assert admin_client.get(f"/api/v1/boards/{board.pk}/").json()["judge_has_drifted"] is True
    decide(admin_client, "accept")
    pause()
    assert judged(ada, board, files_of("Gamma")).run.state == Run.State.DONE
    assert fresh(waiting).run.state == Run.State.DONE


@pytest.mark.slow
def test_score_is_refused_after_a_drift_on_the_site(server, waiting, command, tmp_path):
    server.seen.clear()
    code, *printed = command("score", unpacked(tmp_path / "in", files_of("Gamma")), "--benchmark", "toy")
    assert code != 0
    assert "has drifted" in "".join(printed)
    assert server.seen == []


@pytest.mark.slow
def test_a_drift_that_score_finds_stops_the_site_until_it_is_dismissed(board, server, command, tmp_path, monkeypatch):
    def score(model):
        return command("score", unpacked(tmp_path / model, files_of(model)), "--benchmark", "toy")[0]

    assert score("Alpha") == 0
    server.answer.shift = 2
    monkeypatch.setattr(drift, "PAUSE", timedelta(0))
    assert score("Beta") != 0
    assert fresh(board.judge).drifted_at

    drift_checks.accept_drift(board.judge)
    assert score("Gamma") == 0


def test_checks_can_be_switched_off(ada, board, configure, server):
    configure(CHECK_DRIFT="false")
    judged(ada, board, files_of("Alpha"))
    assert len(server.seen) == len(CASES)


@pytest.mark.slow
def test_failed_calls_are_no_drift(ada, board, server, first):
    noisy = server.answer
    server.answer = lambda body: completion("I cannot help with that.")
    drift_checks.check_now(board.judge)
    exhaust()
    assert DriftWatch.objects.get().failed_at

    server.answer = noisy
    assert judged(ada, board, files_of("Beta")).run.state == Run.State.DONE


@pytest.mark.slow
def test_a_check_waits_at_the_cap_and_leaves_calls_for_other_work(ada, board, server, first):
    Spending.objects.update(daily_calls=SENTINELS - 1, calls_that_day=0)
    entry = queued(ada, board, files_of("Beta"))
    for _ in range(4):
        drain()
        later()
        pause()
        Spending.objects.update(calls_that_day=0)

    assert fresh(board.judge).drifted_at is None
    assert entry.run.jobs.exclude(verdict=None).exists()


@pytest.mark.slow
def test_a_deleted_entry_leaves_the_check_and_others_take_its_place(ada, board, server, first):
    other = judged(ada, board, files_of("Beta"))
    drift_checks.check_now(board.judge)
    server.seen.clear()
    deleting.delete(first.submission)
    exhaust()
    assert server.seen == []

    drift_checks.check_now(board.judge)
    assert set(Job.objects.exclude(repeats=None).values_list("repeats__run", flat=True)) == {other.run_id}
    exhaust()
    assert DriftWatch.objects.get().failed_at is None


def test_a_benchmark_that_is_removed_during_a_check_leaves_nothing(board, first):
    drift_checks.check_now(board.judge)
    drain()
    drift_checks.check_now(board.judge)
    remove_benchmark(board.version.benchmark)
    assert [model.objects.count() for model in (Run, Verdict, Sentinel)] == [0, 0, 0]


def test_a_remote_worker_makes_the_check_within_its_scope(ada, board, first, tmp_path):
    other_board = imported(write_benchmark(tmp_path / "other", [("remove", "0001")]))
    other_entry = queued(ada, other_board, outputs("Gamma", [2], [("remove", "0001")]))
    entry = queued(ada, board, files_of("Beta"))
    insider = HandWorker(board.judge, "insider", [board.version.benchmark])
    outsider = HandWorker(board.judge, "outsider", [other_board.version.benchmark])
    server = {"address_digest": board.judge.addresses.get().digest}

    def answer(worker):
        count = 0
        while lease := worker.lease(SENTINELS, server=server):
            worker.report(lease, worker.scored(lease, 5), served_by=["judge-1"])
            count += len(lease.requests)
        return count

    lease = insider.lease(1, server=server)
    assert Job.objects.get(lease=lease.id).repeats.run == first.run
    assert answer(outsider) == 1
    assert fresh(other_entry).run.state == Run.State.DONE

    insider.report(lease, insider.scored(lease, 5), served_by=["judge-1"])
    assert answer(insider) == drift.ROUNDS * SENTINELS - 1
    sweep()
    assert fresh(board.judge).drifted_at
    assert not entry.run.jobs.exclude(verdict=None).exists()
    assert [offer.waiting for offer in insider.beat().judges] == [0]
