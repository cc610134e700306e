"""From a case to a request, and from the judge's answer to a verdict that is stored once."""

import logging
from collections.abc import Iterable, Sequence
from functools import partial

from benchmarks.hashing import digest
from benchmarks.models import Case
from benchmarks.services.assets import open_original
from judging.backends.base import Backend, Failed, Medium, Outcome, Request
from judging.models import Job, Judge, Verdict
from judging.queue.outages import OutageError, is_outage
from judging.services.metering import metered

logger = logging.getLogger(__name__)


def stored_medium(judge: Judge, sha256: str) -> Medium:
    return Medium.of_file(sha256, judge.protocol.medium, partial(open_original, sha256))


def case_request(judge: Judge, question: str, case: Case, outputs: Iterable[Medium]) -> Request:
    source = stored_medium(judge, case.source_id)
    return Request.of(judge.protocol, question, case.instruction, case.extras, source, outputs)


def job_request(judge: Judge, job: Job) -> Request:
    return case_request(judge, job.question, job.case, (stored_medium(judge, sha256) for sha256 in job.outputs))


def call_backend(
    judge: Judge, backend: Backend, requests: Sequence[Request], passing: type[Exception]
) -> list[Outcome]:
    """Any error but `passing` and an outage becomes a failure of each request."""
    try:
        with metered(judge, backend):
            return backend.judge(requests)
    except passing:
        raise
    except Exception as error:
        if is_outage(error):
            raise OutageError(str(error)) from error
        logger.exception("The judge failed on a batch.")
        # The reason can go on a public page, and the error's own text may hold the server's paths.
        return [Failed(f"The judge failed with {type(error).__name__}.")] * len(requests)


def verdict_key(judge: Judge, request: Request) -> str:
    """Only what the question sees: a case's id, category and version, and the file's name and owner, play no part."""
    content = [request.instruction, request.source.sha256 if request.question.sees_task else "", request.context]
    return digest([judge.fingerprint, request.question.key, content, [output.sha256 for output in request.outputs]])


def store_verdicts(judge: Judge, answers: Iterable[tuple[str, str, Outcome]], seconds: float) -> dict[str, Failed]:
    """Each answer is a key, a question and an outcome. The first verdict for a key stands. Failures are handed back."""
    verdicts, failures = [], {}
    for key, question, outcome in sorted(answers, key=lambda answer: answer[0]):  # so that no two writers cross
        if isinstance(checked := _checked(judge, question, outcome), Failed):
            failures[key] = checked
        else:
            said = {"scores": checked.scores, "doubt": checked.doubt, "reply": checked.reply.replace("\0", "")}
            verdicts.append(Verdict(key=key, judge=judge, question=question, seconds=seconds, **said))
    Verdict.objects.bulk_create(verdicts, ignore_conflicts=True)
    return failures


def _checked(judge: Judge, question: str, outcome: Outcome) -> Outcome:
    if isinstance(outcome, Failed):
        return outcome
    scale = judge.protocol.scale
    if set(outcome.scores) != set(judge.protocol.question(question).keys):
        return Failed("The judge answered for other dimensions than it was asked.")
    for name, value in outcome.scores.items():
        if not scale.low <= value <= scale.high:
            return Failed(f"The judge gave {name} {value:g}, outside the scale of {scale}.")
    return outcome
