"""The site's side of a remote worker: hearing its beats, leasing it work, and taking its reports.

The jobs are leased and recorded by the functions that every worker uses. A `RemoteLease` remembers what was handed out,
so a worker names neither jobs nor files, and can answer only what it was asked.

The caller says which versions lie in a token's scope. On PostgreSQL, locks are taken in this order: a token, its
leases, the spending, the judge, and then runs and their jobs.
"""

import uuid
from collections.abc import Collection, Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Count, F, Max, QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from editrank.client import worker_messages as messages
from editrank.errors import RefusalError
from editrank.judges.base import Bill, Failed, JudgeUnavailableError
from editrank.judges.endpoint.settings import EndpointSettings
from editrank.media.inputs import Medium
from editrank.protocols import definitions
from judging.models import Explanation, Job, Judge, Presence, RemoteLease, Run, Worker, WorkerToken
from judging.queue import leases, policy
from judging.queue.runs import lock_runs
from judging.queue.worker import CASE_CHANGED, Batch, available_jobs, lease_batch, record_outcomes
from judging.services import explanations, metering
from judging.services.judges import configured_spec, known_judges
from judging.services.verdicts import DatabaseStore, is_outdated, job_request

#: The most processes that may use one token at a time.
MAX_PROCESSES = 256
#: For this long after it was leased, work can still be reported.
REMEMBERED = timedelta(days=1)


class RevokedError(RefusalError):
    """The token was revoked while its request was on the way."""


class NoSuchLeaseError(RefusalError):
    """The token never had this lease, or the site has forgotten it."""


def _process_name(token: WorkerToken, process_id: str) -> str:
    return f"{token.name} #{process_id}"


# Beats.


def hear_beat(
    token: WorkerToken, beat: messages.Beat, version_ids: list[int], board_judge_ids: Collection[int]
) -> messages.BeatAnswer:
    """Record that a process is alive, renew its leases, and tell it which judges it can work for.

    Those are the judges that have work in its scope, and those of `board_judge_ids`, which may get some.
    """
    name = _process_name(token, beat.process)
    offers = _offers(version_ids, board_judge_ids)

    if beat.leaving:
        for lease_id in list(token.leases.filter(worker=name).exclude(held_until=None).values_list("pk", flat=True)):
            release(lease_id)
        token.processes.filter(name=name).delete()
        Worker.objects.filter(name=name).exclude(state=Worker.State.UNABLE).delete()
        renewed_ids = []
    else:
        with transaction.atomic():
            _mark_seen(token)
            _announce(token, name, beat, offers.keys(), version_ids)
            renewed_ids = _renew(token.leases.filter(worker=name, pk__in=beat.leases))

    return messages.BeatAnswer(
        judges=list(offers.values()),
        lost=[lease_id for lease_id in beat.leases if lease_id not in renewed_ids],
        beat_seconds=policy.heartbeat().total_seconds(),
        lease_seconds=policy.lease().total_seconds(),
    )


def _mark_seen(token: WorkerToken) -> None:
    """This also locks the token, so nothing that the transaction writes can come after a revocation."""
    if not WorkerToken.objects.valid().filter(pk=token.pk).update(seen_at=timezone.now()):
        raise RevokedError("This token has been revoked.")


def _offers(version_ids: list[int], board_judge_ids: Collection[int]) -> dict[Judge, messages.OfferedJudge]:
    now = timezone.now()
    jobs = Job.objects.unanswered().within(version_ids).not_stopped().filter(run__state=Run.State.OPEN)
    job_rows = jobs.exclude(leases.given_up(now)).values_list("run__judge").annotate(Count("pk"), Max("run__priority"))
    job_counts = {judge_id: count for judge_id, count, _ in job_rows}
    urgent_ids = {judge_id for judge_id, _, priority in job_rows if priority > Run.Priority.BACKGROUND}

    unwritten = explanations.unwritten_explanations(version_ids).exclude(leases.given_up(now))
    explanation_counts = dict(unwritten.values_list("verdict__judge").annotate(Count("pk")))
    capped_names = {spending.name for spending in metering.judges_at_daily_cap()}

    offers = {}
    for judge in Judge.objects.filter(pk__in={*board_judge_ids, *job_counts, *explanation_counts}).order_by("pk"):
        waiting = job_counts.get(judge.pk, 0) + explanation_counts.get(judge.pk, 0)
        is_capped = judge.name in capped_names
        offers[judge] = messages.OfferedJudge(
            name=judge.name,
            fingerprint=judge.fingerprint,
            description=judge.description,
            definition=judge.protocol_definition or definitions.to_json(judge.standard_protocol),
            prompts=judge.prompts,
            waiting=0 if is_capped else waiting,
            urgent=judge.pk in urgent_ids and not is_capped,
        )
    return offers


def _announce(
    token: WorkerToken, name: str, beat: messages.Beat, offered_judges: Collection[Judge], version_ids: list[int]
) -> None:
    """Write the rows that a local worker writes for itself."""
    now = timezone.now()
    statuses = {status.fingerprint: status for status in beat.judges}

    runnable_ids = []
    status_rows = []
    for judge in offered_judges:
        status = statuses.get(judge.fingerprint)
        if status and status.state != "unable":
            runnable_ids.append(judge.pk)
        if status and status.state in Worker.State.values:
            status_rows.append(Worker(name=name, judge=judge, state=status.state, detail=status.detail, seen_at=now))

    fields = {"judges": runnable_ids, "versions": version_ids, "card": beat.card, "seen_at": now}
    if not token.processes.filter(name=name).update(**fields):
        if Presence.objects.alive().filter(token=token).count() >= MAX_PROCESSES:
            raise RefusalError(f"At most {MAX_PROCESSES} processes can share a token.")
        token.processes.create(name=name, kind=Presence.Kind.JUDGE, **fields)

    changing_fields = ["state", "detail", "seen_at"]
    Worker.objects.bulk_create(
        status_rows, update_conflicts=True, unique_fields=["name", "judge"], update_fields=changing_fields
    )


def _renew(remote_leases: QuerySet[RemoteLease]) -> list[str]:
    """Renew those of the leases that are still held and not too old, and return their ids."""
    now = timezone.now()
    until = now + policy.lease()
    renewable = remote_leases.filter(held_until__gt=now, created_at__gt=now - policy.longest_batch())
    rows = list(renewable.select_for_update().order_by("pk").values_list("pk", "explanation", "attempt"))

    lease_ids = [lease_id for lease_id, _, _ in rows]
    RemoteLease.objects.filter(pk__in=lease_ids).update(held_until=until)
    Job.objects.filter(lease__in=lease_ids).update(available_at=until)
    for _, explanation_id, attempt in rows:
        if explanation_id:
            Explanation.objects.filter(pk=explanation_id, attempts=attempt).update(available_at=until)
    return lease_ids


# Leasing.


def lease_work(token: WorkerToken, wanted: messages.WorkWanted, version_ids: list[int]) -> messages.Lease | None:
    """Lease a batch of jobs or an explanation, in the order of any worker. Return None if there is nothing to do.

    Raise `JudgeUnavailableError` if this worker must not call a hosted judge.
    """
    release_lapsed_leases()

    judge = Judge.objects.filter(fingerprint=wanted.fingerprint).first()
    if judge is None:
        return None

    # This first look takes no lock, so that idle workers hold nobody up.
    jobs = available_jobs(judge, version_ids)
    people_are_waiting = jobs.filter(run__priority__gt=Run.Priority.BACKGROUND).exists()

    requested = explanations.requested_explanations(version_ids).filter(verdict__judge=judge)
    should_explain = wanted.explains and not people_are_waiting and requested.exists()
    if not (people_are_waiting or should_explain or jobs.exists()):
        return None

    if token.leases.exclude(held_until=None).count() >= messages.MAX_LEASES:
        return None

    lease = RemoteLease(
        token=token,
        worker=_process_name(token, wanted.process),
        judge=judge,
        files={},
        metered=wanted.metered or bool(judge.model_name),
        server=wanted.server.model_dump() if wanted.server else None,
    )
    spent = _check_hosted_judge(judge, wanted.server) if lease.metered else Bill()

    with transaction.atomic():
        size = min(wanted.size, metering.lock_spending(judge).calls_left) if lease.metered else wanted.size
        if not size:
            return None

        # This is set before the work is claimed, so that the lease never outlasts the claim.
        lease.held_until = timezone.now() + policy.lease()
        if should_explain:
            work = _claim_explanation(lease, version_ids)
        else:
            work = _claim_jobs(lease, size, wanted.by_case, version_ids)
        if work is None:
            return None

        lease.save(force_insert=True)
        if lease.metered:
            metering.count_calls(judge, _calls_for(judge, [request.question for request in work.requests]))

    return work.model_copy(update={"spent": messages.Cost.of(spent)})


def _check_hosted_judge(judge: Judge, server: messages.Server | None) -> Bill:
    """Check the worker's server and the site's spending cap, and return what has been spent."""
    if server is not None:
        DatabaseStore(judge).check_address(server)
    elif judge.model_name:
        raise RefusalError(f"{judge.name} is a hosted judge, so the worker must say which server it calls.")

    # The worker holds itself to its own cap, which may be higher than the site's.
    spent = metering.spent_on(judge)
    if judge.name in known_judges() and isinstance(spec := configured_spec(judge.name), EndpointSettings):
        spec.check_cap(spent)
    return spent


def _calls_for(judge: Judge, question_keys: Sequence[str]) -> int:
    """A metric is measured by the worker itself, and takes no call."""
    return len([key for key in question_keys if not judge.protocol.question(key).metric])


def _claim_explanation(lease: RemoteLease, version_ids: list[int]) -> messages.Lease | None:
    explanation = explanations.next_explanation(lease.judge, version_ids)
    job = explanations.claim_explanation(explanation, version_ids) if explanation else None
    if explanation is None or job is None:
        return None

    lease.id = uuid.uuid4().hex
    lease.explanation = explanation
    lease.attempt = explanation.attempts
    return messages.Lease(id=lease.id, requests=[_leased_request(lease, job)], explain=explanation.verdict.scores)


def _claim_jobs(lease: RemoteLease, size: int, by_case: bool, version_ids: list[int]) -> messages.Lease | None:
    judge = lease.judge
    batch = lease_batch(judge, size, by_case=by_case, version_ids=version_ids)
    if batch is None:
        return None

    outdated_jobs = [job for job in batch.jobs if is_outdated(judge, job)]
    if outdated_jobs:
        failures = [Failed(CASE_CHANGED, final=True)] * len(outdated_jobs)
        record_outcomes(judge, Batch(batch.lease, batch.run, outdated_jobs), failures, seconds=0)

    requests = {job.pk: _leased_request(lease, job) for job in batch.jobs if job not in outdated_jobs}
    if not requests:
        return None

    lease.id = batch.lease
    # The jobs' own order would tell which outputs are one model's. This one keeps each source's requests together.
    lease.jobs = sorted(requests, key=lambda job_id: [file.name for file in requests[job_id].files])
    is_retry = batch.jobs[0].attempts > 1
    return messages.Lease(id=lease.id, requests=[requests[job_id] for job_id in lease.jobs], is_retry=is_retry)


def _leased_request(lease: RemoteLease, job: Job) -> messages.LeasedRequest:
    """Describe a job's request for the worker, and let the lease open its files."""
    request = job_request(lease.judge, job)
    hashes_of_case = {job.case.source_id, *(medium.sha256 for _, medium in request.pictures)}

    def file_of(medium: Medium) -> messages.File:
        # An asset's own hash could be looked up among the published entries. This one needs the site's secret key.
        name = salted_hmac(lease.token.sha256, medium.sha256, algorithm="sha256").hexdigest()
        lease.files[name] = medium.sha256
        return messages.File(name=name, keep=medium.sha256 in hashes_of_case)

    return messages.LeasedRequest.of(request, file_of)


# Reports.


def take_report(token: WorkerToken, lease_id: str, report: messages.Report) -> None:
    """Record what came of a lease, even of one that has run out. The first verdict for any content stands.

    Raise `JudgeUnavailableError` if a hosted judge has answered as another model. Its cost is then recorded, its
    answers are dropped, and the lease is given back.
    """
    refusal = None
    with transaction.atomic():
        _mark_seen(token)
        lease = token.leases.select_for_update(of=["self"]).select_related("judge").filter(pk=lease_id).first()
        if lease is None:
            raise NoSuchLeaseError("This token has no such lease.")
        if report.number in lease.reports:
            return
        if any(index >= len(lease.jobs) for index in report.outcomes):
            raise RefusalError("The report has an outcome for a request that the lease does not have.")

        lease.reports.append(report.number)
        try:
            _record_hosting(lease, report)
        except JudgeUnavailableError as error:
            refusal = error
        else:
            _record_answers(lease, report)
        lease.save(update_fields=["reports", "reported", "held_until"])

        if refusal:
            release(lease_id, calls_were_made=True)
    if refusal:
        raise refusal


def _record_hosting(lease: RemoteLease, report: messages.Report) -> None:
    if not lease.metered:
        return

    judge = lease.judge
    metering.add_to_spending(judge, report.cost.bill)

    served_by = [name for name in report.served_by if name]
    if judge.model_name and not served_by and _has_paid_answers(lease, report):
        raise JudgeUnavailableError(f"The worker did not say which model has answered for {judge.name}.")
    server = messages.Server(**lease.server) if lease.server else None
    DatabaseStore(judge, lease.worker, lease.token_id).record_host(served_by, server)


def _has_paid_answers(lease: RemoteLease, report: messages.Report) -> bool:
    scored_ids = [lease.jobs[index] for index, outcome in report.outcomes.items() if outcome.scores is not None]
    question_keys = Job.objects.filter(pk__in=scored_ids).values_list("question", flat=True)
    return bool(report.explanation) or _calls_for(lease.judge, list(question_keys)) > 0


def _record_answers(lease: RemoteLease, report: messages.Report) -> None:
    if lease.explanation_id:
        if report.explanation is not None:
            explanations.store_explanation(lease.explanation_id, lease.attempt, report.explanation, lease.token_id)
            lease.held_until = None
        return

    new_indices = report.outcomes.keys() - set(lease.reported)
    lease.reported += sorted(new_indices)
    if len(lease.reported) == len(lease.jobs):
        lease.held_until = None

    # A job that is missing has been deleted with its entry, and nothing of that may be stored.
    outcome_by_job_id = {lease.jobs[index]: report.outcomes[index].outcome for index in new_indices}
    jobs = list(Job.objects.filter(pk__in=outcome_by_job_id).select_related("run"))
    if jobs:
        outcomes = [outcome_by_job_id[job.pk] for job in jobs]
        store = DatabaseStore(lease.judge, lease.worker, lease.token_id)
        record_outcomes(lease.judge, Batch(lease.pk, jobs[0].run, jobs), outcomes, report.seconds, store)


# Ending leases.


def give_back(token: WorkerToken, lease_id: str) -> None:
    """End a lease at its worker's wish. What it has not reported was not tried, and so uses up no attempt."""
    if not token.leases.filter(pk=lease_id).exists():
        raise NoSuchLeaseError("This token has no such lease.")
    release(lease_id)


@transaction.atomic
def release(lease_id: str, *, has_lapsed: bool = False, calls_were_made: bool = False) -> None:
    """End a lease, and let other workers take what is left of it.

    A link breaks and a rented machine is taken away through no fault of any job. So even a lease that `has_lapsed` uses
    up no attempt, until a job has been lost so often that it is likely to be the cause.
    """
    unreleased = RemoteLease.objects.filter(pk=lease_id).exclude(held_until=None)
    if has_lapsed:
        unreleased = unreleased.filter(held_until__lte=timezone.now())
    lease = unreleased.select_for_update().first()
    if lease is None:
        return
    unreleased.update(held_until=None)

    jobs = Job.objects.filter(lease=lease_id)
    if lease.metered and not (has_lapsed or calls_were_made):
        calls = 1 if lease.explanation_id else _calls_for(lease.judge, list(jobs.values_list("question", flat=True)))
        metering.uncount_calls(lease.judge, calls, lease.created_at.date())

    # A visitor can ask again for an explanation that has used up its attempts.
    if lease.explanation_id:
        if not has_lapsed:
            leases.give_back(Explanation.objects.filter(pk=lease.explanation_id, attempts=lease.attempt, text=""))
        return

    lock_runs(set(jobs.values_list("run", flat=True)))
    if has_lapsed:
        leases.give_back(jobs.filter(losses__lt=policy.FORGIVEN_LOSSES), lease="", error="", losses=F("losses") + 1)
    else:
        leases.give_back(jobs, lease="", error="")


def release_lapsed_leases() -> None:
    """Release the leases whose workers have fallen silent."""
    for lease_id in list(RemoteLease.objects.filter(held_until__lte=timezone.now()).values_list("pk", flat=True)):
        release(lease_id, has_lapsed=True)


def sweep_remote_leases() -> None:
    """Call this before `sweep_runs`, which would count a lapsed lease as a failed attempt."""
    release_lapsed_leases()
    RemoteLease.objects.filter(held_until=None, created_at__lt=timezone.now() - REMEMBERED).delete()


def revoke(token: WorkerToken) -> None:
    """Make a token useless, and give back all that it holds."""
    WorkerToken.objects.valid().filter(pk=token.pk).update(revoked_at=timezone.now())
    token.refresh_from_db()

    for lease_id in list(token.leases.exclude(held_until=None).values_list("pk", flat=True)):
        release(lease_id, calls_were_made=True)
    Worker.objects.filter(name__in=token.processes.values("name")).delete()
    token.processes.all().delete()
