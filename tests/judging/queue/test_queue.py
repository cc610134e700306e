import threading
from collections import Counter

import pytest
from django.db import connection
from django.utils import timezone

from editrank.judges.base import Failed, JudgeUnavailableError, Scored
from judging.models import Job, Run, Verdict, Worker
from judging.queue import runs, worker
from judging.queue.runs import run_progress
from judging.queue.worker import work
from judging.services.verdicts import job_request, verdict_key
from tests.support.fake_judge import overall
from tests.support.files import outputs
from tests.support.flows import drain, exhaust, fresh, judged, later, messages, queued


def answer(judge, batch, score):
    outcomes = [Scored(dict.fromkeys(judge.protocol.keys, score))] * len(batch.jobs)
    worker.record_outcomes(judge, batch, outcomes, seconds=1)


def test_the_model_is_loaded_once_and_given_small_batches(ada, board, fake):
    judged(ada, board, outputs("Alpha"))
    judged(ada, board, outputs("Beta"))
    assert fake.loads == 1
    assert [len(batch) for batch in fake.batches] == [2, 2, 2, 2]


def test_a_message_names_only_the_judge_and_the_sweep_replaces_a_lost_one(ada, board):
    entry = queued(ada, board, outputs())
    assert list(messages("judge")) == [("judging.tasks.work", [board.judge_id])]
    later()
    drain()
    assert fresh(entry).standing is not None


def test_a_dead_workers_batch_waits_for_its_lease_and_is_then_tried_singly(ada, board, fake):
    entry = queued(ada, board, outputs())
    worker.lease_batch(board.judge, 2)
    drain()
    assert fake.calls == 2
    assert fresh(entry).standing is None
    later()
    drain()
    assert [len(batch) for batch in fake.batches] == [2, 1, 1]
    assert fresh(entry).standing.overall == overall(3)


def test_a_stalled_worker_that_wakes_changes_nothing(ada, board):
    entry = queued(ada, board, outputs())
    stalled = worker.lease_batch(board.judge, 2)
    later()
    drain()
    before = list(Verdict.objects.order_by("pk").values())
    answer(board.judge, stalled, 0)
    worker.record_outcomes(board.judge, stalled, [Failed("late")] * 2, seconds=1)
    assert list(Verdict.objects.order_by("pk").values()) == before
    assert entry.standings.count() == 1
    assert Job.objects.exclude(error="").count() == 0


def test_a_case_that_always_kills_the_worker_fails_alone(ada, board):
    entry = queued(ada, board, outputs())
    for _ in range(10):
        batch = worker.lease_batch(board.judge, 2)
        if batch and all(job.case.key != "0001" for job in batch.jobs):
            answer(board.judge, batch, 3)
        later()
    assert fresh(entry).run.state == "failed"
    assert list(Job.objects.unanswered().values_list("case__key", "error")) == [("0001", worker.WORKER_STOPPED)]


def scores(value):
    return lambda request: Scored(dict.fromkeys(request.question.keys, value))


@pytest.mark.parametrize(
    "fault",
    [lambda request: Failed("No."), lambda request: 1 / 0, lambda request: Scored({}), scores(6), scores(float("nan"))],
    ids=["refusal", "exception", "no dimensions", "out of range", "not a number"],
)
def test_a_judges_failure_is_a_state_and_never_a_number(ada, board, fake, fault):
    fake.meddle = lambda request: fault(request) if request.instruction.endswith("0002") else None
    entry = queued(ada, board, outputs())
    exhaust()
    assert fresh(entry).run.state == "failed"
    assert fresh(entry).standing is None
    assert Verdict.objects.count() == 3
    fake.meddle, fake.batches = lambda request: None, []
    runs.retry_run(entry.run)
    drain()
    assert fresh(entry).standing.overall == overall(3)
    assert fake.calls == 1


def test_owners_take_turns_and_background_work_comes_last(ada, bob, board):
    background, *others = [
        queued(user, board, outputs(name)).run for user, name in ((ada, "A"), (ada, "B"), (ada, "C"), (bob, "D"))
    ]
    Run.objects.filter(pk=background.pk).update(priority=Run.Priority.BACKGROUND)
    order = [worker.lease_batch(board.judge, 2).run for _ in range(7)]
    first, second, bobs = others
    assert order == [first, bobs, first, bobs, second, second, background]


def test_the_same_content_in_two_waiting_runs_is_judged_once_by_many_workers(ada, board, fake):
    entries = [queued(ada, board, outputs()) for _ in range(3)]
    fake.batch_size = 1

    def worker():
        work(board.judge)
        connection.close()

    threads = [threading.Thread(target=worker) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert set(Counter(batch[0] for batch in fake.batches).values()) == {1}
    assert [entry.standings.count() for entry in entries] == [1, 1, 1]


def test_a_worker_with_another_fingerprint_refuses_the_work(ada, board, fake):
    entry = queued(ada, board, outputs())
    fake.revision = 2
    drain()
    assert fake.calls == 0
    assert Job.objects.filter(attempts__gt=0).count() == 0
    assert board.judge.short_fingerprint in run_progress(entry.run).worker.detail


def test_a_judge_that_cannot_load_costs_no_attempt_and_is_tried_again_later(ada, board, fake):
    def offline(progress):
        raise JudgeUnavailableError("The hub is away.")

    fake.on_load = offline
    entry = queued(ada, board, outputs())
    exhaust()
    drain()
    assert fresh(entry).run.state == "open"
    assert Worker.objects.get().detail == "The hub is away."
    fake.on_load = lambda progress: None
    later()
    drain()
    assert fresh(entry).standing is not None


def test_the_heartbeat_shows_a_download_and_renews_the_lease(ada, board, fake, site):
    entry = queued(ada, board, outputs(scores=(3, None, None, None)))
    site.EDITRANK_LEASE_SECONDS = 0.6
    seen = {}

    def wait_for(name, look):
        for _ in range(500):
            if seen.get(name):
                return
            threading.Event().wait(0.02)
            seen[name] = look()

    def download(progress):
        progress("Downloading", 5 * 10**6, 20 * 10**6)
        wait_for("detail", lambda: Worker.objects.filter(detail="Downloading: 5 of 20 MB").exists())

    def slow(request):
        first_end = Job.objects.get().available_at
        wait_for("renewed", lambda: Job.objects.get().available_at > timezone.now() > first_end)

    fake.on_load, fake.meddle = download, slow
    drain()
    assert seen == {"detail": True, "renewed": True}
    assert fresh(entry).standing is not None


def test_a_verdict_depends_on_what_the_judge_sees_and_nothing_else(ada, board):
    queued(ada, board, outputs())
    job = Job.objects.first()
    case = job.case
    case.key, case.extras = "renamed", {"photo": "7"}
    assert verdict_key(board.judge, job_request(board.judge, job)) == job.key
    case.extras = {"target_prompt": "A cat."}
    assert verdict_key(board.judge, job_request(board.judge, job)) != job.key
    assert job_request(board.judge, job).context == {"target_prompt": "A cat."}


def test_waiting_runs_share_a_batch_by_case_where_the_judge_gains_by_it(ada, bob, board, fake):
    fake.shares_sources, fake.batch_size = True, 4
    entries = [queued(user, board, outputs(name)) for user, name in ((ada, "Alpha"), (bob, "Beta"))]
    drain()
    assert [sorted(Counter(batch).values()) for batch in fake.batches] == [[2, 2], [2, 2]]
    assert [fresh(entry).standing.overall for entry in entries] == [overall(3)] * 2
