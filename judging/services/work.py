"""A worker's loop: lease a small batch, judge it, record it."""

import logging
import time
from collections.abc import Callable

from django.utils import timezone

from judging import policy
from judging.backends.base import Backend, JudgeUnavailableError
from judging.models import Job, Judge, Worker
from judging.services import leases
from judging.services.heartbeat import at_work, worker_name
from judging.services.nudges import nudge_judge
from judging.services.verdicts import ask, job_request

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


def work(judge: Judge, until: Callable[[], bool] = lambda: False) -> None:
    """The model is not loaded unless there is work for it."""
    if leases.available_jobs(judge).exists():
        with at_work(judge) as (backend, heartbeat):
            while batch := leases.lease_batch(judge, backend.batch_size):
                with heartbeat.holding(batch.lease):
                    _judge_batch(judge, backend, batch)
                if until():
                    break


def _judge_batch(judge: Judge, backend: Backend, batch: leases.Batch) -> None:
    started = time.perf_counter()
    try:
        outcomes = ask(backend, [job_request(judge, job) for job in batch.jobs], passing=JudgeUnavailableError)
    except (JudgeUnavailableError, KeyboardInterrupt, SystemExit):
        leases.release(batch)
        raise
    seconds = time.perf_counter() - started
    leases.record(judge, batch, outcomes, seconds)
    jobs = Job.objects.filter(run=batch.run)
    total = jobs.count()
    done = total - jobs.unanswered().count()
    each = seconds / len(batch.jobs)
    logger.info("%s: run %s, %s of %s judged (%.1f s each)", judge.name, batch.run.pk, done, total, each)


def _recently_unable(judge: Judge) -> bool:
    since = timezone.now() - policy.load_retry_delay()
    return judge.workers.filter(name=worker_name(), state=Worker.State.UNABLE, seen_at__gt=since).exists()
