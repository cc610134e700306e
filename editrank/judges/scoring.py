"""The steps of judging.

1. `requests_for_case` decides which questions are asked about a case's output.
2. `request_key` names each request by its content, so that equal requests are judged once.
3. `judge_batch` calls a judge and checks what it answers.
4. `store_outcomes` puts the good answers into a verdict store.
5. `should_retry` says whether a failed request gets another attempt.
6. `scores_from` turns the answers into the scores of the case.

A `Workload` takes these steps within one process. A site's queue spreads the same steps over its workers.
Both make their calls with `feeding.keep_fed`.
"""

import logging
import math
import threading
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from editrank.errors import NotInstalledError
from editrank.hashing import digest
from editrank.judges.base import Backend, Failed, JudgeUnavailableError, Outcome, Remote, Request, Scored, Unreadable
from editrank.judges.feeding import Call, answering_models, keep_fed, requests_per_call
from editrank.judges.metrics import measure
from editrank.judges.prompts.rubric import RICH_CASE_WORDS
from editrank.judges.reasons import reasons_from
from editrank.judges.threads import Threads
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
#: The requests of one call, by key.
_Batch = dict[str, Request]

#: A hosted judge is called from many threads. Metrics take turns, since each needs much memory or loads a model.
_metrics_lock = threading.Lock()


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
        measured = [_measure_in_turn(request) if request.question.metric else None for request in requests]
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


def _measure_in_turn(request: Request) -> Scored:
    with _metrics_lock:
        return measure(request)


def count_calls(requests: Iterable[Request]) -> int:
    """Count the requests that reach the judge. The others are metrics."""
    return sum(1 for request in requests if not request.question.metric)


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


class Meter:
    """What a `Workload` does around its calls to a hosted judge, on the caller's own thread. This one does nothing."""

    def before_calls(self) -> None:
        """Raise JudgeUnavailableError if no further call may be made."""

    def after_calls(self, served_by: Collection[str]) -> None:
        """Record what the calls have cost. Raise JudgeUnavailableError if their answers must not be stored."""


class Workload:
    """The requests about some outputs, and the outcomes that they have so far. It starts with the stored verdicts.

    `asked` holds the requests about each output. A store may also have the scores of a whole output under one key.
    That is how a served judge answers, and how an earlier release kept its scores in a folder of outputs.
    """

    def __init__(self, fingerprint: str, asked: Iterable[Sequence[Request]], store: VerdictStore) -> None:
        self._fingerprint = fingerprint
        self._store = store
        self._outputs: list[_Output] = []
        self._outcomes: dict[str, Outcome] = {}
        #: A request is dropped once it has its outcome, and its pictures with it.
        self._unsettled: dict[str, Request] = {}
        #: The keys of the distinct requests.
        self.keys: set[str] = set()
        #: Whether any request has failed for good.
        self.has_failure = False
        #: How many requests have gone to the judge, with their retries and any checks for drift.
        self.calls_made = 0
        self._add(asked)

    def _add(self, asked: Iterable[Sequence[Request]]) -> list[str]:
        """Take on more outputs, and return the keys of the requests that this adds to the waiting ones."""
        outputs = []
        requests: dict[str, Request] = {}
        for about_output in asked:
            keyed = [(request_key(self._fingerprint, request), request) for request in about_output]
            outputs.append(_Output.of(keyed))
            requests.update(keyed)

        self._outputs += outputs
        self._outcomes |= self._store.find([*requests, *(output.key for output in outputs)])
        self.keys.update(requests)

        missing = [key for output in outputs for key in self._missing_keys(output) if key not in self._unsettled]
        added = {key: requests[key] for key in missing}
        self._unsettled |= added
        return list(added)

    def _missing_keys(self, output: "_Output") -> list[str]:
        if output.key in self._outcomes:
            return []
        return [key for key, _ in output.parts if key not in self._outcomes]

    def waiting_outputs(self) -> list[int]:
        """Return the indices of the outputs that lack an outcome. Of equal outputs, that is only the first."""
        first_with_key: dict[str, int] = {}
        for index, output in enumerate(self._outputs):
            if self._missing_keys(output):
                first_with_key.setdefault(output.key, index)
        return list(first_with_key.values())

    def waiting(self) -> dict[str, Request]:
        """Return the requests that the judge has yet to answer, by key."""
        return dict(self._unsettled)

    def judge(
        self,
        backend: Backend,
        call_judge: CallJudge,
        progress: CountProgress | None = None,
        *,
        more: Iterable[Sequence[Request]] = (),
        meter: Meter | None = None,
        threads: Threads | None = None,
        limit: float = math.inf,
    ) -> None:
        """Judge the waiting requests, and store the verdicts as they come. `call_judge` wraps `judge_batch`.

        A request that failed is tried again alone, so that one bad output cannot fail the others in its batch.
        `more` holds the requests about further outputs, and is read only as fast as they can be judged.
        Once `limit` requests have been started, the others are left waiting.
        """
        meter = meter or Meter()
        further_outputs = iter(more)
        untried = deque(sorted(self._unsettled, key=lambda key: _batching_order(self._unsettled[key], key)))
        to_retry: deque[str] = deque()
        attempts: Counter[str] = Counter()

        def take(room: int) -> list[_Batch]:
            if not to_retry and len(attempts) >= limit:
                return []

            while not to_retry and not untried and (requests := next(further_outputs, None)) is not None:
                untried.extend(self._add([requests]))

            if to_retry:
                keys = [to_retry.popleft()]
            else:
                keys = [untried.popleft() for _ in range(min(len(untried), requests_per_call(backend)))]

            batch = {key: self._unsettled[key] for key in keys}
            if calls := count_calls(batch.values()):
                meter.before_calls()
                self.calls_made += calls
            attempts.update(keys)
            return [batch] if batch else []

        def hand_over(calls: list[Call[_Batch, Sequence[Outcome]]]) -> None:
            meter.after_calls(answering_models(calls))
            for key, failure in self._store_answers(backend, calls).items():
                if should_retry(failure, attempts[key]):
                    to_retry.append(key)
                else:
                    self._settle_request(key, failure)
                    self.has_failure = True

            if progress:
                progress(len(self.keys) - len(self._unsettled), len(self.keys))

        keep_fed(backend, take, lambda batch: call_judge(list(batch.values())), hand_over, threads=threads)

    def _store_answers(self, backend: Backend, calls: list[Call[_Batch, Sequence[Outcome]]]) -> dict[str, Failed]:
        """Store the good answers of some calls, and return the failures by key."""
        answers = []
        seconds = 0.0
        for call in calls:
            if call.result is not None:
                seconds += call.seconds
                for (key, request), outcome in zip(call.work.items(), call.result, strict=True):
                    answers.append((key, request.question.key, outcome))
        if not answers:
            return {}

        self._store.record_host(answering_models(calls), backend if isinstance(backend, Remote) else None)
        keys = [key for key, _, _ in answers]
        failures = store_outcomes(self._store, self._unsettled[keys[0]].protocol, answers, seconds / len(answers))

        # The verdicts are read back, because another process may have stored its own first.
        for key, verdict in self._store.find(keys).items():
            self._settle_request(key, verdict)
            failures.pop(key, None)
        return failures

    def _settle_request(self, key: str, outcome: Outcome) -> None:
        self._outcomes[key] = outcome
        del self._unsettled[key]

    def settle(self, index: int, outcome: Outcome) -> None:
        """Take the outcome of a whole output, from a judge that has asked and added up its questions itself."""
        key = self._outputs[index].key
        self._outcomes[key] = outcome
        if isinstance(outcome, Scored):
            self._store.add([Answer(key, "", outcome)], seconds=0)

    def outcomes(self) -> list[Outcome]:
        """Return each output's scores, once nothing is waiting. An output has none if any of its requests failed."""
        return [self._outcomes.get(output.key) or self._combined(output) for output in self._outputs]

    def _combined(self, output: "_Output") -> Outcome:
        answered = []
        replies = []
        failure = None
        score_std: dict[str, float] = {}
        for key, part in output.parts:
            outcome = self._outcomes[key]
            if isinstance(outcome, Unreadable):  # That is the cause of any other failure.
                return outcome
            if isinstance(outcome, Failed):
                failure = outcome  # Of several, a board also shows the last.
            else:
                answered.append((part, outcome.scores))
                replies.append((part, outcome.reply))
                score_std |= outcome.score_std
        if failure:
            return failure

        # A mean over turns, or over a checklist, has no standard deviation of the judge's own.
        for _, part in output.parts:
            if part.number or part.item:
                score_std = {key: value for key, value in score_std.items() if key not in part.question.keys}

        scores = combine(output.scale, answered) if output.scale else {}
        return Scored(scores, score_std=score_std, reasons=reasons_from(replies))


@dataclass(frozen=True)
class _Output:
    """What is needed to add up the answers about one output. It holds no picture."""

    key: str
    #: Each request's key, and which of the case's calls it is.
    parts: list[tuple[str, Part]]
    #: It is None if nothing is asked about the output.
    scale: Scale | None

    @classmethod
    def of(cls, keyed: Sequence[tuple[str, Request]]) -> "_Output":
        parts = [(key, request.part or Part(request.question)) for key, request in keyed]
        scale = keyed[0][1].protocol.scale if keyed else None
        return cls(digest([key for key, _ in keyed]), parts, scale)


def _batching_order(request: Request, key: str) -> list[str]:
    """Keep the requests about one source together, so that a backend can reuse its work on that source."""
    output_hashes = [output.sha256 for output in request.outputs]
    return [request.source.sha256, *output_hashes, key]
