from dataclasses import asdict, dataclass, field

from benchmarks.media.facts import Kind
from benchmarks.protocols.base import Protocol
from judging.backends.base import Backend, Progress
from judging.backends.vlm.authors_prompt import AuthorsPrompt
from judging.backends.vlm.rubric_prompt import JsonPrompt
from judging.backends.vlm.sizing import Blocks, Stills


@dataclass(frozen=True)
class EndpointSpec:
    #: Of its variables, for messages.
    prefix: str
    #: Neither is ever shown or logged. An address can hold a password too.
    url: str = field(repr=False)
    key: str = field(repr=False)
    model: str
    #: Any text. The operator changes it to start a new board when the model behind the name has changed.
    revision: str
    prompt: AuthorsPrompt | JsonPrompt
    sizing: Blocks
    concurrency: int
    timeout: float
    #: In dollars for a million tokens, in and out.
    prices: tuple[float, float]
    cap_dollars: float | None
    cap_tokens: int | None

    def describe(self, protocol: Protocol) -> dict[str, object]:
        video = {"video": asdict(Stills())} if protocol.medium == Kind.VIDEO else {}
        served = {"backend": "endpoint", "model": self.model, "revision": self.revision, "sizing": asdict(self.sizing)}
        return {**served, **video, **self.prompt.describe(protocol)}

    def load(self, progress: Progress) -> Backend:
        from judging.backends.endpoint.backend import EndpointJudge

        return EndpointJudge(self)
