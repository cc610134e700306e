"""The loaded endpoint judge: it sends a batch of requests at once, and turns each reply into an outcome."""

import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from editrank.judges.base import Bill, Failed, JudgeUnavailableError, Outcome, Request
from editrank.judges.endpoint.logprobs import Token, expected_scores
from editrank.judges.endpoint.messages import check_request, form_messages, messages_for, response_format, schema_format
from editrank.judges.endpoint.method import Method
from editrank.judges.endpoint.server import (
    REFUSED,
    NoAnswerError,
    RejectedError,
    Server,
    setup_error,
    unsupported_readout,
)
from editrank.judges.endpoint.settings import EndpointSettings
from editrank.judges.forms import Answers, Form
from editrank.judges.prompts.replies import json_object, without_thinking
from editrank.judges.prompts.rubric import explanation_prompt
from editrank.judges.prompts.script import ChatFormat
from editrank.protocols import DEFAULT_PROTOCOL, get_protocol
from editrank.protocols.base import Protocol

logger = logging.getLogger(__name__)

#: How many of the likeliest tokens are asked for at each place. OpenAI and vLLM allow no more.
TOP_LOGPROBS = 20
#: Enough for seven instructions, or for two captions and a recaption.
FORM_TOKENS = 1000


class EndpointJudge:
    """A backend that asks a server. It also implements `Explains`, `FillsForms`, `Metered` and `Remote`."""

    def __init__(self, spec: EndpointSettings) -> None:
        self._spec = spec
        self._server = Server(spec)
        #: By protocol, the function that writes a request's text.
        self._writers: dict[str, Callable[[Request], str]] = {}
        self.batch_size = 2 * spec.concurrency
        self.address_digest = self._server.address.digest
        self.address_accepted = spec.accept_address
        self.settings_prefix = spec.prefix

    @property
    def served_by(self) -> set[str]:
        return self._server.served_by

    @property
    def pause_notice(self) -> str:
        return self._server.retrier.pause_notice

    def judge(self, requests: Sequence[Request]) -> list[Outcome]:
        self._start_batch(requests[0].protocol)
        with ThreadPoolExecutor(self._spec.concurrency) as pool:
            results = list(pool.map(self._score_or_error, requests))
        results = self._with_setup_faults(requests, results)

        # Answers that are paid for are kept. A fault that lasts shows again in the next batch.
        faults = [result for result in results if isinstance(result, JudgeUnavailableError)]
        if len(faults) == len(results):
            raise faults[0]
        return [_as_outcome(result) for result in results]

    def explain(self, request: Request, scores: Mapping[str, float]) -> str:
        self._start_batch(request.protocol)
        if self._spec.method(request.protocol).gives_reasons:
            text = self._prompt_text(request)
        else:
            text = explanation_prompt(request, scores)

        try:
            choice = self._ask(request, text, {})
        except NoAnswerError:
            return ""
        return without_thinking(choice.message.content)

    def fill(self, forms: Sequence[Form]) -> list[Answers | Failed]:
        method = self._spec.method(get_protocol(DEFAULT_PROTOCOL))
        parameters = {"temperature": 0, "max_tokens": self._spec.max_tokens or FORM_TOKENS}
        method = replace(method, format=ChatFormat(parameters), published_as="")

        self._server.start_batch(method.model)
        with ThreadPoolExecutor(self._spec.concurrency) as pool:
            results = list(pool.map(partial(self._fill_or_error, method), forms))

        faults = [result for result in results if isinstance(result, JudgeUnavailableError)]
        if len(faults) == len(results):
            raise faults[0]
        return [Failed(str(result)) if isinstance(result, Exception) else result for result in results]

    def _fill_or_error(self, method: Method, form: Form) -> Answers | Exception:
        options = {}
        if method.readout == "structured":
            options = {"response_format": schema_format("answers", form.json_schema())}

        try:
            choice = self._complete(method, form_messages(form, self._spec.sizing), options)
        except (NoAnswerError, JudgeUnavailableError) as error:
            return error
        return json_object(without_thinking(choice.message.content)) or NoAnswerError("The reply is no JSON object.")

    def check(self, protocol: Protocol) -> Outcome:
        """Send one small, harmless request. Raises JudgeUnavailableError unless the server replies to it."""
        self._start_batch(protocol)
        with_most_pictures = max(protocol.questions, key=lambda question: (question.of_pair, question.sees_task))
        try:
            return self._score(check_request(protocol, with_most_pictures))
        except RejectedError as error:
            raise setup_error(error.status, error.words, self._spec.prefix) from None
        except NoAnswerError as error:
            raise JudgeUnavailableError(str(error)) from None

    def check_cap(self, spent: Bill) -> None:
        spec = self._spec
        caps = {
            "DOLLARS": (spec.cap_dollars, spent.dollars),
            "TOKENS": (spec.cap_tokens, spent.tokens_in + spent.tokens_out),
        }
        for unit, (cap, used) in caps.items():
            if cap is not None and used >= cap:
                raise JudgeUnavailableError(f"The spending cap is reached. Raise {spec.prefix}CAP_{unit} to go on.")

    def take_bill(self) -> Bill:
        return self._server.take_bill()

    def _start_batch(self, protocol: Protocol) -> None:
        method = self._spec.method(protocol)
        if protocol.key not in self._writers:
            self._writers[protocol.key] = method.writer()
            if method.script and self._spec.max_blocks:
                logger.warning("%sMAX_BLOCKS has no effect: the authors' script sizes the pictures.", self._spec.prefix)
        self._server.start_batch(method.model)

    def _prompt_text(self, request: Request) -> str:
        write = self._writers[request.protocol.key]
        return write(request)

    def _with_setup_faults(
        self, requests: Sequence[Request], results: Sequence[Outcome | Exception]
    ) -> list[Outcome | Exception]:
        """Find the rejections that are the set-up's fault and not their case's, and replace them by that fault.

        A status alone cannot tell them apart: a 403 is a wrong key on one host, and a flagged picture on another.
        So a harmless request is sent for each question that had a rejection.
        """
        harmless_results: dict[str, Outcome | Exception] = {}
        decided = []
        for request, result in zip(requests, results, strict=True):
            if isinstance(result, RejectedError):
                question = request.question.key
                if question not in harmless_results:
                    harmless_results[question] = self._score_or_error(check_request(request.protocol, request.question))

                harmless = harmless_results[question]
                if isinstance(harmless, RejectedError):
                    result = setup_error(harmless.status, harmless.words, self._spec.prefix)
                elif isinstance(harmless, JudgeUnavailableError):
                    result = harmless
                else:
                    logger.warning("The server rejects the output %.12s: %s", request.outputs[0].sha256, result.words)
            decided.append(result)
        return decided

    def _score_or_error(self, request: Request) -> Outcome | Exception:
        """Return an error instead of raising it, so that one request cannot spoil the rest of its batch."""
        try:
            return self._score(request)
        except (NoAnswerError, JudgeUnavailableError) as error:
            return error

    def _score(self, request: Request) -> Outcome:
        method = self._spec.method(request.protocol)
        options: dict[str, Any] = {}
        if method.readout == "structured":
            options = {"response_format": response_format(request)}
        elif method.readout == "mean":
            options = {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        choice = self._ask(request, self._prompt_text(request), options)

        outcome = method.read(without_thinking(choice.message.content), request.question)
        if method.readout != "mean" or isinstance(outcome, Failed):
            return outcome
        return expected_scores(self._tokens_of(choice), outcome.scores, request.protocol.scale)

    def _tokens_of(self, choice: Any) -> list[Token]:
        """Return the reply's tokens with their log-probabilities."""
        logprobs = choice.logprobs.content if choice.logprobs else None
        if not logprobs or not all(entry.top_logprobs for entry in logprobs):
            raise unsupported_readout("gives no log-probabilities", self._spec.prefix)

        tokens = []
        for entry in logprobs:
            likeliest = [(candidate.token, candidate.logprob) for candidate in entry.top_logprobs]
            tokens.append(Token(entry.token, likeliest))
        return tokens

    def _ask(self, request: Request, text: str, options: Mapping[str, Any]) -> Any:
        """Send one request, and return the reply's one choice. Raises NoAnswerError unless that has usable text."""
        method = self._spec.method(request.protocol)
        messages = messages_for(request, text, method.format, in_full=method.in_full)
        return self._complete(method, messages, options)

    def _complete(self, method: Method, messages: list[dict[str, Any]], options: Mapping[str, Any]) -> Any:
        choice = self._server.complete(method, messages, options)

        # Gemini adds the cause, as in "content_filter: PROHIBITED_CONTENT".
        if str(choice.finish_reason).startswith("content_filter") or getattr(choice.message, "refusal", None):
            raise NoAnswerError(REFUSED)

        # The authors' scripts read even a reply that was cut off, and their judges do not think aloud.
        if choice.finish_reason == "length" and not method.published_as:
            raise NoAnswerError(f"The judge's reply was cut off. {self._spec.prefix}MAX_TOKENS sets its limit.")

        content = getattr(choice.message, "content", None)
        if not content or not isinstance(content, str):
            raise NoAnswerError("The judge's reply was empty.")
        return choice


def _as_outcome(result: Outcome | Exception) -> Outcome:
    if isinstance(result, NoAnswerError):
        return Failed(str(result), final=result.final)
    if isinstance(result, Exception):
        return Failed("The judge's server was not available.")
    return result
