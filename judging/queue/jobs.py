"""Handing jobs to workers, and taking their answers back."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Subquery
from django.utils import timezone

from judging.backends.base import Outcome
from judging.models import Job, JobQuerySet, Judge, Run, Verdict
from judging.queue import policy
from judging.queue.runs import lock_runs, update_run_state
from judging.services.verdicts import store_verdicts

#: Written when a job is leased, and so left standing if its worker never reports back.
WORKER_STOPPED = "The worker stopped while judging this case."


@dataclass(frozen=True)
class Batch:
    lease: str
    run: Run
    jobs: list[Job]


def available_jobs(judge: Judge) -> JobQuerySet:
    """Ready jobs whose content is neither judged already nor with a worker for some other run."""
    now = timezone.now()
    known, held = (rows.filter(key=OuterRef("key")) for rows in (Verdict.objects.all(), Job.objects.held(now)))
    return Job.objects.ready(now).filter(~Exists(known), ~Exists(held), run__judge=judge)


@transaction.atomic
def lease_batch(judge: Judge, size: int, *, by_case: bool = False) -> Batch | None:
    """`by_case` fills the batch with other runs' jobs for the same cases. A turn is as long with them as without."""
    Judge.objects.select_for_update(no_key=True).get(pk=judge.pk)  # or workers would all choose the same jobs
    available = available_jobs(judge)
    if (run := _next_run(judge, available)) is None:
        return None
    candidates = list(available.filter(run=run).order_by("-attempts", "pk")[:size])
    # A second try goes alone, so that a case that crashes the worker cannot take others with it.
    chosen = candidates[:1] if candidates and candidates[0].attempts else candidates
    if by_case and chosen and not chosen[0].attempts:
        cases = list(dict.fromkeys(job.case_id for job in chosen))
        riders = available.filter(case__in=cases, attempts=0, run__priority=run.priority).exclude(run=run)
        together = [*chosen, *riders.order_by("case", "pk")[:size]]
        chosen = sorted(together, key=lambda job: cases.index(job.case_id))[:size]
    distinct = {job.key: job.pk for job in chosen}.values()
    now, token = timezone.now(), uuid.uuid4().hex
    lock_runs({job.run_id for job in chosen})
    Job.objects.filter(pk__in=distinct, verdict=None, available_at__lte=now).update(
        lease=token, available_at=now + policy.lease(), attempts=F("attempts") + 1, error=WORKER_STOPPED
    )
    Run.objects.filter(pk=run.pk).update(served_at=now)
    jobs = list(Job.objects.filter(lease=token).select_related("case").order_by("pk"))
    return Batch(token, run, jobs) if jobs else None


def _next_run(judge: Judge, available: JobQuerySet) -> Run | None:
    """By priority, then the owner who has waited longest, then that owner's oldest run."""
    turns = Run.objects.filter(owner_key=OuterRef("owner_key"), served_at__isnull=False).order_by("-served_at")
    runs = Run.objects.filter(judge=judge, state=Run.State.OPEN).alias(
        last_turn=Subquery(turns.values("served_at")[:1])
    )
    in_turn = runs.order_by("-priority", F("last_turn").asc(nulls_first=True), "pk")
    return next((run for run in in_turn if available.filter(run=run).exists()), None)


def renew(lease: str) -> None:
    Job.objects.filter(lease=lease).update(available_at=timezone.now() + policy.lease())


def release(batch: Batch) -> None:
    """Gives the jobs back untried."""
    Job.objects.filter(lease=batch.lease).update(
        lease="", available_at=timezone.now(), attempts=F("attempts") - 1, error=""
    )


@transaction.atomic
def record_outcomes(judge: Judge, batch: Batch, outcomes: Sequence[Outcome], seconds: float) -> None:
    """Safe to repeat, and safe after the lease was lost: the first verdict for any content stands."""
    waiting = Job.objects.unanswered().filter(key__in=[job.key for job in batch.jobs])
    runs = lock_runs({*waiting.values_list("run", flat=True), *(job.run_id for job in batch.jobs)})
    answers = ((job.key, job.question, outcome) for job, outcome in zip(batch.jobs, outcomes, strict=True))
    failures, held = store_verdicts(judge, answers, seconds / len(batch.jobs)), Job.objects.filter(lease=batch.lease)
    for job in (job for job in batch.jobs if job.key in failures):
        failure = failures[job.key]
        attempts = policy.MAX_ATTEMPTS if failure.final else job.attempts
        available_at = timezone.now() + policy.retry_delay(attempts) * (attempts < policy.MAX_ATTEMPTS)
        held.filter(pk=job.pk).update(lease="", available_at=available_at, attempts=attempts, error=failure.reason)
    held.update(lease="", available_at=timezone.now())
    for run in runs:
        update_run_state(run)
