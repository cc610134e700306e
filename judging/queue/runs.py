"""Runs: creating, finishing, retrying and cancelling them, and telling how far they have got."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import median

from django.db import transaction
from django.db.models import Count, Exists, F, Min, OuterRef, QuerySet, Subquery
from django.dispatch import Signal
from django.utils import timezone

from benchmarks.models import Case, Trace
from judging.models import Job, Judge, Presence, Run, Verdict, Worker
from judging.queue import policy
from judging.queue.processes import wake_judge_workers
from judging.services.metering import is_at_daily_cap, spending_of
from judging.services.verdicts import requests_for_stored_case, stored_medium, verdict_key

#: Sent with the argument `run`, inside the transaction that marks the run done. So a run is never done without the
#: writes of its receivers.
run_finished = Signal()
#: Matches the jobs whose verdict is stored, even if they are not linked to it yet.
HAS_VERDICT = Exists(Verdict.objects.filter(key=OuterRef("key")))
#: A judge's speed is estimated from this many of its latest verdicts.
_TIMED_VERDICTS = 20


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
    reopen_run(run)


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
    unanswered.filter(HAS_VERDICT).update(verdict=F("key"), error="")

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


@transaction.atomic
def reopen_run(run: Run) -> None:
    """Have a run that has lost jobs or verdicts finish again, unless it is cancelled."""
    Run.objects.filter(pk=run.pk).exclude(state=Run.State.CANCELLED).update(state=Run.State.OPEN, finished_at=None)
    start_run(run)


def cancel_runs(run_ids: Iterable[int]) -> None:
    """Cancel those of the runs that are not done."""
    unfinished = Run.objects.filter(pk__in=run_ids, state__in=[Run.State.OPEN, Run.State.FAILED])
    unfinished.update(state=Run.State.CANCELLED, finished_at=timezone.now())


@dataclass(frozen=True)
class RunProgress:
    """The progress of one run. `total`, `done` and `failed` count its jobs."""

    total: int
    done: int
    failed: int
    #: A worker that is busy with the run's judge, or else one that recently said why it cannot run the judge.
    worker: Worker | None
    #: Whether any running worker takes work for the run's judge.
    served: bool
    #: Whether the run waits because its judge has had all of today's calls.
    at_daily_cap: bool
    #: Whether the run waits because its judge no longer answers as it did.
    judge_has_drifted: bool
    #: The run's place among the judge's open runs, in the order in which they should finish. 1 is the next.
    place: int
    #: The time until it finishes, including the other runs' turns. None while that cannot be told.
    seconds_left: int | None


def run_progress(run: Run) -> RunProgress:
    jobs = Job.objects.filter(run=run)
    whole = jobs.aggregate(total=Count("pk"), version_id=Min("case__version"))
    total = whole["total"]
    unanswered = jobs.unanswered().count()
    failed = jobs.given_up(timezone.now()).count()

    alive = list(Presence.objects.alive())
    out_of_scope = [process.name for process in alive if not process.serves(whole["version_id"])]

    place, jobs_ahead = _place_in_queue(run)
    fits_into_today = not run.judge.model_name or jobs_ahead <= spending_of(run.judge).calls_left
    return RunProgress(
        total=total,
        done=total - unanswered,
        failed=failed,
        worker=_worker_to_show(run, out_of_scope),
        served=any(process.takes_work(run.judge_id, whole["version_id"]) for process in alive),
        at_daily_cap=is_at_daily_cap(run.judge),
        judge_has_drifted=run.judge.drifted_at is not None,
        place=place,
        seconds_left=_seconds_to_judge(run, jobs_ahead) if fits_into_today and not run.judge.drifted_at else None,
    )


def unserved_judge_ids() -> set[int]:
    """Return the judges with an open run that no live worker would take."""
    alive = list(Presence.objects.alive())
    version = Subquery(Job.objects.filter(run=OuterRef("pk")).values("case__version")[:1])
    needs = Run.objects.filter(state=Run.State.OPEN).values_list("judge", version).distinct()
    return {
        judge_id
        for judge_id, version_id in needs
        if not any(process.takes_work(judge_id, version_id) for process in alive)
    }


def _place_in_queue(run: Run) -> tuple[int, int]:
    """Return the run's place, and the number of jobs that are judged before it ends, including its own.

    Higher priorities go first. Within a priority the owners take turns, and each owner's oldest run goes first.
    """
    waiting = Job.objects.unanswered().filter(
        run__judge=run.judge_id, run__state=Run.State.OPEN, run__priority__gte=run.priority
    )
    rows = waiting.values_list("run", "run__owner_key", "run__priority").annotate(left=Count("pk")).order_by("run")

    # Each owner has one line of runs for each priority. A run's "end" is the number of jobs in its line up to its last.
    ends_by_line: dict[tuple[str, int], list[int]] = defaultdict(list)
    own_end = 0
    for run_id, owner_key, priority, jobs_left in rows:
        ends = ends_by_line[owner_key, priority]
        previous_end = ends[-1] if ends else 0
        ends.append(previous_end + jobs_left)
        if run_id == run.pk:
            own_end = ends[-1]

    place = 1
    jobs_ahead = 0
    for (_, priority), ends in ends_by_line.items():
        jobs_in_line = ends[-1]
        if priority > run.priority:
            place += len(ends)
            jobs_ahead += jobs_in_line
        else:
            # The lines advance at the same pace, so this one gets no further than the run's own.
            place += len([end for end in ends if end < own_end])
            jobs_ahead += min(jobs_in_line, own_end)
    return place, jobs_ahead


def _seconds_to_judge(run: Run, job_count: int) -> int | None:
    """Estimate how long the workers of the run's judge need for that many jobs."""
    latest_verdicts = run.judge.verdicts.order_by("-created_at")
    timings = list(latest_verdicts.values_list("seconds", flat=True)[:_TIMED_VERDICTS])
    if not timings:
        return None

    heard_since = timezone.now() - policy.lease() / 3
    busy_workers = run.judge.workers.filter(state=Worker.State.JUDGING, seen_at__gt=heard_since).count()
    return round(median(timings) * job_count / max(1, busy_workers))


def _worker_to_show(run: Run, out_of_scope: Collection[str]) -> Worker | None:
    now = timezone.now()
    workers = run.judge.workers.exclude(name__in=out_of_scope).order_by("-seen_at")

    working = workers.exclude(state=Worker.State.UNABLE).filter(seen_at__gt=now - policy.lease() / 3)
    unable = workers.filter(state=Worker.State.UNABLE, seen_at__gt=now - 2 * policy.load_retry_delay())
    return working.first() or unable.first()
