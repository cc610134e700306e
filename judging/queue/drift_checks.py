"""Checking that a hosted judge still answers as it did. The statistic and the schedule are in `editrank.judges.drift`.

A check is a run whose jobs repeat judged ones under new keys, so workers take it like any other work, and it counts
towards the caps. After each round the scores are copied to the sentinels, and that round's verdicts are deleted.

A check starts only when a worker is about to take other work for the judge, so an idle site pays for none.
"""

import logging
import uuid
from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.db.models.fields.json import KT
from django.utils import timezone

from benchmarks.services.assets import stored_assets
from editrank.errors import RefusalError
from editrank.judges import drift
from judging.models import DriftWatch, Job, JobQuerySet, Judge, Presence, Run, Sentinel, Verdict
from judging.queue import policy
from judging.queue.processes import wake_judge_workers
from judging.queue.runs import lock_runs, update_run_state
from judging.services.judges import checks_drift
from judging.services.metering import spending_of

logger = logging.getLogger(__name__)

#: The wait after a check that could not tell, so that a failing judge's other work is not held up again and again.
_RETRY_AFTER = timedelta(hours=1)
#: Sentinels are chosen among this many of the earliest jobs, since later ones may already show a drift.
_CANDIDATES = 1000


def check_if_due(judge: Judge, available: JobQuerySet, version_ids: Collection[int] | None) -> None:
    """Move the judge's check on, or start one that is due. Call this in the transaction that leases jobs.

    `available` holds the jobs that the worker could take, and `version_ids` is a remote worker's scope.
    """
    watch = _locked_watch(judge)
    if watch.run:
        _advance(watch)
    elif _is_due(watch, available):
        _start(watch, version_ids, at_least=drift.SENTINELS // 2 if watch.checked_at else drift.LONG_RUN)


@transaction.atomic
def check_now(judge: Judge) -> None:
    """Start a check at an admin's wish. If it finds the judge steady, stopped work goes on."""
    watch = _locked_watch(judge)
    if not watch.run and not _start(watch, _scope_of_workers(judge), at_least=drift.SENTINELS // 2):
        raise RefusalError(f"Too few of the outputs that {judge.name} has judged are left for a check.")


@transaction.atomic
def accept_drift(judge: Judge) -> None:
    """Let a stopped judge go on. Later checks compare it with its latest answers, or they would stop it again."""
    watch = _locked_watch(judge)
    if not watch.judge.drifted_at:
        raise RefusalError(f"{judge.name} has not been stopped.")

    _delete_run(watch)
    watch.sentinels.filter(answers=[]).delete()
    watch.sentinels.update(reference=F("answers"), answers=[])
    watch.accepted_at = timezone.now()
    _resume(watch)
    watch.save()


@transaction.atomic
def record_drift(judge: Judge, finding: str) -> None:
    """Stop a judge whose drift was found outside the queue."""
    watch = _locked_watch(judge)
    _stop(watch, finding)
    watch.save()


def sweep_checks() -> None:
    """Move on the checks that no worker comes back to."""
    for judge in Judge.objects.filter(watch__run__isnull=False):
        with transaction.atomic():
            watch = _locked_watch(judge)
            if watch.run:
                _give_up_out_of_scope(watch.run)
                _advance(watch)


def _locked_watch(judge: Judge) -> DriftWatch:
    """The judge's lock guards its watch and its sentinels."""
    locked = Judge.objects.select_for_update(no_key=True).get(pk=judge.pk)
    watch, _ = DriftWatch.objects.get_or_create(judge=locked)
    watch.judge = locked
    return watch


def _scope_of_workers(judge: Judge) -> set[int] | None:
    """The versions that the judge's workers may see between them. None stands for all, unless all are remote."""
    workers = [process for process in Presence.objects.alive() if judge.pk in process.judges]
    if not workers or any(worker.token_id is None for worker in workers):
        return None
    return {version_id for worker in workers for version_id in worker.versions}


def _asked_questions(judge: Judge) -> list[str]:
    return [question.key for question in judge.protocol.questions if not question.metric]


def _is_due(watch: DriftWatch, available: JobQuerySet) -> bool:
    now = timezone.now()
    judge = watch.judge
    if judge.drifted_at or (watch.failed_at and now < watch.failed_at + _RETRY_AFTER):
        return False

    verdicts = judge.verdicts.filter(question__in=_asked_questions(judge))
    if watch.checked_at:
        verdicts = verdicts.filter(created_at__gt=watch.checked_at)
    calls_since = verdicts[: drift.CHECK_EVERY].count()

    # Otherwise checks could use up every day's calls.
    if not calls_since and spending_of(judge).daily_cap <= drift.SENTINELS * drift.ROUNDS:
        return False

    time_since = now - watch.checked_at if watch.checked_at else None
    calls_waiting = available[: drift.LONG_RUN].count()
    return drift.is_due(calls_since, calls_waiting, time_since) and checks_drift(judge)


def _start(watch: DriftWatch, version_ids: Collection[int] | None, at_least: int) -> bool:
    """Queue the first round, and return True. With fewer requests to choose from than `at_least`, return False."""
    repeatable = _repeatable_jobs(watch.judge).within(version_ids)
    kept = list(repeatable.filter(verdict__sentinel__isnull=False).order_by("verdict__sentinel", "pk"))

    fresh = repeatable.filter(verdict__sentinel=None)
    if watch.accepted_at:
        fresh = fresh.filter(verdict__created_at__gt=watch.accepted_at)
    candidates = {job.key: job for job in fresh.order_by("pk")[:_CANDIDATES]}
    if len(kept) + len(candidates) < at_least:
        return False

    chosen_keys = drift.choose_sentinels({key: job.question for key, job in candidates.items()}, len(candidates))
    originals = _first_distinct([*kept, *(candidates[key] for key in chosen_keys)])
    if len(originals) < drift.SENTINELS // 2:
        return False

    watch.sentinels.update(answers=[])
    for verdict in Verdict.objects.filter(pk__in=[job.key for job in originals], sentinel=None):
        watch.sentinels.create(verdict=verdict, reference=[verdict.scores])

    watch.run = Run.objects.create(judge=watch.judge, owner_key="drift check")
    watch.rounds = 0
    watch.save()
    Job.objects.bulk_create(_repeat_of(job, watch.run) for job in originals)
    wake_judge_workers(watch.judge_id)
    return True


def _repeatable_jobs(judge: Judge) -> JobQuerySet:
    """The judged jobs that can be asked again and would show a drift.

    A draft's cases can change, and sealed final results are left alone. An unedited source gets the same extreme
    scores from any judge.
    """
    jobs = Job.objects.filter(
        run__judge=judge,
        repeats=None,
        verdict__isnull=False,
        question__in=_asked_questions(judge),
        case__version__frozen_at__isnull=False,
        case__version__benchmark__sealed=False,
    )
    jobs = jobs.annotate(first_output=KT("outputs__0")).exclude(first_output=F("case__source"))
    return jobs.filter(Exists(stored_assets().filter(pk=OuterRef("first_output"))))


def _first_distinct(jobs: list[Job]) -> list[Job]:
    """Take enough jobs for a check. A run has one job for each part of a case, and equal requests count once."""
    chosen: dict[tuple[int, str, int], Job] = {}
    for job in jobs:
        if len(chosen) < drift.SENTINELS and all(job.key != other.key for other in chosen.values()):
            chosen.setdefault((job.case_id, job.question, job.part), job)
    return list(chosen.values())


def _repeat_of(original: Job, run: Run) -> Job:
    return Job(
        run=run,
        repeats=original,
        case_id=original.case_id,
        question=original.question,
        part=original.part,
        outputs=original.outputs,
        key=f"{_key_prefix(run)}{uuid.uuid4().hex}",
    )


def _key_prefix(run: Run) -> str:
    """No hash starts like this, so a check never meets a stored verdict, and its own can always be found."""
    return f"repeat-{run.pk}-"


def _give_up_out_of_scope(run: Run) -> None:
    """A check must not wait for a worker that has left, while those that remain may not see its cases."""
    served_ids = _scope_of_workers(run.judge)
    if served_ids is not None:
        lock_runs([run.pk])
        stranded = Job.objects.filter(run=run).ready(timezone.now()).exclude(case__version__in=served_ids)
        stranded.update(attempts=policy.MAX_ATTEMPTS)


def _advance(watch: DriftWatch) -> None:
    """If a round has ended, start the next or end the check."""
    run = watch.run
    assert run is not None
    update_run_state(run)
    if run.state == Run.State.OPEN:
        return

    jobs = list(run.jobs.select_related("verdict", "repeats"))
    sentinels = _collect_answers(watch, jobs)
    watch.rounds += 1

    # A sentinel that has been deleted meanwhile counts like one whose calls have failed.
    answers = [drift.Sentinel(sentinel.reference, sentinel.answers) for sentinel in sentinels]
    missing = [drift.Sentinel([])] * (drift.SENTINELS - len(answers))
    finding = drift.assess(watch.judge.protocol.scale, answers + missing, watch.rounds)

    _delete_run(watch)
    if finding.state == "ask again":
        watch.run = Run.objects.create(judge=watch.judge, owner_key=run.owner_key)
        Job.objects.bulk_create(_repeat_of(job.repeats, watch.run) for job in jobs if job.repeats)
    else:
        _conclude(watch, sentinels, finding)
    watch.save()
    wake_judge_workers(watch.judge_id)


def _collect_answers(watch: DriftWatch, jobs: list[Job]) -> list[Sentinel]:
    """Add a round's scores to its sentinels, and return those."""
    answer_by_key = {job.repeats.key: job.verdict for job in jobs if job.repeats}
    sentinels = list(watch.sentinels.filter(verdict__in=answer_by_key).order_by("pk"))
    for sentinel in sentinels:
        if answer := answer_by_key[sentinel.verdict_id]:
            sentinel.answers.append(answer.scores)
    Sentinel.objects.bulk_update(sentinels, ["answers"])
    return sentinels


def _delete_run(watch: DriftWatch) -> None:
    if watch.run is None:
        return

    lock_runs([watch.run.pk])
    # The jobs go first. They can be of several benchmarks, and a run that is deleted leaves its traces with one.
    watch.run.jobs.all().delete()
    _verdicts_of(watch.run).delete()
    watch.run.delete()
    watch.run = None


def _verdicts_of(run: Run) -> QuerySet[Verdict]:
    return Verdict.objects.filter(judge=run.judge_id, created_at__gte=run.created_at, key__startswith=_key_prefix(run))


def _conclude(watch: DriftWatch, sentinels: list[Sentinel], finding: drift.Finding) -> None:
    if finding.state == "unknown":
        logger.warning("%s could not be checked for drift, because too many calls have failed.", watch.judge)
        watch.failed_at = timezone.now()
        return

    watch.failed_at = None
    if finding.state == "drifted":
        _stop(watch, finding.describe())
        return

    for sentinel in sentinels:
        sentinel.reference = drift.Sentinel(sentinel.reference, sentinel.answers).extended_reference()
    Sentinel.objects.bulk_update(sentinels, ["reference"])
    watch.noise = drift.noise([drift.Sentinel(sentinel.reference) for sentinel in sentinels])
    watch.checked_at = timezone.now()
    if watch.judge.drifted_at:
        _resume(watch)


def _stop(watch: DriftWatch, finding: str) -> None:
    judge = watch.judge
    watch.finding = finding
    if not judge.drifted_at:
        logger.error("%s has drifted, so it judges nothing more. %s", judge, watch.finding)
        watch.mail_due = True
        judge.drifted_at = timezone.now()
        judge.save(update_fields=["drifted_at"])


def _resume(watch: DriftWatch) -> None:
    watch.resumed_at = timezone.now()
    watch.judge.drifted_at = None
    watch.judge.save(update_fields=["drifted_at"])
    wake_judge_workers(watch.judge_id)
