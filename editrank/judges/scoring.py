"""The steps of judging that need no database, shared by the queue and by direct judging.

1. `requests_for_case` decides which questions are asked about a case's output.
2. `request_key` names each request by its content, so that equal requests are judged once.
3. `judge_batch` calls a judge and checks what it answers.
4. `should_retry` says whether a failed request gets another attempt.
5. `scores_from` turns the answers into the scores of the case.

`judge_in_batches` repeats steps 3 and 4 within one process. The queue spreads the same steps over its workers.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from editrank.hashing import digest
from editrank.judges.base import Failed, JudgeUnavailableError, Outcome, Request
from editrank.judges.metrics import measure
from editrank.judges.prompts.rubric import RICH_CASE_WORDS
from editrank.media.inputs import Medium
from editrank.protocols.base import NO_DETAILS, TARGET, CaseDetails, Protocol, Question, Scale
from editrank.protocols.parts import Part, combine, parts_of

logger = logging.getLogger(__name__)

#: How often one piece of work is tried before it is shown as failed.
MAX_ATTEMPTS = 3

#: What a caller keeps of a good answer, such as the outcome itself or its stored verdict.
Answer = TypeVar("Answer")


def requests_for_case(
    protocol: Protocol,
    instruction: str,
    extras: Mapping[str, object],
    source: Medium,
    outputs: Iterable[Medium],
    details: CaseDetails[Medium] = NO_DETAILS,
) -> list[Request]:
    """Make one request for each part of each of the protocol's questions that applies to this case.

    `extras` holds the case's optional fields, and `outputs` holds one output for each of the case's slots.
    """
    outputs = tuple(outputs)

    requests = []
    for part in parts_of(protocol, extras, details):
        request = Request.of(protocol, part.question.key, instruction, extras, source, outputs)
        if details.turns:
            request = _about_one_turn(request, details.turns, part.turn)
        if part.item and part.question.checklist:  # The judge is not told the right answer.
            request = replace(request, context={**request.context, part.question.checklist.key: part.item.question})
        requests.append(replace(request, pictures=_pictures_for(part, details), part=part))
    return requests


def _about_one_turn(request: Request, turns: Sequence[str], turn: int) -> Request:
    """Narrow a request about a whole case to one turn, whose output is judged against the one before."""
    source = request.outputs[turn - 1] if turn else request.source
    request = replace(request, source=source, outputs=(request.outputs[turn],))
    if not request.question.sees_task:
        return request
    return replace(request, instruction=turns[turn], earlier=tuple(turns[:turn]))


def _pictures_for(part: Part, details: CaseDetails[Medium]) -> tuple[tuple[str, Medium], ...]:
    roles = set(part.question.shown_roles)
    if part.turn < len(details.turns) - 1:
        roles.discard(TARGET)
    return tuple((role, medium) for role, medium in details.pictures if role in roles)


def request_key(fingerprint: str, request: Request) -> str:
    """Hash a request together with the fingerprint of the judge that answers it.

    Only what the question sees is hashed. A case's id, category and version play no part, and neither do the name and
    owner of an output's file.
    """
    source_hash = request.source.sha256 if request.question.sees_task else ""
    case_content: list[object] = [request.instruction, source_hash, request.context]
    if request.pictures or request.earlier or request.question.checklist:
        picture_hashes = [[role, medium.sha256] for role, medium in request.pictures]
        case_content += [picture_hashes, request.earlier, RICH_CASE_WORDS]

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
    for_judge = [request for request in requests if not request.question.metric]
    try:
        # The metrics come first, so that a failure among them wastes no answer that was paid for.
        measured = [measure(request) if request.question.metric else None for request in requests]
        answers = list(call_judge(for_judge)) if for_judge else []
    except passing:
        raise
    except Exception as error:
        logger.exception("The judge failed on a batch.")
        # The reason can go on a public page, and the error's own text may hold the server's paths.
        return [Failed(f"The judge failed with {type(error).__name__}.")] * len(requests)

    if len(answers) != len(for_judge):
        return [Failed("The judge did not give one answer for each request.")] * len(requests)

    outcomes = [outcome or answers.pop(0) for outcome in measured]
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


def scores_from(answered: Sequence[tuple[Request, Mapping[str, float]]]) -> dict[str, float]:
    """Combine the answers to all requests about one output into its scores, by the dimensions that are shown."""
    if not answered:
        return {}

    scale = answered[0][0].protocol.scale
    return combine(scale, [(request.part or Part(request.question), scores) for request, scores in answered])


def case_scores(protocol: Protocol, answers: Mapping[str, Mapping[str, float]]) -> dict[str, float]:
    """Do what `scores_from` does, for a case with one turn and no checklist.

    `answers` maps the key of each question that was asked to the scores that the judge gave for it.
    """
    scores: dict[str, float] = {}
    for question in protocol.questions:
        if question.key in answers:
            scores |= question.report(answers[question.key])
    return scores


def check_same_model(judge_name: str, first_model: str, model_names: Iterable[str]) -> None:
    """Refuse a hosted judge that has answered as another model than at first. The two must never be added up."""
    other_models = set(model_names) - {first_model}
    if other_models:
        raise JudgeUnavailableError(
            f"{judge_name} was served by {first_model}, and is now served by {min(other_models)}. Ask for the first by "
            "its exact name, or set the endpoint's REVISION to judge anew under another fingerprint."
        )
