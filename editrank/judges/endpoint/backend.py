"""The loaded endpoint judge: it sends a batch of requests at once, and turns each reply into an outcome."""

import base64
import io
import logging
import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

from PIL import Image

from editrank.judges.base import Bill, Failed, JudgeUnavailableError, Outcome, Request, Scored
from editrank.judges.endpoint.server import (
    REFUSED,
    NoAnswerError,
    RejectedError,
    Server,
    setup_error,
    unsupported_readout,
)
from editrank.judges.endpoint.settings import EndpointSettings, Method
from editrank.judges.forms import Answers, Form
from editrank.judges.prompts.replies import answer_start, json_object, without_thinking
from editrank.judges.prompts.rubric import explanation_prompt
from editrank.judges.prompts.script import ChatFormat
from editrank.judges.prompts.visuals import Original, Sizing, Stills, resized, visual_inputs_of
from editrank.media.facts import Kind
from editrank.media.inputs import Medium
from editrank.protocols import DEFAULT_PROTOCOL, get_protocol
from editrank.protocols.base import Protocol, Question, Scale

logger = logging.getLogger(__name__)

#: How many of the likeliest tokens are asked for at each place. OpenAI and vLLM allow no more.
TOP_LOGPROBS = 20
#: Enough for seven instructions, or for two captions and a recaption.
FORM_TOKENS = 1000
#: PNG is compressed lightly, which is quick. JPEG keeps Pillow's defaults, as the authors' scripts do.
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {"PNG": {"compress_level": 1}, "JPEG": {}}


@dataclass(frozen=True)
class Token:
    """One token of a reply."""

    text: str
    #: The likeliest tokens at its place, itself among them, with their log-probabilities.
    top: Sequence[tuple[str, float]]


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

        _raise_if_all_unavailable(results)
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

        _raise_if_all_unavailable(results)
        return [Failed(str(result)) if isinstance(result, Exception) else result for result in results]

    def _fill_or_error(self, method: Method, form: Form) -> Answers | Exception:
        options = {}
        if method.readout == "structured":
            options = {"response_format": _schema_format("answers", form.json_schema())}

        try:
            choice = self._complete(method, _form_messages(form, self._spec.sizing), options)
        except (NoAnswerError, JudgeUnavailableError) as error:
            return error
        return json_object(without_thinking(choice.message.content)) or NoAnswerError("The reply is no JSON object.")

    def check(self, protocol: Protocol) -> Outcome:
        """Send one small, harmless request. Raises JudgeUnavailableError unless the server replies to it."""
        self._start_batch(protocol)
        with_most_pictures = max(protocol.questions, key=lambda question: (question.of_pair, question.sees_task))
        try:
            return self._score(_check_request(protocol, with_most_pictures))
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
                    harmless_results[question] = self._score_or_error(
                        _check_request(request.protocol, request.question)
                    )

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
        messages = _messages_for(request, text, method.format, in_full=method.in_full)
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


def _raise_if_all_unavailable(results: Sequence[object]) -> None:
    """Answers that are paid for are kept. A fault that lasts shows again in the next batch."""
    faults = [result for result in results if isinstance(result, JudgeUnavailableError)]
    if len(faults) == len(results):
        raise faults[0]


def _as_outcome(result: Outcome | Exception) -> Outcome:
    if isinstance(result, NoAnswerError):
        return Failed(str(result), final=result.final)
    if isinstance(result, Exception):
        return Failed("The judge's server was not available.")
    return result


# What is sent.


def _messages_for(
    request: Request, text: str, chat_format: ChatFormat, *, in_full: bool = False
) -> list[dict[str, Any]]:
    """Return one user message with the text and the request's pictures, after the system message if there is one."""
    text_parts = [{"type": "text", "text": text}]
    picture_parts = list(_picture_parts(request, chat_format, in_full))
    content = text_parts + picture_parts if chat_format.text_first else picture_parts + text_parts

    user_message = {"role": "user", "content": content}
    if chat_format.system_message:
        return [{"role": "system", "content": chat_format.system_message}, user_message]
    return [user_message]


def _form_messages(form: Form, sizing: Sizing) -> list[dict[str, Any]]:
    """Return one user message with a form's pictures and its questions."""
    urls = [_data_url(resized(medium.load(), sizing), "PNG") for medium in form.pictures]
    picture_parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return [{"role": "user", "content": [*picture_parts, {"type": "text", "text": form.json_prompt()}]}]


def _picture_parts(request: Request, chat_format: ChatFormat, in_full: bool) -> Iterator[dict[str, Any]]:
    """Yield a part for each picture. A video is sent as a label and a few stills."""
    for visual in visual_inputs_of(request, Original(), Stills(), in_full=in_full):
        picture = visual.load()
        for sizing in chat_format.resizes:
            picture = resized(picture, sizing)

        image_url = {"url": _data_url(picture, chat_format.picture_format)}
        if chat_format.detail:
            image_url["detail"] = chat_format.detail

        if visual.label:
            yield {"type": "text", "text": visual.label}
        yield {"type": "image_url", "image_url": image_url}


def _data_url(picture: Image.Image, picture_format: str) -> str:
    file = io.BytesIO()
    picture.save(file, picture_format, **_SAVE_OPTIONS[picture_format])
    return f"data:image/{picture_format.lower()};base64,{base64.b64encode(file.getvalue()).decode()}"


def response_format(request: Request) -> dict[str, Any]:
    """Return a JSON schema that allows only a step of the scale for each dimension."""
    scale = request.protocol.scale
    keys = list(request.question.keys)
    score = {"type": "integer", "enum": list(range(scale.low, scale.high + 1))}
    schema = {
        "type": "object",
        "properties": dict.fromkeys(keys, score),
        "required": keys,
        "additionalProperties": False,
    }
    return _schema_format("scores", schema)


def _schema_format(name: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": schema}}


def _check_request(protocol: Protocol, question: Question) -> Request:
    """Make a harmless request: the question with as many pictures as a case has, but small grey ones, and stock text.

    A server that rejects this is wrongly set up. One that takes it, and rejects a case, has something against the case.
    """
    sources = 1 if question.sees_task else 0
    outputs = 2 if question.of_pair else 1
    pictures_each = Stills().frames if protocol.medium == Kind.VIDEO else 1
    pictures = (sources + outputs) * pictures_each

    # The request's source is a single picture, so its outputs make up the rest of the count.
    grey = Medium("grey", lambda: Image.new("RGB", (224, 224), "grey"))
    grey_outputs = [grey] * (pictures - sources)
    extras = {field.key: "Nothing changes." for field in question.reads}
    return Request.of(protocol, question.key, "Keep the picture as it is.", extras, grey, grey_outputs)


# Each score's mean and standard deviation, from a reply's log-probabilities.


def expected_scores(tokens: Sequence[Token], written: Mapping[str, float], scale: Scale) -> Outcome:
    """Replace each score that the reply has `written` by the mean of the distribution at its place.

    A server lists only the likeliest tokens, so a step that is not among them counts as impossible.
    """
    means = {}
    score_std = {}
    for key, score in written.items():
        if not scale.low <= score <= scale.high:
            return Failed(f"The judge gave {key} {score:g}, outside the scale of {scale}.")

        score_tokens = _tokens_from_score(tokens, key)
        probabilities = _step_probabilities(score_tokens, score, scale) if score_tokens else {}
        if not probabilities:
            return Failed(f"The judge's log-probabilities hold no score for {key}.")

        total = sum(probabilities.values())
        mean = sum(step * probability for step, probability in probabilities.items()) / total
        variance = sum((step - mean) ** 2 * probability for step, probability in probabilities.items()) / total
        means[key] = round(mean, 4)
        score_std[key] = round(math.sqrt(variance), 4)

    return Scored(means, score_std=score_std)


def _tokens_from_score(tokens: Sequence[Token], key: str) -> Sequence[Token]:
    """Return the reply's tokens from the one that holds the first digit of this key's score. Empty if it has none."""
    text = "".join(token.text for token in tokens)
    up_to_score = re.compile(rf'"{re.escape(key)}"\s*:\s*"?(?=\d)').search(text, answer_start(text))
    if not up_to_score:
        return []

    token_ends = list(accumulate(len(token.text) for token in tokens))
    return tokens[bisect_right(token_ends, up_to_score.end()) :]


def _step_probabilities(tokens: Sequence[Token], written: float, scale: Scale) -> dict[int, float]:
    """Return the probability of each step at the place of the first token. They need not sum to 1."""
    probabilities: dict[int, float] = defaultdict(float)
    for text, logprob in tokens[0].top:
        number = re.fullmatch(r'[\s":]*([0-9]{1,2})[\s",}]*', text)
        if number:
            probabilities[int(number[1])] += _probability(logprob)

    # "10" may be spelled as "1" and then "0". The probability of "1" is then shared between 1 and 10.
    if scale.high >= 10 and 1 in probabilities and 10 not in probabilities:
        share_of_ten = _share_of_ten(tokens, written)
        probabilities[10] = probabilities[1] * share_of_ten
        probabilities[1] *= 1 - share_of_ten

    return {
        step: probability
        for step, probability in probabilities.items()
        if scale.low <= step <= scale.high and probability > 0
    }


def _share_of_ten(tokens: Sequence[Token], written: float) -> float:
    """Return the probability that a "1" at the place of the first token goes on with a "0"."""
    wrote_a_one = tokens[0].text.strip(' ":') == "1"
    if wrote_a_one and len(tokens) > 1:
        return min(1, sum(_probability(logprob) for text, logprob in tokens[1].top if text.startswith("0")))

    # What would have followed the "1" cannot be seen. So it counts as 1 or 10, whichever is nearer the written score.
    return 1.0 if written > 5 else 0.0


def _probability(logprob: float) -> float:
    return math.exp(min(0, logprob))
