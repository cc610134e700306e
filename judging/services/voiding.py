"""Voiding the verdicts of a remote worker that is no longer trusted, so that their jobs are judged again.

Sealed final results never change, so they keep their verdicts. Any other run with the same content must not, so what
they keep is a copy under a key that no request has.
"""

from django.db import transaction
from django.db.models import F, Q, QuerySet

from benchmarks.models import Trace
from editrank.hashing import digest
from judging.models import Explanation, Job, Judge, Run, Sentinel, ServerAddress, Verdict, WorkerToken
from judging.queue import runs

_IS_SEALED = Q(case__version__benchmark__sealed=True)


def affected_jobs(token: WorkerToken) -> QuerySet[Job]:
    """The jobs that would lose their verdicts."""
    return Job.objects.filter(verdict__token=token).exclude(_IS_SEALED)


def kept_verdicts(token: WorkerToken) -> QuerySet[Verdict]:
    """The verdicts that sealed final results use."""
    return Verdict.objects.filter(pk__in=Job.objects.filter(_IS_SEALED, verdict__token=token).values("verdict"))


def voidable_verdicts(token: WorkerToken) -> QuerySet[Verdict]:
    """The verdicts that anything other than sealed final results uses, or could use."""
    used_elsewhere = Q(pk__in=affected_jobs(token).values("verdict"))
    return Verdict.objects.filter(used_elsewhere | ~Q(pk__in=kept_verdicts(token)), token=token)


def lock_runs_to_void(token: WorkerToken) -> None:
    """Lock the runs that have one of the token's verdicts, and those that could be linked to one at any moment."""
    run_ids = Job.objects.filter(verdict__token=token).values("run")
    runs.lock_runs(Run.objects.filter(Q(pk__in=run_ids) | Q(state=Run.State.OPEN)).values_list("pk", flat=True))


@transaction.atomic
def void_verdicts(token: WorkerToken) -> None:
    """Delete a revoked token's verdicts and explanations, and reopen the runs that had them. Lock those runs first."""
    judge_ids = set(token.verdicts.values_list("judge", flat=True))
    affected_runs = list(Run.objects.filter(pk__in=affected_jobs(token).values("run")).order_by("pk"))

    _set_aside_for_final_results(token)
    affected_jobs(token).update(verdict=None, attempts=0, losses=0, lease="", error="")
    token.verdicts.filter(jobs=None).delete()
    Explanation.objects.filter(token=token).delete()
    # Nothing says which of their answers the worker gave. The next check makes them again from stored verdicts.
    Sentinel.objects.all().delete()

    # What the worker said of a hosted judge's model and address must not bind the verdicts that replace all of its own.
    without_verdicts = Judge.objects.filter(pk__in=judge_ids, verdicts=None)
    ServerAddress.objects.filter(judge__in=without_verdicts).delete()
    without_verdicts.update(served_by="")

    for run in affected_runs:
        runs.reopen_run(run)


def _set_aside_for_final_results(token: WorkerToken) -> None:
    sealed_jobs = Job.objects.filter(_IS_SEALED, verdict__token=token, verdict=F("key"))

    for verdict in list(Verdict.objects.filter(pk__in=sealed_jobs.values("verdict"))):
        key = verdict.key
        verdict.key = digest([key, token.sha256])
        verdict.save(force_insert=True)

        jobs = sealed_jobs.filter(key=key)
        for benchmark_id in set(jobs.values_list("case__version__benchmark", flat=True)):
            Trace.remember(benchmark_id, Trace.Kind.VERDICT, [verdict.key])  # so that it goes with its benchmark
        jobs.update(verdict=verdict)
