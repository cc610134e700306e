from datetime import timedelta

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from judging.models import Job, Judge, Presence, Run, Verdict, Worker
from judging.queue import policy
from judging.queue.messages import wake_judge_workers
from judging.queue.processes import workers_by_judge
from judging.queue.runs import update_run_state
from judging.queue.worker import has_work
from judging.services import explanations


def sweep_runs() -> None:
    """Picks up whatever a killed worker or a lost message left behind."""
    open_runs = Run.objects.filter(state=Run.State.OPEN)
    waiting = Job.objects.unanswered().filter(~Exists(Verdict.objects.filter(key=OuterRef("key"))), run=OuterRef("pk"))
    hopeful = waiting.exclude(attempts__gte=policy.MAX_ATTEMPTS, available_at__lte=timezone.now())
    for run in open_runs.filter(~Exists(hopeful)):
        update_run_state(run)
    workers = workers_by_judge()
    wanted = Q(pk__in=open_runs.values("judge")) | Q(
        pk__in=explanations.requested_explanations().values("verdict__judge")
    )
    for judge in filter(has_work, Judge.objects.filter(wanted, pk__in=workers)):
        for _ in range(workers[judge.pk]):
            wake_judge_workers(judge.pk)
    for model in (Presence, Worker):
        model.objects.filter(seen_at__lt=timezone.now() - timedelta(days=1)).delete()
