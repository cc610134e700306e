"""A worker's loop: lease a small batch, judge it, record it."""

import logging
import time
from collections.abc import Callable
from functools import partial

from django.utils import timezone

from judging.backends.base import Backend, DeviceLostError, JudgeUnavailableError, SharesSources
from judging.models import Job, Judge, Run
from judging.queue import jobs as leases
from judging.queue import policy
from judging.queue.heartbeat import loaded_backend
from judging.queue.messages import wake_judge_workers
from judging.queue.outages import OutageError, retry_during_outage
from judging.queue.processes import recently_failed_judges, runnable_judges
from judging.services import explanations
from judging.services.verdicts import call_backend, job_request

logger = logging.getLogger(__name__)


def take_turn(judge_id: int, stopping: Callable[[], bool]) -> None:
    """Works for one judge for a short while, then queues up again behind the other judges."""
    judge = Judge.objects.filter(pk=judge_id).first()
    if judge is None or judge.pk in recently_failed_judges() or _outranked(judge):
        return
    deadline = timezone.now() + policy.sweep_interval()
    try:
        work(judge, until=lambda: stopping() or timezone.now() > deadline)
    except JudgeUnavailableError as error:
        logger.error("%s", error)
        if isinstance(error, DeviceLostError):
            raise
        return
    if has_work(judge):
        wake_judge_workers(judge.pk)


def has_work(judge: Judge) -> bool:
    return (
        leases.available_jobs(judge).exists()
        or explanations.requested_explanations().filter(verdict__judge=judge).exists()
    )


def work(judge: Judge, until: Callable[[], bool] = lambda: False) -> None:
    """The model is not loaded unless there is work for it. Explanations come behind people's runs."""
    if has_work(judge):
        with loaded_backend(judge) as (backend, heartbeat):
            together = isinstance(backend, SharesSources)
            while True:
                if _people_wait(judge) or not explanations.write_next_explanation(judge, backend):
                    if not (batch := leases.lease_batch(judge, backend.batch_size, by_case=together)):
                        break
                    with heartbeat.holding(batch.lease):
                        _judge_batch(judge, backend, batch)
                if until():
                    break


def _people_wait(judge: Judge) -> bool:
    return leases.available_jobs(judge).filter(run__priority__gt=Run.Priority.BACKGROUND).exists()


def _outranked(judge: Judge) -> bool:
    """Background work also yields to people who wait for another judge that this worker can run."""
    waited_for = Run.objects.filter(state=Run.State.OPEN, priority__gt=Run.Priority.BACKGROUND).values("judge")
    others = Judge.objects.filter(pk__in=waited_for).filter(pk__in=runnable_judges()).exclude(pk=judge.pk)
    return not _people_wait(judge) and any(map(_people_wait, others))


def _judge_batch(judge: Judge, backend: Backend, batch: leases.Batch) -> None:
    started = time.perf_counter()
    try:
        outcomes = call_backend(
            judge, backend, [job_request(judge, job) for job in batch.jobs], passing=JudgeUnavailableError
        )
    except DeviceLostError:  # the attempt stays spent
        raise
    except (JudgeUnavailableError, OutageError, KeyboardInterrupt, SystemExit):
        retry_during_outage(partial(leases.release, batch))
        raise
    seconds = time.perf_counter() - started
    retry_during_outage(partial(leases.record_outcomes, judge, batch, outcomes, seconds))
    jobs = Job.objects.filter(run=batch.run)
    total = jobs.count()
    done = total - jobs.unanswered().count()
    each = seconds / len(batch.jobs)
    facts = {"judge": judge.name, "run": batch.run.pk, "done": done, "total": total, "seconds_each": round(each, 3)}
    logger.info("%s: run %s, %s of %s judged (%.1f s each)", *facts.values(), extra=facts)
