"""The life of a run: create, start, settle, retry, cancel."""

from collections.abc import Collection, Iterable, Sequence

from django.db import transaction
from django.db.models import Exists, F, OuterRef
from django.utils import timezone

from benchmarks.models import Case
from judging.models import Job, Judge, Run, Verdict
from judging.queue.messages import wake_judge_workers
from judging.services.verdicts import job_request, verdict_key
from judging.signals import run_finished


@transaction.atomic
def create_run(
    judge: Judge, outputs: Iterable[tuple[Case, Sequence[str]]], *, owner_key: str, priority: int = Run.Priority.NORMAL
) -> Run:
    """`outputs` pairs each case with an asset's hash for each slot. Call `start_run` once the run is recorded."""
    run = Run.objects.create(judge=judge, owner_key=owner_key, priority=priority)
    _add_jobs(run, outputs)
    return run


@transaction.atomic
def extend_run(run: Run, outputs: Iterable[tuple[Case, Sequence[str]]]) -> None:
    """Adds the cases that it lacks, and takes it up again for its owner."""
    present = set(run.jobs.values_list("case", flat=True))
    _add_jobs(run, (pair for pair in outputs if pair[0].pk not in present))
    Job.objects.filter(run=run).given_up(timezone.now()).update(attempts=0, error="")
    Run.objects.filter(pk=run.pk).update(state=Run.State.OPEN, priority=Run.Priority.NORMAL, finished_at=None)
    start_run(run)


@transaction.atomic
def drop_cases(run: Run, case_ids: Collection[int]) -> None:
    """The run finishes again without them, unless it is cancelled."""
    run.jobs.filter(case__in=case_ids).delete()
    Run.objects.filter(pk=run.pk).exclude(state=Run.State.CANCELLED).update(state=Run.State.OPEN, finished_at=None)
    start_run(run)


def drop_case(run: Run, case: Case) -> None:
    drop_cases(run, [case.pk])


def _add_jobs(run: Run, outputs: Iterable[tuple[Case, Sequence[str]]]) -> None:
    jobs = [
        Job(run=run, case=case, question=question.key, outputs=list(assets))
        for case, assets in outputs
        for question in run.judge.protocol.questions_for(case.extras)
    ]
    for job in jobs:
        job.key = verdict_key(run.judge, job_request(run.judge, job))
    Job.objects.bulk_create(jobs)


def lock_runs(run_ids: Iterable[int]) -> list[Run]:
    """Until the transaction ends. Take them before their jobs and entries, so that nobody waits in a circle."""
    return list(Run.objects.select_for_update(no_key=True).filter(pk__in=run_ids).order_by("pk"))


def start_run(run: Run) -> None:
    update_run_state(run)
    if run.state == Run.State.OPEN:
        wake_judge_workers(run.judge_id)


@transaction.atomic
def update_run_state(run: Run) -> None:
    """Takes up stored verdicts, then marks the run done or failed if nothing is left to try."""
    now = timezone.now()
    try:
        run.refresh_from_db(from_queryset=Run.objects.select_for_update(no_key=True))
    except Run.DoesNotExist:  # its owner has deleted it
        return
    if run.state not in (Run.State.OPEN, Run.State.FAILED):
        return
    waiting = Job.objects.filter(run=run).unanswered()
    waiting.filter(Exists(Verdict.objects.filter(key=OuterRef("key")))).update(verdict=F("key"), error="")
    if (left := waiting.count()) > waiting.given_up(now).count():
        return
    run.state, run.finished_at = Run.State.FAILED if left else Run.State.DONE, now
    run.save(update_fields=["state", "finished_at"])
    if run.state == Run.State.DONE:
        run_finished.send(Run, run=run)


@transaction.atomic
def retry_run(run: Run) -> None:
    """Reopens a failed or cancelled run. Its verdicts stay."""
    stopped = Run.objects.filter(pk=run.pk, state__in=[Run.State.FAILED, Run.State.CANCELLED])
    if stopped.update(state=Run.State.OPEN, finished_at=None):
        Job.objects.filter(run=run).unanswered().update(attempts=0, error="")
        start_run(run)


def cancel_runs(run_ids: Iterable[int]) -> None:
    unfinished = Run.objects.filter(pk__in=run_ids, state__in=[Run.State.OPEN, Run.State.FAILED])
    unfinished.update(state=Run.State.CANCELLED, finished_at=timezone.now())
