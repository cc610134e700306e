from datetime import timedelta

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from judging import policy
from judging.models import Job, Judge, Presence, Run, Verdict, Worker
from judging.services import reasons
from judging.services.nudges import nudge_judge
from judging.services.presence import workers_by_judge
from judging.services.runs import settle
from judging.services.work import has_work


def sweep_runs() -> None:
    """Picks up whatever a killed worker or a lost message left behind."""
    open_runs = Run.objects.filter(state=Run.State.OPEN)
    waiting = Job.objects.unanswered().filter(~Exists(Verdict.objects.filter(key=OuterRef("key"))), run=OuterRef("pk"))
    hopeful = waiting.exclude(attempts__gte=policy.MAX_ATTEMPTS, available_at__lte=timezone.now())
    for run in open_runs.filter(~Exists(hopeful)):
        settle(run)
    workers = workers_by_judge()
    wanted = Q(pk__in=open_runs.values("judge")) | Q(pk__in=reasons.wanted().values("verdict__judge"))
    for judge in filter(has_work, Judge.objects.filter(wanted, pk__in=workers)):
        for _ in range(workers[judge.pk]):
            nudge_judge(judge.pk)
    for model in (Presence, Worker):
        model.objects.filter(seen_at__lt=timezone.now() - timedelta(days=1)).delete()
