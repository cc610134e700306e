"""The steps of judging that need no database, shared by the queue and by direct judging.

1. `requests_for_case` decides which questions are asked about a case's output.
2. `request_key` names each request by its content, so that equal requests are judged once.
3. `judge_batch` calls a judge and checks what it answers.
4. `should_retry` says whether a failed request gets another attempt.
5. `case_scores` turns the answers into the scores of the case.

`judge_in_batches` repeats steps 3 and 4 within one process. The queue spreads the same steps over its workers.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from benchmarks.hashing import digest
from benchmarks.protocols.base import Protocol, Question, Scale
from judging.backends.base import Failed, JudgeUnavailableError, Medium, Outcome, Request

logger = logging.getLogger(__name__)

#: How often one piece of work is tried before it is shown as failed.
MAX_ATTEMPTS = 3

#: What a caller keeps of a good answer, such as the outcome itself or its stored verdict.
Answer = TypeVar("Answer")


def requests_for_case(
    protocol: Protocol, instruction: str, extras: Mapping[str, object], source: Medium, outputs: Iterable[Medium]
) -> list[Request]:
    """Make one request for each of the protocol's questions that applies to this case.

    `extras` holds the case's optional fields, and `outputs` holds one output for each of the case's slots.
    """
    outputs = tuple(outputs)
    questions = protocol.questions_for(extras)
    return [Request.of(protocol, question.key, instruction, extras, source, outputs) for question in questions]


def request_key(fingerprint: str, request: Request) -> str:
    """Hash a request together with the fingerprint of the judge that answers it.

    Only what the question sees is hashed. A case's id, category and version play no part, and neither do the name and
    owner of an output's file.
    """
    source_hash = request.source.sha256 if request.question.sees_task else ""
    case_content = [request.instruction, source_hash, request.context]
    output_hashes = [output.sha256 for output in request.outputs]
    return digest([fingerprint, request.question.key, case_content, output_hashes])


def judge_batch(
    call_judge: Callable[[Sequence[Request]], Sequence[Outcome]],
    requests: Sequence[Request],
    passing: tuple[type[Exception], ...] = (JudgeUnavailableError,),
) -> list[Outcome]:
    """Judge one batch, and return a checked outcome for each request, in order.

    `call_judge` is a backend's `judge` method, or a wrapper around it. An error of a class in `passing` is raised to
    the caller. Any other error becomes a failure of every request in the batch.
    """
    try:
        outcomes = call_judge(requests)
    except passing:
        raise
    except Exception as error:
        logger.exception("The judge failed on a batch.")
        # The reason can go on a public page, and the error's own text may hold the server's paths.
        return [Failed(f"The judge failed with {type(error).__name__}.")] * len(requests)

    if len(outcomes) != len(requests):
        return [Failed("The judge did not give one answer for each request.")] * len(requests)

    return [
        check_outcome(request.question, request.protocol.scale, outcome)
        for request, outcome in zip(requests, outcomes, strict=True)
    ]


def check_outcome(question: Question, scale: Scale, outcome: Outcome) -> Outcome:
    """Return the outcome, or a failure if it scores the wrong dimensions or has a score outside the scale."""
    if isinstance(outcome, Failed):
        return outcome

    if set(outcome.scores) != set(question.keys):
        return Failed(
            f"The judge answered for other dimensions than it was asked, which are {', '.join(question.keys)}."
        )

    for dimension, score in outcome.scores.items():
        if not scale.low <= score <= scale.high:  # also true of NaN
            return Failed(f"The judge gave {dimension} {score:g}, outside the scale of {scale}.")
    return outcome


def should_retry(failure: Failed, attempts: int) -> bool:
    """Say whether a request is tried again, after `attempts` attempts of which the last ended in `failure`."""
    return not failure.final and attempts < MAX_ATTEMPTS


def judge_in_batches(
    requests: Mapping[str, Request],
    batch_size: int,
    judge_one_batch: Callable[[Mapping[str, Request]], Mapping[str, Answer | Failed]],
) -> Iterator[dict[str, Answer | Failed]]:
    """Judge all requests, and yield the final results of each batch, under the keys of the requests.

    A request that failed is tried again alone, so that one bad output cannot fail the others in its batch.
    """
    keys = sorted(requests, key=lambda key: _batching_order(requests[key], key))

    for start in range(0, len(keys), batch_size):
        batch = {key: requests[key] for key in keys[start : start + batch_size]}
        results = dict(judge_one_batch(batch))

        for key, request in batch.items():
            result = results[key]
            attempts = 1
            while isinstance(result, Failed) and should_retry(result, attempts):
                result = judge_one_batch({key: request})[key]
                attempts += 1
            results[key] = result

        yield results


def _batching_order(request: Request, key: str) -> list[str]:
    """Keep the requests about one source together, so that a backend can reuse its work on that source."""
    output_hashes = [output.sha256 for output in request.outputs]
    return [request.source.sha256, *output_hashes, key]


def case_scores(protocol: Protocol, answers: Mapping[str, Mapping[str, float]]) -> dict[str, float]:
    """Combine a judge's answers about one output into its scores, by the dimensions that are shown.

    `answers` maps the key of each question that was asked to the scores that the judge gave for it.
    """
    scores: dict[str, float] = {}
    for question in protocol.questions:
        if question.key in answers:
            scores |= question.report(answers[question.key])
    return scores
