"""The judging loop, and its steps.

1. `requests_for_case` decides which questions are asked about a case's output.
2. `request_key` names each request by its content, so that equal requests are judged once.
3. `judge_batch` calls a judge and checks what it answers.
4. `store_outcomes` puts the good answers into a verdict store.
5. `should_retry` says whether a failed request gets another attempt.
6. `scores_from` turns the answers into the scores of the case.

A `Workload` takes these steps within one process. A site's queue spreads the same steps over its workers.
"""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain

from editrank.errors import NotInstalledError
from editrank.hashing import digest
from editrank.judges.base import Failed, JudgeUnavailableError, Outcome, Request, Scored, Unreadable
from editrank.judges.metrics import measure
from editrank.judges.prompts.rubric import RICH_CASE_WORDS
from editrank.judges.verdicts import Answer, VerdictStore
from editrank.media.inputs import Medium
from editrank.protocols.base import NO_DETAILS, TARGET, CaseDetails, Protocol, Question, Scale
from editrank.protocols.parts import Part, combine, parts_of

logger = logging.getLogger(__name__)

#: How often one piece of work is tried before it is shown as failed.
MAX_ATTEMPTS = 3

#: Gives an outcome for each request of a batch, in order.
CallJudge = Callable[[Sequence[Request]], Sequence[Outcome]]
#: Is told how much of the work is settled, and how much there is in all.
CountProgress = Callable[[int, int], None]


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
    call_judge: CallJudge,
    requests: Sequence[Request],
    passing: tuple[type[Exception], ...] = (JudgeUnavailableError, NotInstalledError),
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

    judge_answers = iter(answers)
    outcomes = []
    for request, metric_result in zip(requests, measured, strict=True):
        outcome = next(judge_answers) if metric_result is None else metric_result
        outcomes.append(_checked(request.question, request.protocol.scale, outcome))
    return outcomes


def _checked(question: Question, scale: Scale, outcome: Outcome) -> Outcome:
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


def store_outcomes(
    store: VerdictStore, protocol: Protocol, outcomes: Iterable[tuple[str, str, Outcome]], seconds: float
) -> dict[str, Failed]:
    """Store the good answers, and return the failures by key. A failure is never stored.

    Each of `outcomes` is a request's key, its question's key and its outcome. `seconds` is the time that each took.
    """
    answers = []
    failures = {}
    for key, question, unchecked in outcomes:
        # A verdict can never be corrected, so this does not rely on the caller having checked it.
        outcome = _checked(protocol.question(question), protocol.scale, unchecked)
        if isinstance(outcome, Failed):
            failures[key] = outcome
        else:
            answers.append(Answer(key, question, outcome))

    if answers:
        store.add(answers, seconds)
    return failures


def should_retry(failure: Failed, attempts: int) -> bool:
    """Say whether a request is tried again, after `attempts` attempts of which the last ended in `failure`."""
    return not failure.final and attempts < MAX_ATTEMPTS


def scores_from(answered: Sequence[tuple[Request, Mapping[str, float]]]) -> dict[str, float]:
    """Combine the answers to all requests about one output into its scores, by the dimensions that are shown."""
    if not answered:
        return {}

    scale = answered[0][0].protocol.scale
    return combine(scale, [(request.part or Part(request.question), scores) for request, scores in answered])


@contextmanager
def delaying_ctrl_c() -> Iterator[None]:
    """Let the block end before Ctrl-C takes effect, so that paid answers get stored. A second one does not wait."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield  # Ctrl-C does not arrive here, or the caller's program handles it.
        return

    was_pressed = False

    def note_press(*_: object) -> None:
        nonlocal was_pressed
        was_pressed = True
        signal.signal(signal.SIGINT, signal.default_int_handler)
        logger.warning("Stopping once this batch is saved.")

    signal.signal(signal.SIGINT, note_press)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if was_pressed:
        raise KeyboardInterrupt


class Workload:
    """The requests about some outputs, and the outcomes that they have so far. It starts with the stored verdicts.

    `asked` holds the requests about each output. A store may also have the scores of a whole output under one key.
    That is how a served judge answers, and how an earlier release kept its scores in a folder of outputs.
    """

    def __init__(self, fingerprint: str, asked: Iterable[Sequence[Request]], store: VerdictStore) -> None:
        self._store = store
        self._keyed_requests = [[(request_key(fingerprint, one), one) for one in requests] for requests in asked]
        self._output_keys = [digest([key for key, _ in keyed]) for keyed in self._keyed_requests]
        #: The distinct requests, by key.
        self.requests = dict(chain.from_iterable(self._keyed_requests))
        self._outcomes: dict[str, Outcome] = dict(store.find([*self.requests, *self._output_keys]))

    def waiting_outputs(self) -> dict[int, dict[str, Request]]:
        """Return the requests that have no outcome yet, by the index of their output and then by key."""
        waiting = {}
        for index, keyed in enumerate(self._keyed_requests):
            unanswered = {key: request for key, request in keyed if key not in self._outcomes}
            if unanswered and self._output_keys[index] not in self._outcomes:
                waiting[index] = unanswered
        return waiting

    def waiting(self) -> dict[str, Request]:
        """Return the requests that the judge has yet to answer, by key."""
        waiting: dict[str, Request] = {}
        for requests in self.waiting_outputs().values():
            waiting |= requests
        return waiting

    def judge(self, call_judge: CallJudge, batch_size: int, progress: CountProgress | None = None) -> None:
        """Judge the waiting requests, and store each batch's verdicts as they come. `call_judge` wraps `judge_batch`.

        A request that failed is tried again alone, so that one bad output cannot fail the others in its batch.
        """
        waiting = self.waiting()
        keys = sorted(waiting, key=lambda key: _batching_order(waiting[key], key))
        settled = len(self.requests) - len(waiting)

        for start in range(0, len(keys), batch_size):
            batch = keys[start : start + batch_size]
            self._judge_and_store(call_judge, batch)

            for key in batch:
                attempts = 1
                while isinstance(outcome := self._outcomes[key], Failed) and should_retry(outcome, attempts):
                    self._judge_and_store(call_judge, [key])
                    attempts += 1

            settled += len(batch)
            if progress:
                progress(settled, len(self.requests))

    @delaying_ctrl_c()
    def _judge_and_store(self, call_judge: CallJudge, keys: Sequence[str]) -> None:
        requests = [self.requests[key] for key in keys]
        started = time.perf_counter()
        outcomes = call_judge(requests)
        seconds_each = (time.perf_counter() - started) / len(keys)

        questions = [request.question.key for request in requests]
        answers = zip(keys, questions, outcomes, strict=True)
        self._outcomes |= store_outcomes(self._store, requests[0].protocol, answers, seconds_each)
        # The verdicts are read back, because another process may have stored its own first.
        self._outcomes |= self._store.find(keys)

    def settle(self, index: int, outcome: Outcome) -> None:
        """Take the outcome of a whole output, from a judge that has asked and added up its questions itself."""
        key = self._output_keys[index]
        self._outcomes[key] = outcome
        if isinstance(outcome, Scored):
            self._store.add([Answer(key, "", outcome)], seconds=0)

    def outcomes(self) -> list[Outcome]:
        """Return each output's scores, once nothing is waiting. An output has none if any of its requests failed."""
        return [
            self._outcomes.get(output_key) or self._combined(keyed)
            for output_key, keyed in zip(self._output_keys, self._keyed_requests, strict=True)
        ]

    def _combined(self, keyed: Sequence[tuple[str, Request]]) -> Outcome:
        answered = []
        failure = None
        score_std: dict[str, float] = {}
        for key, request in keyed:
            outcome = self._outcomes[key]
            if isinstance(outcome, Unreadable):  # That is the cause of any other failure.
                return outcome
            if isinstance(outcome, Failed):
                failure = outcome  # Of several, a board also shows the last.
            else:
                answered.append((request, outcome.scores))
                score_std |= outcome.score_std
        if failure:
            return failure

        # A mean over turns, or over a checklist, has no standard deviation of the judge's own.
        for _, request in keyed:
            if request.part and (request.part.number or request.part.item):
                score_std = {key: value for key, value in score_std.items() if key not in request.question.keys}

        return Scored(scores_from(answered), score_std=score_std)


def _batching_order(request: Request, key: str) -> list[str]:
    """Keep the requests about one source together, so that a backend can reuse its work on that source."""
    output_hashes = [output.sha256 for output in request.outputs]
    return [request.source.sha256, *output_hashes, key]
