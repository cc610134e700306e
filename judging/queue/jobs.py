"""Choosing the next batch of jobs for a worker, and recording what the judge answered."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Subquery
from django.utils import timezone

from editrank.judges import scoring
from editrank.judges.base import Failed, Outcome
from judging.models import Job, JobQuerySet, Judge, Run, Verdict
from judging.queue import leases, policy
from judging.queue.runs import lock_runs, update_run_state
from judging.services.verdicts import DatabaseStore

#: A job gets this error when it is leased, so the error is left standing if its worker never reports back.
WORKER_STOPPED = "The worker stopped while judging this case."


@dataclass(frozen=True)
class Batch:
    """The jobs that one worker has leased together."""

    #: The random token in each job's `lease` column.
    lease: str
    #: The run whose turn it was. Some of the jobs may belong to other runs.
    run: Run
    jobs: list[Job]


def available_jobs(judge: Judge) -> JobQuerySet:
    """Return the ready jobs whose content is neither judged already nor with a worker for some other run."""
    now = timezone.now()
    already_judged = Exists(Verdict.objects.filter(key=OuterRef("key")))
    being_judged = Exists(Job.objects.held(now).filter(key=OuterRef("key")))
    return Job.objects.ready(now).filter(~already_judged, ~being_judged, run__judge=judge)


@transaction.atomic
def lease_batch(judge: Judge, size: int, *, by_case: bool = False) -> Batch | None:
    """Lease up to `size` jobs for the run whose turn it is. Return None if there are none.

    With `by_case`, other runs' jobs for the same cases take some of the places, which suits a backend that reuses its
    work on a source. The batch is no larger for it, so a turn takes no longer.
    """
    # Without this lock, workers that ask at the same time would all choose the same jobs.
    Judge.objects.select_for_update(no_key=True).get(pk=judge.pk)

    available = available_jobs(judge)
    run = _next_run(judge, available)
    if run is None:
        return None

    candidates = _choose_jobs(run, available, size, by_case=by_case)
    job_id_by_content = {job.key: job.pk for job in candidates}  # jobs with equal content need one verdict
    token = uuid.uuid4().hex

    lock_runs({job.run_id for job in candidates})
    unanswered = Job.objects.filter(pk__in=job_id_by_content.values()).unanswered()
    leases.claim(unanswered, lease=token, error=WORKER_STOPPED)
    Run.objects.filter(pk=run.pk).update(served_at=timezone.now())

    jobs = list(Job.objects.filter(lease=token).select_related("case__category__parent").order_by("pk"))
    return Batch(token, run, jobs) if jobs else None


def _next_run(judge: Judge, available: JobQuerySet) -> Run | None:
    """Choose by priority, then the owner who has waited longest for a turn, then that owner's oldest run."""
    owner_turns = Run.objects.filter(owner_key=OuterRef("owner_key"), served_at__isnull=False).order_by("-served_at")
    last_turn = Subquery(owner_turns.values("served_at")[:1])
    open_runs = Run.objects.filter(judge=judge, state=Run.State.OPEN).alias(last_turn=last_turn)

    for run in open_runs.order_by("-priority", F("last_turn").asc(nulls_first=True), "pk"):
        if available.filter(run=run).exists():
            return run
    return None


def _choose_jobs(run: Run, available: JobQuerySet, size: int, *, by_case: bool) -> list[Job]:
    own_jobs = list(available.filter(run=run).order_by("-attempts", "pk")[:size])
    if not own_jobs:
        return []

    # A job that has been tried before goes alone, so that a case that crashes the worker cannot take others with it.
    if own_jobs[0].attempts > 0:
        return own_jobs[:1]

    if not by_case:
        return own_jobs

    case_ids = list(dict.fromkeys(job.case_id for job in own_jobs))
    same_cases = available.filter(case__in=case_ids, attempts=0, run__priority=run.priority).exclude(run=run)
    other_jobs = list(same_cases.order_by("case", "pk")[:size])

    grouped_by_case = sorted(own_jobs + other_jobs, key=lambda job: case_ids.index(job.case_id))
    return grouped_by_case[:size]


def release(batch: Batch) -> None:
    """Give the batch's jobs back as if they had not been tried."""
    leases.give_back(Job.objects.filter(lease=batch.lease), lease="", error="")


@transaction.atomic
def record_outcomes(judge: Judge, batch: Batch, outcomes: Sequence[Outcome], seconds: float) -> None:
    """Store a batch's verdicts and failures, end its lease, and update every run that waited for its content.

    This is safe to repeat, and safe after the lease was lost, because the first verdict for any content stands.
    """
    same_content = Job.objects.unanswered().filter(key__in=[job.key for job in batch.jobs])
    run_ids = set(same_content.values_list("run", flat=True))
    run_ids.update(job.run_id for job in batch.jobs)
    runs = lock_runs(run_ids)

    answers = [(job.key, job.question, outcome) for job, outcome in zip(batch.jobs, outcomes, strict=True)]
    failures = scoring.store_outcomes(DatabaseStore(judge), judge.protocol, answers, seconds / len(batch.jobs))

    still_leased = Job.objects.filter(lease=batch.lease)
    for job in batch.jobs:
        if job.key in failures:
            _record_failure(still_leased.filter(pk=job.pk), failures[job.key], job.attempts)
    still_leased.update(lease="", available_at=timezone.now())

    for run in runs:
        update_run_state(run)


def _record_failure(job_row: JobQuerySet, failure: Failed, attempts: int) -> None:
    """End a failed job's lease. It either waits for its next attempt, or has no attempt left."""
    now = timezone.now()
    if scoring.should_retry(failure, attempts):
        job_row.update(
            lease="", error=failure.reason, attempts=attempts, available_at=now + policy.retry_delay(attempts)
        )
    else:
        job_row.update(lease="", error=failure.reason, attempts=policy.MAX_ATTEMPTS, available_at=now)
