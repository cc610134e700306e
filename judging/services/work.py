"""A worker's loop: lease a small batch, judge it, record it."""

import logging
import time
from collections.abc import Callable
from functools import partial

from django.utils import timezone

from benchmarks.services.assets import load_picture
from judging import policy
from judging.backends.base import Backend, Failed, JudgeUnavailableError, Medium, Outcome, Request
from judging.models import Job, Judge, Run, Worker
from judging.services import leases, runs
from judging.services.heartbeat import Heartbeat, worker_name
from judging.services.judges import backend_for
from judging.services.nudges import nudge_judge

logger = logging.getLogger(__name__)


def take_turn(judge_id: int, stopping: Callable[[], bool]) -> None:
    """Works for one judge for a short while, then queues up again behind the other judges."""
    judge = Judge.objects.filter(pk=judge_id).first()
    if judge is None or _recently_unable(judge):
        return
    deadline = timezone.now() + policy.sweep_interval()
    try:
        work(judge, until=lambda: stopping() or timezone.now() > deadline)
    except JudgeUnavailableError as error:
        logger.error("%s", error)
        return
    if leases.available_jobs(judge).exists():
        nudge_judge(judge.pk)


def finish_here(run: Run) -> None:
    """Judges a run in this process, with no worker or broker. A running site's worker may help."""
    runs.settle(run)
    while run.state == Run.State.OPEN:
        if not work(run.judge, only=run):
            time.sleep(policy.heartbeat().total_seconds() / 4)  # for a retry's delay, or another's lease
        runs.settle(run)


def work(judge: Judge, *, only: Run | None = None, until: Callable[[], bool] = lambda: False) -> int:
    """Returns the number of batches judged. The model is not loaded unless there is work for it."""
    batches = 0
    if leases.available_jobs(judge, only).exists():
        with Heartbeat(judge) as heartbeat:
            backend = backend_for(judge, heartbeat.preparing)
            heartbeat.judging()
            while batch := leases.lease_batch(judge, backend.batch_size, only):
                with heartbeat.holding(batch.lease):
                    _judge_batch(judge, backend, batch)
                batches += 1
                if until():
                    break
    return batches


def _judge_batch(judge: Judge, backend: Backend, batch: leases.Batch) -> None:
    started = time.perf_counter()
    outcomes: list[Outcome]
    try:
        outcomes = backend.judge([request_for(judge, job) for job in batch.jobs])
    except (JudgeUnavailableError, KeyboardInterrupt, SystemExit):
        leases.release(batch)
        raise
    except Exception as error:
        logger.exception("%s failed on a batch of run %s.", judge.name, batch.run.pk)
        # The message goes on a public page, and the error's own text may hold the server's paths.
        outcomes = [Failed(f"The judge failed with {type(error).__name__}.")] * len(batch.jobs)
    seconds = time.perf_counter() - started
    leases.record(judge, batch, outcomes, seconds)
    jobs = Job.objects.filter(run=batch.run)
    total = jobs.count()
    done = total - jobs.unanswered().count()
    each = seconds / len(batch.jobs)
    logger.info("%s: run %s, %s of %s judged (%.1f s each)", judge.name, batch.run.pk, done, total, each)


def request_for(judge: Judge, job: Job) -> Request:
    source, *outputs = (Medium(sha, partial(load_picture, sha)) for sha in (job.case.source_id, *job.outputs))
    return Request(
        protocol=judge.protocol,
        question=judge.protocol.question(job.question),
        instruction=job.case.instruction,
        context=job.case.context(judge.protocol),
        source=source,
        outputs=tuple(outputs),
    )


def _recently_unable(judge: Judge) -> bool:
    since = timezone.now() - policy.load_retry_delay()
    return judge.workers.filter(name=worker_name(), state=Worker.State.UNABLE, seen_at__gt=since).exists()
