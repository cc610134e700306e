"""How far a run is, for the person who waits for it."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from django.db.models import Count
from django.utils import timezone

from judging.models import Job, Run, Worker
from judging.queue import policy
from judging.queue.processes import workers_by_judge


@dataclass(frozen=True)
class RunProgress:
    total: int
    done: int
    failed: int
    #: The most helpful of the judge's workers that were heard from lately.
    worker: Worker | None
    #: Whether any running worker takes work for its judge.
    served: bool
    #: Among the judge's open runs, in the order in which they should finish. 1 is the next.
    place: int
    #: Until it finishes, with the other runs' turns.
    seconds_left: int | None


def run_progress(run: Run) -> RunProgress:
    now, jobs = timezone.now(), Job.objects.filter(run=run)
    total, left, failed = jobs.count(), jobs.unanswered().count(), jobs.given_up(now).count()
    recent = list(run.judge.verdicts.order_by("-created_at").values_list("seconds", flat=True)[:20])
    busy = run.judge.workers.filter(state=Worker.State.JUDGING, seen_at__gt=now - policy.lease() / 3).count()
    place, ahead = _turns(run)
    return RunProgress(
        total=total,
        done=total - left,
        failed=failed,
        worker=_worker(run),
        served=run.judge_id in workers_by_judge(),
        place=place,
        seconds_left=round(median(recent) * ahead / max(1, busy)) if recent else None,
    )


def _turns(run: Run) -> tuple[int, int]:
    """Its place, and the jobs that are judged before it ends, when owners take turns and each goes oldest first."""
    waiting = Job.objects.unanswered().filter(
        run__judge=run.judge_id, run__state=Run.State.OPEN, run__priority__gte=run.priority
    )
    rows = waiting.values_list("run", "run__owner_key", "run__priority").annotate(left=Count("pk")).order_by("run")
    ends: dict[tuple[str, int], list[int]] = defaultdict(list)
    ours = 0
    for pk, owner, priority, left in rows:
        line = ends[owner, priority]
        line.append(left + (line[-1] if line else 0))
        ours = line[-1] if pk == run.pk else ours
    place, ahead = 1, 0
    for (_, priority), line in ends.items():
        first = priority > run.priority
        place += sum(first or end < ours for end in line)
        ahead += line[-1] if first else min(line[-1], ours)
    return place, ahead


def _worker(run: Run) -> Worker | None:
    now, workers = timezone.now(), run.judge.workers.order_by("-seen_at")
    unable = workers.filter(state=Worker.State.UNABLE)
    able = workers.exclude(state=Worker.State.UNABLE).filter(seen_at__gt=now - policy.lease() / 3)
    return able.first() or unable.filter(seen_at__gt=now - 2 * policy.load_retry_delay()).first()
