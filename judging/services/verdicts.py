"""The steps of `editrank.judges.scoring` that involve the database: requests for stored cases, and storing verdicts."""

from collections.abc import Iterable, Sequence
from functools import partial

from benchmarks.models import Case
from benchmarks.services.assets import open_original
from editrank.judges import scoring
from editrank.judges.base import Backend, Failed, Outcome, Request
from editrank.media.inputs import Medium
from judging.models import Job, Judge, Verdict
from judging.queue.outages import OutageError, is_outage
from judging.services.metering import metered


def stored_medium(judge: Judge, sha256: str) -> Medium:
    """Wrap a stored picture or video for a judge. The file is opened only when a backend wants its pixels."""
    return Medium.of_file(sha256, judge.protocol.medium, partial(open_original, sha256))


def requests_for_stored_case(judge: Judge, case: Case, outputs: Iterable[Medium]) -> list[Request]:
    """Make every request that the judge must answer to score these outputs of a stored case."""
    source = stored_medium(judge, case.source_id)
    details = case.details.converted(partial(stored_medium, judge))
    return scoring.requests_for_case(judge.protocol, case.instruction, case.extras, source, outputs, details)


def case_request(judge: Judge, question: str, case: Case, outputs: Iterable[Medium], part: int = 0) -> Request:
    """Make the request for one part of one question about these outputs of a stored case."""
    requests = requests_for_stored_case(judge, case, outputs)
    return [request for request in requests if request.question.key == question][part]


def job_request(judge: Judge, job: Job) -> Request:
    """Rebuild the request that a queued job stands for."""
    outputs = [stored_medium(judge, sha256) for sha256 in job.outputs]
    return case_request(judge, job.question, job.case, outputs, job.part)


def is_outdated(judge: Judge, job: Job) -> bool:
    """Tell whether a job's case has been edited since it was queued. That can happen only in a draft."""
    try:
        return verdict_key(judge, job_request(judge, job)) != job.key
    except IndexError:
        return True


def verdict_key(judge: Judge, request: Request) -> str:
    """Return the primary key of the verdict that answers this request."""
    return scoring.request_key(judge.fingerprint, request)


def call_backend(
    judge: Judge, backend: Backend, requests: Sequence[Request], passing: type[Exception], *, daily_cap: bool = True
) -> list[Outcome]:
    """Judge one batch with `scoring.judge_batch`, and record what the call cost.

    An error of the class `passing` is raised as it is, and an outage is raised as `OutageError`. Any other error
    becomes a failure of each request.
    """

    def call_metered(batch: Sequence[Request]) -> list[Outcome]:
        try:
            with metered(judge, backend, len(batch), daily_cap=daily_cap):
                return backend.judge(batch)
        except passing:
            raise
        except Exception as error:
            if is_outage(error):
                raise OutageError(str(error)) from error
            raise

    return scoring.judge_batch(call_metered, requests, passing=(passing, OutageError))


def store_verdicts(judge: Judge, answers: Iterable[tuple[str, str, Outcome]], seconds: float) -> dict[str, Failed]:
    """Store the good answers as verdicts, and return the failures by key.

    Each answer is a verdict's key, a question's key and an outcome. `seconds` is the time that each one took. If a key
    has a verdict already, that verdict stands.
    """
    protocol = judge.protocol
    verdicts = []
    failures = {}

    # Every writer inserts in the order of the keys, so that two writers cannot deadlock.
    for key, question, unchecked in sorted(answers, key=lambda answer: answer[0]):
        # A verdict can never be corrected, so this does not rely on the caller having checked it.
        outcome = scoring.check_outcome(protocol.question(question), protocol.scale, unchecked)
        if isinstance(outcome, Failed):
            failures[key] = outcome
            continue

        verdict = Verdict(
            key=key,
            judge=judge,
            question=question,
            scores=outcome.scores,
            doubt=outcome.doubt,
            reply=outcome.reply.replace("\0", ""),  # PostgreSQL refuses this character
            seconds=seconds,
        )
        verdicts.append(verdict)

    Verdict.objects.bulk_create(verdicts, ignore_conflicts=True)
    return failures
