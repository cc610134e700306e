"""An endpoint's settings, and what they mean under each protocol."""

from dataclasses import asdict, dataclass, field, replace
from functools import partial

from benchmarks.media.facts import Kind
from benchmarks.protocols.base import Protocol
from judging.backends.base import Backend, Progress
from judging.backends.endpoint.method import SCRIPTS, Method, ScriptPrompt
from judging.backends.vlm.sizing import Blocks, Stills
from judging.prompts.rubric import JsonPrompt
from judging.prompts.script import ChatFormat
from judging.prompts.unieditbench import MAX_NEW_TOKENS, AuthorsPrompt

#: Enough for the JSON that our own rubric asks for.
REPLY_TOKENS = 400


@dataclass(frozen=True)
class EndpointSpec:
    #: Of its variables, for messages.
    prefix: str
    #: Neither is ever shown or logged. An address can hold a password too.
    url: str = field(repr=False)
    key: str = field(repr=False)
    #: With a `ScriptPrompt` it may be empty, which asks for each paper's own model.
    model: str
    #: Any text. The operator changes it to start a new board when the model behind the name has changed.
    revision: str
    prompt: AuthorsPrompt | JsonPrompt | ScriptPrompt
    sizing: Blocks
    concurrency: int
    timeout: float
    #: In dollars for a million tokens, in and out.
    prices: tuple[float, float]
    cap_dollars: float | None
    cap_tokens: int | None
    #: The longest reply. None starts with the prompt's usual limit, and raises it for a model that thinks.
    max_tokens: int | None = None
    reasoning_effort: str = ""
    #: The operator vouches that this address serves the same model as the earlier ones.
    accept_address: bool = False

    def describe(self, protocol: Protocol) -> dict[str, object]:
        method = self.method(protocol)
        served: dict[str, object] = {"backend": "endpoint", "model": method.model, "revision": self.revision}
        if self.reasoning_effort:
            served["reasoning_effort"] = self.reasoning_effort

        if method.script:
            return served | {
                "prompt": dict(method.script.file.constants),
                "request": asdict(method.format),
                "readout": method.readout,
                "published_as": method.published_as,
            }
        video = {"video": asdict(Stills())} if protocol.medium == Kind.VIDEO else {}
        return {**served, "sizing": asdict(self.sizing), **video, **self._json_prompt().describe(protocol)}

    def load(self, progress: Progress) -> Backend:
        from judging.backends.endpoint.backend import EndpointJudge

        return EndpointJudge(self)

    def method(self, protocol: Protocol) -> Method:
        if isinstance(self.prompt, ScriptPrompt) and protocol.key in SCRIPTS:
            return self._script_method(self.prompt, protocol)
        prompt = self._json_prompt()
        gives_reasons = isinstance(prompt, AuthorsPrompt)
        limit = self.max_tokens or (MAX_NEW_TOKENS if gives_reasons else REPLY_TOKENS)
        chat_format = ChatFormat({"temperature": 0, "max_tokens": limit}, resizes=(self.sizing,))
        return Method(self.model, chat_format, prompt.readout, prompt.writer, self.prices, gives_reasons=gives_reasons)

    def _json_prompt(self) -> AuthorsPrompt | JsonPrompt:
        return self.prompt.unieditbench if isinstance(self.prompt, ScriptPrompt) else self.prompt

    def _script_method(self, prompt: ScriptPrompt, protocol: Protocol) -> Method:
        script = SCRIPTS[protocol.key]
        published = script.judges[prompt.variant]
        model = self.model or published.model
        chat_format = published.format
        if self.max_tokens:
            chat_format = replace(chat_format, parameters={**chat_format.parameters, "max_tokens": self.max_tokens})

        same_model = model == published.model
        same_settings = chat_format == published.format and not self.reasoning_effort
        return Method(
            model,
            chat_format,
            prompt.readout,
            partial(prompt.writer, protocol.key),
            published.prices if same_model and not any(self.prices) else self.prices,
            script,
            gives_reasons=True,
            published_as=published.label if same_model and same_settings else "",
        )
