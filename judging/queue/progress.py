"""Working out how far a run has got and how long it will take, for the person who waits for it."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from django.db.models import Count
from django.utils import timezone

from judging.models import Job, Run, Worker
from judging.queue import policy
from judging.queue.processes import workers_by_judge
from judging.services.metering import is_at_daily_cap, spending_of

#: A judge's speed is estimated from this many of its latest verdicts.
_TIMED_VERDICTS = 20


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
    #: The run's place among the judge's open runs, in the order in which they should finish. 1 is the next.
    place: int
    #: The time until it finishes, including the other runs' turns. None while that cannot be told.
    seconds_left: int | None


def run_progress(run: Run) -> RunProgress:
    jobs = Job.objects.filter(run=run)
    total = jobs.count()
    unanswered = jobs.unanswered().count()
    failed = jobs.given_up(timezone.now()).count()

    place, jobs_ahead = _place_in_queue(run)
    fits_into_today = not run.judge.model_name or jobs_ahead <= spending_of(run.judge).calls_left
    return RunProgress(
        total=total,
        done=total - unanswered,
        failed=failed,
        worker=_worker_to_show(run),
        served=run.judge_id in workers_by_judge(),
        at_daily_cap=is_at_daily_cap(run.judge),
        place=place,
        seconds_left=_seconds_to_judge(run, jobs_ahead) if fits_into_today else None,
    )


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


def _worker_to_show(run: Run) -> Worker | None:
    now = timezone.now()
    workers = run.judge.workers.order_by("-seen_at")

    working = workers.exclude(state=Worker.State.UNABLE).filter(seen_at__gt=now - policy.lease() / 3)
    unable = workers.filter(state=Worker.State.UNABLE, seen_at__gt=now - 2 * policy.load_retry_delay())
    return working.first() or unable.first()
