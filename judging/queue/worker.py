"""A judge worker's loop: lease a small batch of jobs, judge it, and record the outcomes."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from django.utils import timezone

from editrank.judges.base import (
    Backend,
    DeviceLostError,
    Failed,
    JudgeUnavailableError,
    Metered,
    Outcome,
    SharesSources,
)
from judging.models import Job, Judge, Run
from judging.queue import jobs, policy
from judging.queue.outages import OutageError, retry_during_outage
from judging.queue.processes import (
    Heartbeat,
    loaded_backend,
    recently_failed_judges,
    runnable_judges,
    wake_judge_workers,
)
from judging.services import explanations
from judging.services.metering import DailyCapError, call_backend, is_at_daily_cap, spending_of
from judging.services.verdicts import is_outdated, job_request

logger = logging.getLogger(__name__)


def take_turn(judge_id: int, stopping: Callable[[], bool]) -> None:
    """Work for one judge for a short while. If work remains, queue up again behind the other judges.

    `stopping` says whether the process has been asked to shut down.
    """
    judge = Judge.objects.filter(pk=judge_id).first()
    if judge is None or judge.pk in recently_failed_judges() or _should_yield_to_another_judge(judge):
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
    """Say whether a job or an explanation is waiting for this judge, and may be done today."""
    if is_at_daily_cap(judge):
        return False
    if jobs.available_jobs(judge).exists():
        return True
    return explanations.requested_explanations().filter(verdict__judge=judge).exists()


def work(judge: Judge, until: Callable[[], bool] = lambda: False) -> None:
    """Do the judge's work until none is left or `until` returns true. The model is loaded only if there is work."""
    if not has_work(judge):
        return

    with loaded_backend(judge) as (backend, heartbeat), suppress(DailyCapError):
        while _do_next_piece_of_work(judge, backend, heartbeat):
            if until():
                break


def _do_next_piece_of_work(judge: Judge, backend: Backend, heartbeat: Heartbeat) -> bool:
    """Judge one batch or write one explanation. Return False if there was nothing to do.

    Runs that people wait for come first, then explanations, and then background runs.
    """
    if not _people_are_waiting(judge) and explanations.write_next_explanation(judge, backend):
        return True

    size = backend.batch_size
    if isinstance(backend, Metered):
        # With no call left, the meter refuses this one job, and that ends the turn.
        size = min(size, spending_of(judge).calls_left or 1)

    batch = jobs.lease_batch(judge, size, by_case=isinstance(backend, SharesSources))
    if batch is None:
        return False

    with heartbeat.holding(batch.lease):
        _judge_and_record(judge, backend, batch)
    return True


def _people_are_waiting(judge: Judge) -> bool:
    return jobs.available_jobs(judge).filter(run__priority__gt=Run.Priority.BACKGROUND).exists()


def _should_yield_to_another_judge(judge: Judge) -> bool:
    """Say whether nobody waits for this judge, while somebody waits for another that this worker can run."""
    urgent_runs = Run.objects.filter(state=Run.State.OPEN, priority__gt=Run.Priority.BACKGROUND)
    other_judges = Judge.objects.filter(pk__in=runnable_judges()).exclude(pk=judge.pk)
    rivals = other_judges.filter(pk__in=urgent_runs.values("judge"))

    if _people_are_waiting(judge):
        return False
    return any(_people_are_waiting(rival) and not is_at_daily_cap(rival) for rival in rivals)


def _judge_and_record(judge: Judge, backend: Backend, batch: jobs.Batch) -> None:
    started = time.perf_counter()
    try:
        outcomes = _outcomes_of(judge, backend, batch.jobs)
    except DeviceLostError:
        # The batch may be the cause, so its attempt counts.
        raise
    except (JudgeUnavailableError, OutageError, KeyboardInterrupt, SystemExit):
        retry_during_outage(partial(jobs.release, batch))
        raise
    seconds = time.perf_counter() - started

    retry_during_outage(partial(jobs.record_outcomes, judge, batch, outcomes, seconds))
    _log_progress(judge, batch.run, seconds / len(batch.jobs))


def _outcomes_of(judge: Judge, backend: Backend, batch_jobs: Sequence[Job]) -> list[Outcome]:
    """An outdated job fails, because its answer would be stored under the key of other content."""
    current_jobs = [job for job in batch_jobs if not is_outdated(judge, job)]
    requests = [job_request(judge, job) for job in current_jobs]
    outcomes = call_backend(judge, backend, requests, passing=JudgeUnavailableError)

    outcome_by_job = dict(zip(current_jobs, outcomes, strict=True))
    return [outcome_by_job.get(job, Failed("The case has been changed.", final=True)) for job in batch_jobs]


def _log_progress(judge: Judge, run: Run, seconds_each: float) -> None:
    run_jobs = Job.objects.filter(run=run)
    total = run_jobs.count()
    done = total - run_jobs.unanswered().count()

    facts = {"judge": judge.name, "run": run.pk, "done": done, "total": total, "seconds_each": round(seconds_each, 3)}
    logger.info("%s: run %s, %s of %s judged (%.1f s each)", judge.name, run.pk, done, total, seconds_each, extra=facts)
