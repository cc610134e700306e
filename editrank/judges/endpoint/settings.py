"""An endpoint's address and settings, and how it is asked under each protocol."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit, urlunsplit

from editrank.hashing import digest
from editrank.judges.base import Bill, Failed, JudgeUnavailableError, Outcome, Request, Scored
from editrank.judges.prompts.replies import parse_reply
from editrank.judges.prompts.rubric import JsonPrompt
from editrank.judges.prompts.script import ChatFormat, Resized, Script, Written, known_scripts
from editrank.judges.prompts.unieditbench import MAX_NEW_TOKENS, AuthorsPrompt
from editrank.judges.prompts.visuals import Blocks
from editrank.media.facts import Kind
from editrank.protocols.base import Protocol


@dataclass(frozen=True)
class ScriptPrompt:
    """The choice of prompt that sends, under each protocol, what that benchmark's own script sends."""

    #: Which of the scripts' judges is copied: `OPENAI`, `QWEN` or `GEMINI`.
    variant: str
    #: By protocol, the authors' files of prompts that are on this machine. The others are downloaded.
    local_copies: Mapping[str, Path]
    #: UniEditBench's prompt has settings of its own. The scripts share its folder of checked texts.
    unieditbench: AuthorsPrompt

    def writer(self, protocol_key: str) -> Callable[[Request], Written]:
        """Fetch the authors' prompts if need be, and return the function that writes a request's text."""
        script = known_scripts()[protocol_key]
        texts = script.file.texts(self.local_copies.get(protocol_key), self.unieditbench.cache)
        return partial(script.write, texts)


Prompt = AuthorsPrompt | JsonPrompt | ScriptPrompt


@dataclass(frozen=True)
class Method:
    """All that is needed to ask one endpoint under one protocol, and to read its reply."""

    model: str
    format: ChatFormat
    #: "generate" reads the reply, "structured" also holds it to a schema, and "mean" uses its log-probabilities.
    #: "mode" has the server stop where the explanation would begin.
    readout: str
    #: Gives the function that writes a request's text. Calling it may download the authors' prompts.
    writer: Callable[[], Callable[[Request], Written]]
    #: In dollars for a million tokens, in and out.
    prices: tuple[float, float]
    #: The script whose way of reading a reply is used. None reads a JSON object with each dimension's score.
    script: Script | None = None
    #: Whether the prompt asks for reasons too.
    gives_reasons: bool = False
    #: The judge's name in the paper, if the model and all of its settings are the paper's. Otherwise empty.
    published_as: str = ""
    #: Whether a case's references, mask and target are sent too.
    in_full: bool = False

    @property
    def is_gemini(self) -> bool:
        return "gemini" in self.model.lower()

    def parts(self, written: Written, request: Request) -> list[str | Resized]:
        """Return the texts and pictures of the request's message, in order."""
        if isinstance(written, str):
            shown = request.shown_in_full if self.in_full else request.shown
            written = [written, *shown] if self.format.text_first else [*shown, written]
        return [part if isinstance(part, str | Resized) else Resized(part, self.format.resizes) for part in written]

    def read(self, answer: str, request: Request) -> Outcome:
        """Read the scores from a reply whose thinking has been taken off."""
        question = request.question
        if self.script is None:
            return parse_reply(answer, question.keys)

        # Only a paper's own judge has figures that rest on its script's misreadings.
        scores = self.script.read(answer if self.published_as else self.script.tidied(answer), request)
        if scores is None:
            return Failed("The judge's reply has no score in the form that the authors' script reads.")
        return Scored(dict(zip(question.keys, scores, strict=True)), answer)


OPENAI_HOST = "api.openai.com"
GOOGLE_HOST = "generativelanguage.googleapis.com"
#: Enough for the JSON that our own rubric asks for.
REPLY_TOKENS = 400


@dataclass(frozen=True)
class Address:
    """An address, in any of the forms that consoles hand out, as the two parts that the OpenAI client takes."""

    #: The address without the query, and without the route `/chat/completions`, which the client adds.
    base_url: str
    #: The query's parameters, such as Azure's `api-version`.
    query: dict[str, str]

    @classmethod
    def parse(cls, url: str) -> "Address":
        parts = urlsplit(url.strip())
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        base_url = urlunsplit((parts.scheme, parts.netloc, path, "", ""))
        return cls(base_url, dict(parse_qsl(parts.query)))

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    @property
    def is_azure(self) -> bool:
        return "api-version" in self.query or self.host.endswith(".azure.com")

    @property
    def digest(self) -> str:
        """A hash of the host, port and path. It may be stored, and a new password or API version does not change it."""
        parts = urlsplit(self.base_url)
        host_and_port = parts.netloc.rpartition("@")[2].lower()
        return digest([host_and_port, parts.path])

    @property
    def secrets(self) -> list[str]:
        """The parts of the address that no message may show."""
        password = unquote(urlsplit(self.base_url).password or "")
        values = [value for name, value in self.query.items() if name != "api-version"]
        return [secret for secret in (self.base_url, self.host, password, *values) if secret]


@dataclass(frozen=True)
class EndpointSettings:
    """What the operator's variables say about one endpoint."""

    #: What the names of its environment variables start with. Messages use it to say what to set.
    prefix: str
    #: The address and the key are never shown or logged. An address can hold a password too.
    url: str = field(repr=False)
    key: str = field(repr=False)
    #: With a `ScriptPrompt` it may be empty, which asks for each paper's own model.
    model: str
    #: Any text. The operator changes it to start a new board when the model behind the name has changed.
    revision: str
    prompt: Prompt
    #: The largest size of a picture. None takes the prompt's usual one.
    max_blocks: int | None
    concurrency: int
    timeout: float
    #: In dollars for a million tokens, in and out.
    prices: tuple[float, float]
    cap_dollars: float | None
    cap_tokens: int | None
    #: The longest reply. None starts with the prompt's usual limit, and raises it for a model that thinks.
    max_tokens: int | None
    reasoning_effort: str
    #: The operator vouches that this address serves the same model as the earlier ones.
    accept_address: bool
    #: How a video is sent: "whole" or "stills". If it is empty, the prompt decides.
    video: str = ""
    #: Whether sentinels are kept, and asked again to notice drift.
    check_drift: bool = True

    @property
    def sizing(self) -> Blocks:
        usual_blocks = 1024 if isinstance(self.prompt, JsonPrompt) else 16384
        return Blocks(side=32, fewest=4, most=self.max_blocks or usual_blocks)

    def method(self, protocol: Protocol) -> Method:
        """Work out how this endpoint is asked under the protocol."""
        if isinstance(self.prompt, ScriptPrompt) and protocol.key in known_scripts():
            return self._script_method(self.prompt, protocol)

        prompt = self._json_prompt()
        gives_reasons = isinstance(prompt, AuthorsPrompt)
        usual_limit = MAX_NEW_TOKENS if gives_reasons else REPLY_TOKENS
        parameters = {"temperature": 0, "max_tokens": self.max_tokens or usual_limit}
        whole_clips = self._sends_whole_clips(protocol, usually=isinstance(prompt, AuthorsPrompt))
        return Method(
            self.model,
            ChatFormat(parameters, resizes=(self.sizing,), whole_clips=whole_clips),
            prompt.readout,
            prompt.writer,
            self.prices,
            gives_reasons=gives_reasons,
            in_full=isinstance(prompt, JsonPrompt),
        )

    def check_cap(self, spent: Bill) -> None:
        caps = {
            "DOLLARS": (self.cap_dollars, spent.dollars),
            "TOKENS": (self.cap_tokens, spent.tokens_in + spent.tokens_out),
        }
        for unit, (cap, used) in caps.items():
            if cap is not None and used >= cap:
                raise JudgeUnavailableError(f"The spending cap is reached. Raise {self.prefix}CAP_{unit} to go on.")

    def check_host(self, method: Method) -> None:
        """Refuse what OpenAI or Google cannot serve, before a key that is meant for the other goes there."""
        host = Address.parse(self.url).host
        is_misdirected = {OPENAI_HOST: method.is_gemini, GOOGLE_HOST: method.model.startswith("gpt-")}
        if is_misdirected.get(host):
            advice = f"Set {self.prefix}URL and {self.prefix}KEY to a host that has it."
            raise JudgeUnavailableError(f"{method.model} is not served at {host}. {advice}")
        if host == GOOGLE_HOST and not self.key:
            usual = "GEMINI_API_KEY or " if self.prefix == "EDITRANK_PAPER_GEMINI_" else ""
            raise JudgeUnavailableError(f"Google needs a key for {method.model}. Set {usual}{self.prefix}KEY.")
        if host == OPENAI_HOST and method.format.whole_clips:
            raise JudgeUnavailableError(f"OpenAI takes no whole videos. Set {self.prefix}VIDEO to stills.")

    def _sends_whole_clips(self, protocol: Protocol, *, usually: bool) -> bool:
        if protocol.medium != Kind.VIDEO:
            return False
        return self.video == "whole" if self.video else usually

    def _json_prompt(self) -> AuthorsPrompt | JsonPrompt:
        """The prompt for the protocols that have no script, where the reply is a JSON object of scores."""
        return self.prompt.unieditbench if isinstance(self.prompt, ScriptPrompt) else self.prompt

    def _script_method(self, prompt: ScriptPrompt, protocol: Protocol) -> Method:
        """The method of the benchmark's own script, with the operator's model, limit and prices where they are set."""
        script = known_scripts()[protocol.key]
        published = script.judge_for(prompt.variant, self.model)
        model = self.model or published.model
        whole_clips = self._sends_whole_clips(protocol, usually=published.format.whole_clips)
        chat_format = replace(published.format, whole_clips=whole_clips)
        if self.max_tokens:
            chat_format = replace(chat_format, parameters={**chat_format.parameters, "max_tokens": self.max_tokens})

        same_model = model == published.model
        same_settings = chat_format == published.format and not self.reasoning_effort
        return Method(
            model,
            chat_format,
            "generate",
            partial(prompt.writer, protocol.key),
            published.prices if same_model and not any(self.prices) else self.prices,
            script,
            gives_reasons=True,
            published_as=published.label if same_model and same_settings else "",
            in_full=script.sees_pictures,
        )
