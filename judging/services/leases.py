"""Handing jobs to workers, and taking their answers back."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Subquery
from django.utils import timezone

from judging import policy
from judging.backends.base import Failed, Outcome, Scored
from judging.models import Job, JobQuerySet, Judge, Run, Verdict
from judging.services.runs import settle

#: Written when a job is leased, and so left standing if its worker never reports back.
SILENT_WORKER = "The worker stopped while judging this case."


@dataclass(frozen=True)
class Batch:
    lease: str
    run: Run
    jobs: list[Job]


def available_jobs(judge: Judge, run: Run | None = None) -> JobQuerySet:
    """Ready jobs whose content is neither judged already nor with a worker for some other run."""
    now = timezone.now()
    jobs = Job.objects.ready(now).filter(run__judge=judge)
    if run is not None:
        jobs = jobs.filter(run=run)
    return jobs.filter(
        ~Exists(Verdict.objects.filter(key=OuterRef("key"))), ~Exists(Job.objects.held(now).filter(key=OuterRef("key")))
    )


@transaction.atomic
def lease_batch(judge: Judge, size: int, only: Run | None = None) -> Batch | None:
    available = available_jobs(judge, only)
    if (run := _next_run(available)) is None:
        return None
    candidates = list(available.filter(run=run).order_by("-attempts", "pk")[:size])
    # A second try goes alone, so that a case that crashes the worker cannot take others with it.
    chosen = candidates[:1] if candidates and candidates[0].attempts else candidates
    distinct = {job.key: job.pk for job in chosen}.values()
    now, token = timezone.now(), uuid.uuid4().hex
    Job.objects.filter(pk__in=distinct, verdict=None, available_at__lte=now).update(
        lease=token, available_at=now + policy.lease(), attempts=F("attempts") + 1, error=SILENT_WORKER
    )
    Run.objects.filter(pk=run.pk).update(served_at=now)
    jobs = list(Job.objects.filter(lease=token).select_related("case").order_by("pk"))
    return Batch(token, run, jobs) if jobs else None


def _next_run(available: JobQuerySet) -> Run | None:
    """By priority, then the owner who has waited longest, then that owner's oldest run."""
    turns = Run.objects.filter(owner_key=OuterRef("owner_key"), served_at__isnull=False).order_by("-served_at")
    return (
        Run.objects.filter(Exists(available.filter(run=OuterRef("pk"))), state=Run.State.OPEN)
        .alias(last_turn=Subquery(turns.values("served_at")[:1]))
        .order_by("-priority", F("last_turn").asc(nulls_first=True), "pk")
        .first()
    )


def renew(lease: str) -> None:
    Job.objects.filter(lease=lease).update(available_at=timezone.now() + policy.lease())


def release(batch: Batch) -> None:
    """Gives the jobs back untried."""
    Job.objects.filter(lease=batch.lease).update(
        lease="", available_at=timezone.now(), attempts=F("attempts") - 1, error=""
    )


@transaction.atomic
def record(judge: Judge, batch: Batch, outcomes: Sequence[Outcome], seconds: float) -> None:
    """Safe to repeat, and safe after the lease was lost: the first verdict for any content stands."""
    for job, outcome in zip(batch.jobs, outcomes, strict=True):
        held = Job.objects.filter(pk=job.pk, lease=batch.lease)
        match _checked(judge, job, outcome):
            case Scored(scores, reply):
                fields = {"question": job.question, "scores": scores, "reply": reply.replace("\0", "")}
                Verdict.objects.get_or_create(
                    key=job.key, defaults={"judge": judge, "seconds": seconds / len(batch.jobs), **fields}
                )
                held.update(lease="", available_at=timezone.now())
            case Failed(reason):
                delay = policy.retry_delay(job.attempts) * (job.attempts < policy.MAX_ATTEMPTS)
                held.update(lease="", available_at=timezone.now() + delay, error=reason)
    waiting = Job.objects.unanswered().filter(key__in=[job.key for job in batch.jobs])
    for run in Run.objects.filter(pk__in=waiting.values("run")).order_by("pk"):
        settle(run)


def _checked(judge: Judge, job: Job, outcome: Outcome) -> Outcome:
    if isinstance(outcome, Scored):
        scale = judge.protocol.scale
        if set(outcome.scores) != set(judge.protocol.question(job.question).keys):
            return Failed("The judge answered for other dimensions than it was asked.")
        for key, value in outcome.scores.items():
            if not scale.low <= value <= scale.high:
                return Failed(f"The judge gave {key} {value:g}, outside the scale of {scale}.")
    return outcome
