"""Creating, starting, finishing, retrying and cancelling runs."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from benchmarks.models import Case, Trace
from judging.models import Job, Judge, Run, Verdict
from judging.queue.processes import wake_judge_workers
from judging.services.verdicts import requests_for_stored_case, stored_medium, verdict_key
from judging.signals import run_finished


@transaction.atomic
def create_run(
    judge: Judge, outputs: Iterable[tuple[Case, Sequence[str]]], *, owner_key: str, priority: int = Run.Priority.NORMAL
) -> Run:
    """Create a run and its jobs. `outputs` pairs each case with an asset's hash for each of its slots.

    Call `start_run` once you have recorded what the run is for, because it can finish at once.
    """
    run = Run.objects.create(judge=judge, owner_key=owner_key, priority=priority)
    _add_jobs(run, outputs)
    return run


@transaction.atomic
def extend_run(run: Run, outputs: Iterable[tuple[Case, Sequence[str]]]) -> None:
    """Add the cases that the run lacks, and reopen it at normal priority. Its failed jobs are tried again."""
    present_case_ids = set(run.jobs.values_list("case", flat=True))
    new_outputs = [(case, hashes) for case, hashes in outputs if case.pk not in present_case_ids]
    _add_jobs(run, new_outputs)

    Job.objects.filter(run=run).given_up(timezone.now()).update(attempts=0, error="")
    Run.objects.filter(pk=run.pk).update(state=Run.State.OPEN, priority=Run.Priority.NORMAL, finished_at=None)
    start_run(run)


@transaction.atomic
def drop_cases(run: Run, case_ids: Collection[int]) -> None:
    """Remove some cases from a run. Unless it is cancelled, the run then finishes again without them."""
    jobs = run.jobs.filter(case__in=case_ids)
    leave_traces(jobs)
    jobs.delete()
    Run.objects.filter(pk=run.pk).exclude(state=Run.State.CANCELLED).update(state=Run.State.OPEN, finished_at=None)
    start_run(run)


def drop_case(run: Run, case: Case) -> None:
    drop_cases(run, [case.pk])


def leave_traces(jobs: QuerySet[Job]) -> None:
    """Let a benchmark's removal find the verdicts and outputs of some of a run's jobs, even once the jobs have gone."""
    benchmark_id = jobs.values_list("case__version__benchmark", flat=True).first()
    if benchmark_id:
        outputs = chain.from_iterable(jobs.values_list("outputs", flat=True))
        Trace.remember(benchmark_id, Trace.Kind.ASSET, outputs)
        Trace.remember(benchmark_id, Trace.Kind.VERDICT, jobs.values_list("key", flat=True))


def _add_jobs(run: Run, outputs: Iterable[tuple[Case, Sequence[str]]]) -> None:
    judge = run.judge
    jobs = []
    for case, hashes in outputs:
        media = [stored_medium(judge, sha256) for sha256 in hashes]
        for request in requests_for_stored_case(judge, case, media):
            assert request.part is not None
            job = Job(
                run=run,
                case=case,
                question=request.question.key,
                part=request.part.number,
                outputs=list(hashes),
                key=verdict_key(judge, request),
            )
            jobs.append(job)

    Job.objects.bulk_create(jobs)


def lock_runs(run_ids: Iterable[int]) -> list[Run]:
    """Lock some runs until the transaction ends, and return them.

    To avoid deadlocks, always lock runs before their jobs and entries.
    """
    return list(Run.objects.select_for_update(no_key=True).filter(pk__in=run_ids).order_by("pk"))


def start_run(run: Run) -> None:
    """Finish the run at once if all of its verdicts are stored, and otherwise wake a worker."""
    update_run_state(run)
    if run.state == Run.State.OPEN:
        wake_judge_workers(run.judge_id)


@transaction.atomic
def update_run_state(run: Run) -> None:
    """Link the run's jobs to the verdicts that are stored, and mark it done or failed if nothing is left to try."""
    now = timezone.now()
    try:
        run.refresh_from_db(from_queryset=Run.objects.select_for_update(no_key=True))
    except Run.DoesNotExist:  # its owner has deleted it
        return

    if run.state not in (Run.State.OPEN, Run.State.FAILED):
        return

    unanswered = Job.objects.filter(run=run).unanswered()
    has_verdict = Exists(Verdict.objects.filter(key=OuterRef("key")))
    unanswered.filter(has_verdict).update(verdict=F("key"), error="")

    unanswered_count = unanswered.count()
    given_up_count = unanswered.given_up(now).count()
    if unanswered_count > given_up_count:
        return

    run.state = Run.State.FAILED if unanswered_count else Run.State.DONE
    run.finished_at = now
    run.save(update_fields=["state", "finished_at"])

    if run.state == Run.State.DONE:
        run_finished.send(Run, run=run)


@transaction.atomic
def retry_run(run: Run) -> None:
    """Reopen a failed or cancelled run. The verdicts that it has stay."""
    stopped = Run.objects.filter(pk=run.pk, state__in=[Run.State.FAILED, Run.State.CANCELLED])
    reopened = stopped.update(state=Run.State.OPEN, finished_at=None)
    if reopened:
        Job.objects.filter(run=run).unanswered().update(attempts=0, error="")
        start_run(run)


def cancel_runs(run_ids: Iterable[int]) -> None:
    """Cancel those of the runs that are not done."""
    unfinished = Run.objects.filter(pk__in=run_ids, state__in=[Run.State.OPEN, Run.State.FAILED])
    unfinished.update(state=Run.State.CANCELLED, finished_at=timezone.now())
