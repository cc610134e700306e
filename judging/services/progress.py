"""How far a run is, for the person who waits for it."""

from dataclasses import dataclass
from statistics import median

from django.utils import timezone

from judging import policy
from judging.models import Job, Run, Worker


@dataclass(frozen=True)
class RunProgress:
    total: int
    done: int
    failed: int
    #: The most helpful of the judge's workers that were heard from lately.
    worker: Worker | None
    #: Judging time that the rest needs, not counting other runs' turns.
    seconds_left: int | None
    #: Other open runs that share the judge at this priority or above.
    sharing: int


def run_progress(run: Run) -> RunProgress:
    now, jobs = timezone.now(), Job.objects.filter(run=run)
    total, left, failed = jobs.count(), jobs.unanswered().count(), jobs.given_up(now).count()
    recent = list(run.judge.verdicts.order_by("-created_at").values_list("seconds", flat=True)[:20])
    others = run.judge.runs.filter(state=Run.State.OPEN, priority__gte=run.priority).exclude(pk=run.pk)
    return RunProgress(
        total=total,
        done=total - left,
        failed=failed,
        worker=_worker(run),
        seconds_left=round(median(recent) * (left - failed)) if recent else None,
        sharing=others.count(),
    )


def _worker(run: Run) -> Worker | None:
    now, workers = timezone.now(), run.judge.workers.order_by("-seen_at")
    unable = workers.filter(state=Worker.State.UNABLE)
    able = workers.exclude(state=Worker.State.UNABLE).filter(seen_at__gt=now - policy.lease() / 3)
    return able.first() or unable.filter(seen_at__gt=now - 2 * policy.load_retry_delay()).first()
