"""A judge worker's loop: lease a small batch of jobs, judge it, and record the outcomes.

The sweep calls `sweep_runs` regularly, in case a worker or a message is lost.
"""

import logging
import uuid
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from itertools import groupby

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, Subquery
from django.utils import timezone

from editrank.judges import scoring
from editrank.judges.base import (
    Backend,
    DeviceLostError,
    Failed,
    JudgeUnavailableError,
    Metered,
    Outcome,
    Request,
    SharesSources,
)
from editrank.judges.feeding import Call, answering_models, keep_fed, requests_per_call
from editrank.judges.loaded import loaded_judges
from judging.models import DriftWatch, Job, JobQuerySet, Judge, Presence, Run, Worker
from judging.queue import drift_checks, leases, policy
from judging.queue.outages import OutageError, recognising_outages, retry_during_outage
from judging.queue.processes import (
    Heartbeat,
    loaded_backend,
    local_workers_by_judge,
    recently_failed_judges,
    runnable_judges,
    wake_judge_workers,
)
from judging.queue.runs import HAS_VERDICT, lock_runs, update_run_state
from judging.services import explanations
from judging.services.metering import DailyCapError, SiteMeter, call_backend, is_at_daily_cap, spending_of
from judging.services.verdicts import DatabaseStore, is_outdated, job_request

logger = logging.getLogger(__name__)

#: A job gets this error when it is leased, so the error is left standing if its worker never reports back.
WORKER_STOPPED = "The worker stopped while judging this case."
CASE_CHANGED = "The case has been changed."


@dataclass(frozen=True)
class Batch:
    """The jobs that one worker has leased together."""

    #: The random token in each job's `lease` column.
    lease: str
    #: The run whose turn it was. Some of the jobs may belong to other runs.
    run: Run
    jobs: list[Job]


def take_turn(judge_id: int, stopping: Callable[[], bool]) -> None:
    """Work for one judge for a short while. If work remains, queue up again behind the other judges.

    `stopping` says whether the process has been asked to shut down.
    """
    judge = Judge.objects.filter(pk=judge_id).first()
    if judge is None or judge.pk in recently_failed_judges() or _should_yield_to_another_judge(judge):
        return

    turn_is_over = _turn_timer(judge)
    try:
        work(judge, until=turn_is_over, stopping=stopping)
    except JudgeUnavailableError as error:
        logger.error("%s", error)
        if isinstance(error, DeviceLostError):
            raise
        return

    if has_work(judge):
        wake_judge_workers(judge.pk)


def _turn_timer(judge: Judge) -> Callable[[], bool]:
    """Return a function that says whether the turn that starts now is over.

    At its end a hosted judge's calls run dry. So its turn is extended for as long as no other judge would use the time.
    """
    deadline = timezone.now() + policy.sweep_interval()
    last_deadline = timezone.now() + policy.longest_turn()

    def is_over() -> bool:
        nonlocal deadline
        now = timezone.now()
        if now <= deadline or loaded_judges.should_stay(judge.name):
            return False
        if not judge.model_name or now > last_deadline or _another_judge_needs_a_turn(judge):
            return True
        deadline = now + policy.sweep_interval()
        return False

    return is_over


def has_work(judge: Judge) -> bool:
    """Say whether a job or an explanation is waiting for this judge, and may be done today."""
    if is_at_daily_cap(judge):
        return False
    if available_jobs(judge).exists():
        return True
    return explanations.requested_explanations().filter(verdict__judge=judge).exists()


def work(judge: Judge, until: Callable[[], bool] = lambda: False, stopping: Callable[[], bool] = lambda: False) -> None:
    """Do the judge's work until none is left or `until` returns true. The model is loaded only if there is work."""
    if stopping() or not has_work(judge):
        return

    with loaded_backend(judge) as (backend, heartbeat), suppress(DailyCapError):
        _Turn(judge, backend, heartbeat, until).run(stopping)


@dataclass(frozen=True)
class _Share:
    """The jobs of a lease that go to the judge in one call."""

    batch: Batch
    #: One for each job. It is None for an outdated job, whose answer would be stored under the key of other content.
    requests: list[Request | None]
    #: The day towards whose cap its calls count, if they do.
    day: date | None = None

    @property
    def calls(self) -> int:
        return scoring.count_calls(request for request in self.requests if request)


class _Turn:
    """Feeds one backend from the queue. Only `_judge` runs on other threads, and it needs no database."""

    def __init__(self, judge: Judge, backend: Backend, heartbeat: Heartbeat, until: Callable[[], bool]) -> None:
        self._row = judge
        self._backend = backend
        self._heartbeat = heartbeat
        self._until = until
        self._meter = SiteMeter(judge, backend)

        #: By lease token: what renews the lease, and how many of its calls have yet to end.
        self._renewals: dict[str, leases.Renewal] = {}
        self._open_calls: Counter[str] = Counter()
        self._has_begun = False
        self._is_over = False
        self._has_just_explained = False
        self._unlogged_jobs = 0

    def run(self, stopping: Callable[[], bool]) -> None:
        feed = partial(keep_fed, self._backend, self._take, self._judge, self._hand_over, stopping=stopping)
        with leases.RepeatingThread(self._renew_leases, policy.heartbeat()):
            try:
                feed()
                while self._has_just_explained and not stopping():
                    feed()
            except (KeyboardInterrupt, SystemExit):
                _give_back(Job.objects.filter(lease__in=list(self._renewals)))
                raise

    def _renew_leases(self) -> None:
        for renewal in list(self._renewals.values()):
            renewal.renew()

    def _take(self, room: int) -> list[_Share]:
        """Runs that people wait for come first, then explanations, and then background runs."""
        self._has_just_explained = False
        self._is_over = self._is_over or (self._has_begun and self._until())
        self._has_begun = True
        if self._is_over:
            return []

        if not _people_are_waiting(self._row) and explanations.write_next_explanation(self._row, self._backend):
            self._has_just_explained = True
            return []

        size = room * requests_per_call(self._backend)
        if isinstance(self._backend, Metered):
            # With no call left, the meter refuses this one job, and that ends the turn.
            size = min(size, spending_of(self._row).calls_left or 1)

        batch = lease_batch(self._row, size, by_case=isinstance(self._backend, SharesSources))
        return self._shares_of(batch) if batch else []

    def _shares_of(self, batch: Batch) -> list[_Share]:
        size = requests_per_call(self._backend)
        try:
            with recognising_outages():
                shares = []
                for start in range(0, len(batch.jobs), size):
                    jobs = batch.jobs[start : start + size]
                    requests = [None if is_outdated(self._row, job) else job_request(self._row, job) for job in jobs]
                    shares.append(_Share(replace(batch, jobs=jobs), requests))
                day = self._meter.allow(sum(share.calls for share in shares))
        except (JudgeUnavailableError, OutageError):
            _give_back(_still_leased(batch))
            raise

        self._renewals[batch.lease] = self._heartbeat.holding(batch.lease)
        self._open_calls[batch.lease] = len(shares)
        return [replace(share, day=day) for share in shares]

    def _judge(self, share: _Share) -> list[Outcome]:
        current = [request for request in share.requests if request]
        outcomes = iter(call_backend(self._backend, current, passing=JudgeUnavailableError))
        changed = Failed(CASE_CHANGED, final=True)
        return [next(outcomes) if request else changed for request in share.requests]

    def _hand_over(self, calls: list[Call[_Share, list[Outcome]]]) -> None:
        try:
            self._meter.after_calls(answering_models(calls))
        except JudgeUnavailableError:
            for call in calls:
                _give_back(_still_leased(call.work.batch))
            raise
        else:
            self._record([call for call in calls if call.result is not None])
            for call in calls:
                if call.result is None:
                    self._return_unanswered(call)
        finally:
            for call in calls:
                self._note_ended(call.work.batch.lease)

    def _record(self, calls: list[Call[_Share, list[Outcome]]]) -> None:
        """Record the calls of each lease together."""
        for _, of_lease in groupby(calls, key=lambda call: call.work.batch.lease):
            together = list(of_lease)
            batch = replace(together[0].work.batch, jobs=[job for call in together for job in call.work.batch.jobs])
            outcomes = [outcome for call in together for outcome in call.result or []]
            seconds = sum(call.seconds for call in together)
            retry_during_outage(partial(record_outcomes, self._row, batch, outcomes, seconds))

            # A hosted judge would otherwise get a line for every call.
            self._unlogged_jobs += len(batch.jobs)
            if self._unlogged_jobs >= self._backend.batch_size or self._open_calls.total() == len(calls):
                _log_progress(self._row, batch.run, seconds / len(batch.jobs))
                self._unlogged_jobs = 0

    def _return_unanswered(self, call: Call[_Share, list[Outcome]]) -> None:
        if isinstance(call.error, DeviceLostError):  # The batch may be the cause, so its attempt counts.
            return

        _give_back(_still_leased(call.work.batch))
        if not call.served_by:
            self._meter.uncount(call.work.calls, call.work.day)

    def _note_ended(self, lease: str) -> None:
        self._open_calls[lease] -= 1
        if not self._open_calls[lease]:
            del self._open_calls[lease]
            del self._renewals[lease]


def _still_leased(batch: Batch) -> JobQuerySet:
    return Job.objects.filter(lease=batch.lease, pk__in=[job.pk for job in batch.jobs])


def _give_back(jobs: JobQuerySet) -> None:
    retry_during_outage(partial(leases.give_back, jobs, lease="", error=""))


def _people_are_waiting(judge: Judge) -> bool:
    return available_jobs(judge).filter(run__priority__gt=Run.Priority.BACKGROUND).exists()


def _should_yield_to_another_judge(judge: Judge) -> bool:
    """Say whether nobody waits for this judge, while somebody waits for another that this worker can run."""
    if _people_are_waiting(judge):
        return False

    urgent_runs = Run.objects.filter(state=Run.State.OPEN, priority__gt=Run.Priority.BACKGROUND)
    other_judges = Judge.objects.filter(pk__in=runnable_judges()).exclude(pk=judge.pk)
    rivals = other_judges.filter(pk__in=urgent_runs.values("judge"))
    return any(_people_are_waiting(rival) and not is_at_daily_cap(rival) for rival in rivals)


def _another_judge_needs_a_turn(judge: Judge) -> bool:
    """Say whether this worker can run another judge that has work, and that would not yield to this one."""
    rivals = Judge.objects.filter(pk__in=runnable_judges()).exclude(pk=judge.pk)
    return any(has_work(rival) and not _should_yield_to_another_judge(rival) for rival in rivals)


def available_jobs(judge: Judge, version_ids: Collection[int] | None = None) -> JobQuerySet:
    """Return the ready jobs whose content is neither judged already nor with a worker for some other run.

    `version_ids` is a remote worker's scope. While a drift check has jobs in that scope, all other jobs wait.
    """
    now = timezone.now()
    being_judged = Exists(Job.objects.held(now).filter(key=OuterRef("key")))
    jobs = Job.objects.within(version_ids).filter(run__judge=judge)
    available = jobs.ready(now).filter(~HAS_VERDICT, ~being_judged)
    if not judge.model_name:
        return available

    check_jobs = jobs.filter(run__in=DriftWatch.objects.filter(judge=judge).values("run")).unanswered()
    is_checking = Exists(check_jobs.exclude(leases.given_up(now)))
    return available.not_stopped().filter(~is_checking | Q(repeats__isnull=False))


@transaction.atomic
def lease_batch(
    judge: Judge, size: int, *, by_case: bool = False, version_ids: Collection[int] | None = None
) -> Batch | None:
    """Lease up to `size` jobs for the run whose turn it is. Return None if there are none.

    With `by_case`, other runs' jobs for the same cases take some of the places, which suits a backend that reuses its
    work on a source. The batch is no larger for it, so a turn takes no longer.
    """
    # Without this lock, workers that ask at the same time would all choose the same jobs.
    Judge.objects.select_for_update(no_key=True).get(pk=judge.pk)

    if judge.model_name:
        drift_checks.check_if_due(judge, available_jobs(judge, version_ids), version_ids)

    available = available_jobs(judge, version_ids)
    run = _next_run(judge, available)
    if run is None:
        return None

    candidates = _choose_jobs(run, available, size, by_case=by_case)
    job_id_by_content = {job.key: job.pk for job in candidates}  # jobs with equal content need one verdict
    token = uuid.uuid4().hex

    lock_runs({job.run_id for job in candidates})
    unanswered = Job.objects.filter(pk__in=job_id_by_content.values()).unanswered()
    leases.claim(unanswered, lease=token, error=WORKER_STOPPED)
    Run.objects.filter(pk=run.pk).update(served_at=timezone.now())

    jobs = list(Job.objects.filter(lease=token).select_related("case__category__parent").order_by("pk"))
    return Batch(token, run, jobs) if jobs else None


def _next_run(judge: Judge, available: JobQuerySet) -> Run | None:
    """Choose by priority, then the owner who has waited longest for a turn, then that owner's oldest run."""
    owner_turns = Run.objects.filter(owner_key=OuterRef("owner_key"), served_at__isnull=False).order_by("-served_at")
    last_turn = Subquery(owner_turns.values("served_at")[:1])
    open_runs = Run.objects.filter(judge=judge, state=Run.State.OPEN).alias(last_turn=last_turn)

    for run in open_runs.order_by("-priority", F("last_turn").asc(nulls_first=True), "pk"):
        if available.filter(run=run).exists():
            return run
    return None


def _choose_jobs(run: Run, available: JobQuerySet, size: int, *, by_case: bool) -> list[Job]:
    own_jobs = list(available.filter(run=run).order_by("-attempts", "pk")[:size])
    if not own_jobs:
        return []

    # A job that has been tried before goes alone, so that a case that crashes the worker cannot take others with it.
    if own_jobs[0].attempts > 0:
        return own_jobs[:1]

    if not by_case:
        return own_jobs

    case_ids = list(dict.fromkeys(job.case_id for job in own_jobs))
    same_cases = available.filter(case__in=case_ids, attempts=0, run__priority=run.priority).exclude(run=run)
    other_jobs = list(same_cases.order_by("case", "pk")[:size])

    grouped_by_case = sorted(own_jobs + other_jobs, key=lambda job: case_ids.index(job.case_id))
    return grouped_by_case[:size]


@transaction.atomic
def record_outcomes(
    judge: Judge, batch: Batch, outcomes: Sequence[Outcome], seconds: float, store: DatabaseStore | None = None
) -> None:
    """Store a batch's verdicts and failures, release its jobs, and update every run that waited for its content.

    This is safe to repeat, and safe after the lease was lost, because the first verdict for any content stands.
    `store` is needed if the outcomes come from another process than this one.
    """
    same_content = Job.objects.unanswered().filter(key__in=[job.key for job in batch.jobs])
    run_ids = set(same_content.values_list("run", flat=True))
    run_ids.update(job.run_id for job in batch.jobs)
    runs = lock_runs(run_ids)

    answers = [(job.key, job.question, outcome) for job, outcome in zip(batch.jobs, outcomes, strict=True)]
    failures = scoring.store_outcomes(store or DatabaseStore(judge), judge.protocol, answers, seconds / len(batch.jobs))

    still_leased = _still_leased(batch)
    for job in batch.jobs:
        if job.key in failures:
            _record_failure(still_leased.filter(pk=job.pk), failures[job.key], job.attempts)
    still_leased.update(lease="", available_at=timezone.now())

    for run in runs:
        update_run_state(run)


def _record_failure(job_row: JobQuerySet, failure: Failed, attempts: int) -> None:
    """End a failed job's lease. It either waits for its next attempt, or has no attempt left."""
    available_at = timezone.now()
    if scoring.should_retry(failure, attempts):
        available_at += policy.retry_delay(attempts)
    else:
        attempts = policy.MAX_ATTEMPTS
    job_row.update(lease="", error=failure.reason, attempts=attempts, available_at=available_at)


def _log_progress(judge: Judge, run: Run, seconds_each: float) -> None:
    run_jobs = Job.objects.filter(run=run)
    total = run_jobs.count()
    done = total - run_jobs.unanswered().count()

    facts = {"judge": judge.name, "run": run.pk, "done": done, "total": total, "seconds_each": round(seconds_each, 3)}
    logger.info("%s: run %s, %s of %s judged (%.1f s each)", judge.name, run.pk, done, total, seconds_each, extra=facts)


def sweep_runs() -> None:
    """Pick up whatever a killed worker or a lost message has left behind in the judging queue."""
    _finish_runs_with_nothing_to_try()
    drift_checks.sweep_checks()
    _wake_workers_that_have_work()

    a_day_ago = timezone.now() - timedelta(days=1)
    Presence.objects.filter(seen_at__lt=a_day_ago).delete()
    Worker.objects.filter(seen_at__lt=a_day_ago).delete()


def _finish_runs_with_nothing_to_try() -> None:
    jobs_without_verdict = Job.objects.unanswered().filter(~HAS_VERDICT, run=OuterRef("pk"))
    jobs_to_try = jobs_without_verdict.exclude(leases.given_up(timezone.now()))

    for run in Run.objects.filter(~Exists(jobs_to_try), state=Run.State.OPEN):
        update_run_state(run)


def _wake_workers_that_have_work() -> None:
    worker_counts = local_workers_by_judge()
    has_open_run = Q(pk__in=Run.objects.filter(state=Run.State.OPEN).values("judge"))
    owes_explanation = Q(pk__in=explanations.requested_explanations().values("verdict__judge"))

    for judge in Judge.objects.filter(has_open_run | owes_explanation, pk__in=worker_counts):
        if has_work(judge):
            # One message wakes one worker.
            for _ in range(worker_counts[judge.pk]):
                wake_judge_workers(judge.pk)
