"""The regular check that picks up whatever a killed worker or a lost message has left behind in the judging queue."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from judging.models import Job, Judge, Presence, Run, Verdict, Worker
from judging.queue import leases
from judging.queue.processes import wake_judge_workers, workers_by_judge
from judging.queue.runs import update_run_state
from judging.queue.worker import has_work
from judging.services import explanations


def sweep_runs() -> None:
    _finish_runs_with_nothing_to_try()
    _wake_workers_that_have_work()
    _forget_silent_processes()


def _finish_runs_with_nothing_to_try() -> None:
    has_verdict = Exists(Verdict.objects.filter(key=OuterRef("key")))
    jobs_without_verdict = Job.objects.unanswered().filter(~has_verdict, run=OuterRef("pk"))
    jobs_to_try = jobs_without_verdict.exclude(leases.given_up(timezone.now()))

    for run in Run.objects.filter(~Exists(jobs_to_try), state=Run.State.OPEN):
        update_run_state(run)


def _wake_workers_that_have_work() -> None:
    worker_counts = workers_by_judge()
    has_open_run = Q(pk__in=Run.objects.filter(state=Run.State.OPEN).values("judge"))
    owes_explanation = Q(pk__in=explanations.requested_explanations().values("verdict__judge"))

    for judge in Judge.objects.filter(has_open_run | owes_explanation, pk__in=worker_counts):
        if has_work(judge):
            # One message wakes one worker.
            for _ in range(worker_counts[judge.pk]):
                wake_judge_workers(judge.pk)


def _forget_silent_processes() -> None:
    a_day_ago = timezone.now() - timedelta(days=1)
    Presence.objects.filter(seen_at__lt=a_day_ago).delete()
    Worker.objects.filter(seen_at__lt=a_day_ago).delete()
