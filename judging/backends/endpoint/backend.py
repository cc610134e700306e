"""Calls to the server. Its own words about an error are never passed on, since they can quote the key."""

import base64
import io
import logging
import re
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import openai

from judging.backends.base import Bill, Failed, JudgeUnavailableError, Outcome, Request
from judging.backends.endpoint.odds import Token, weigh
from judging.backends.endpoint.spec import EndpointSpec
from judging.backends.vlm.authors_prompt import MAX_NEW_TOKENS, AuthorsPrompt
from judging.backends.vlm.replies import parse_reply
from judging.backends.vlm.rubric_prompt import why
from judging.backends.vlm.sights import sights_of
from judging.backends.vlm.sizing import Stills

logger = logging.getLogger(__name__)

#: The client waits between them as long as Retry-After says, or else longer each time.
RETRIES = 4
#: OpenAI and vLLM allow no more.
TOP_LOGPROBS = 20
REPLY_TOKENS = 400


class _NoAnswerError(Exception):
    """This one request has failed. The message is for a public page."""


class EndpointJudge:
    def __init__(self, spec: EndpointSpec) -> None:
        self._spec, self._write, self.batch_size = spec, spec.prompt.writer(), 2 * spec.concurrency
        self._authors = isinstance(spec.prompt, AuthorsPrompt)
        # Without a key of ours, the client would send this server whatever OPENAI_API_KEY holds.
        self._client = openai.OpenAI(
            base_url=spec.url, api_key=spec.key or "none", timeout=spec.timeout, max_retries=RETRIES
        )
        self._lock, self._bill, self._weights, self._build = threading.Lock(), Bill(), "", ""
        self.served_by: set[str] = set()

    def judge(self, requests: Sequence[Request]) -> list[Outcome]:
        self._weights, self.served_by = self._listed_weights(), set()
        with ThreadPoolExecutor(self._spec.concurrency) as pool:
            found = list(pool.map(self._outcome, requests))
        # Answers that are paid for are kept. A fault that lasts shows again in the next batch.
        if isinstance(found[0], JudgeUnavailableError) and all(isinstance(one, JudgeUnavailableError) for one in found):
            raise found[0]
        return [Failed("The judge's server was not available.") if isinstance(one, Exception) else one for one in found]

    def explain(self, request: Request, scores: Mapping[str, float]) -> str:
        self._weights, self.served_by = self._listed_weights(), set()
        try:
            return str(
                self._ask(request, self._write(request) if self._authors else why(request, scores)).message.content
            )
        except _NoAnswerError:
            return ""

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
        bill, self._bill = self._bill, Bill()
        return bill

    def _outcome(self, request: Request) -> Outcome | JudgeUnavailableError:
        readout = self._spec.prompt.readout
        options: dict[str, Any] = {}
        if readout == "structured":
            options = {"response_format": _schema(request)}
        elif readout == "mean":
            options = {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        try:
            choice = self._ask(request, self._write(request), **options)
        except _NoAnswerError as error:
            return Failed(str(error))
        except JudgeUnavailableError as error:
            return error
        outcome = parse_reply(choice.message.content, request.question.keys)
        if readout != "mean" or isinstance(outcome, Failed):
            return outcome
        if not (content := choice.logprobs and choice.logprobs.content) or not all(one.top_logprobs for one in content):
            return self._unsupported("gives no log-probabilities")
        tokens = [Token(one.token, [(top.token, top.logprob) for top in one.top_logprobs]) for one in content]
        return weigh(tokens, outcome.scores, request.protocol.scale)

    def _ask(self, request: Request, text: str, **options: Any) -> Any:
        """The reply's one choice, whole and with text."""
        messages: Any = [{"role": "user", "content": [*self._pictures(request), {"type": "text", "text": text}]}]
        most = MAX_NEW_TOKENS if self._authors else REPLY_TOKENS
        try:
            reply = self._client.chat.completions.create(
                model=self._spec.model, messages=messages, temperature=0, max_tokens=most, **options
            )
        except openai.APIStatusError as error:
            raise self._fault(error) from None
        except openai.APITimeoutError:
            raise _NoAnswerError(
                f"The judge gave no answer within {self._spec.timeout:g} s, in {RETRIES + 1} tries."
            ) from None
        except openai.APIConnectionError:
            raise JudgeUnavailableError(f"The server at {self._spec.prefix}URL cannot be reached.") from None
        except ValueError:
            reply = None
        if not (choices := getattr(reply, "choices", None)):
            raise _NoAnswerError("The judge's server sent no chat completion.")
        self._note(reply)
        choice = choices[0]
        if choice.finish_reason == "content_filter" or getattr(choice.message, "refusal", None):
            raise _NoAnswerError("The judge refused this output.")
        if choice.finish_reason == "length" or not getattr(choice.message, "content", None):
            raise _NoAnswerError("The judge's reply was cut off, or empty.")
        return choice

    def _fault(self, error: openai.APIStatusError) -> Exception:
        status, prefix, said = error.status_code, self._spec.prefix, f"{error.code} {error.message}"
        if status in (401, 403, 404):
            return JudgeUnavailableError(
                f"The server answered {status}. Check {prefix}KEY, {prefix}URL and {prefix}MODEL."
            )
        if status == 402 or "insufficient_quota" in said:
            return JudgeUnavailableError("The account at the judge's server has no credit left.")
        if status in (400, 422) and (field := re.search("response_format|json_schema|logprobs", said)):
            return self._unsupported(f"does not take {field[0]}")
        if status == 400 and re.search("content_(filter|policy)", said):
            return _NoAnswerError("The judge refused this output.")
        return _NoAnswerError(f"The judge's server answered {status}.")

    def _unsupported(self, what: str) -> JudgeUnavailableError:
        return JudgeUnavailableError(f"The server {what}. Set {self._spec.prefix}READOUT to generate.")

    def _note(self, reply: Any) -> None:
        spec = self._spec
        if reply.usage is None and (spec.cap_tokens or spec.cap_dollars is not None):
            raise JudgeUnavailableError("The server does not say how many tokens it has used, so no cap can be kept.")
        read, written = (reply.usage.prompt_tokens or 0, reply.usage.completion_tokens or 0) if reply.usage else (0, 0)
        with self._lock:
            bill, dollars = self._bill, (read * spec.prices[0] + written * spec.prices[1]) / 1e6
            self._bill = Bill(bill.tokens_in + read, bill.tokens_out + written, bill.dollars + dollars)
            self.served_by.add(f"{reply.model}{self._weights}"[:300])
            if (build := str(reply.system_fingerprint or "")[:60]) != self._build:
                logger.info("%s is now served by the build %r.", spec.model, build)
                self._build = build

    def _listed_weights(self) -> str:
        """vLLM lists the weights behind a served name as its `root`. Most servers list none."""
        try:
            models = self._client.with_options(max_retries=1, timeout=20).models.list().data
        except (openai.APIError, ValueError, AttributeError):
            return self._weights
        root = next((getattr(one, "root", None) for one in models or () if one.id == self._spec.model), None)
        return f" ({root})" if root else ""

    def _pictures(self, request: Request) -> list[dict[str, Any]]:
        parts: list[dict[str, Any]] = []
        for sight in sights_of(request, self._spec.sizing, Stills()):
            sight.load().save(file := io.BytesIO(), "PNG", compress_level=1)
            url = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
            parts += [{"type": "text", "text": sight.label}] * bool(sight.label)
            parts.append({"type": "image_url", "image_url": {"url": url}})
        return parts


def _schema(request: Request) -> dict[str, Any]:
    scale, keys = request.protocol.scale, list(request.question.keys)
    score = {"type": "integer", "enum": list(range(scale.low, scale.high + 1))}
    schema = {
        "type": "object",
        "properties": dict.fromkeys(keys, score),
        "required": keys,
        "additionalProperties": False,
    }
    return {"type": "json_schema", "json_schema": {"name": "scores", "strict": True, "schema": schema}}
