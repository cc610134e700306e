from dataclasses import asdict, dataclass

from benchmarks.protocols.base import Protocol
from judging.backends.base import Backend, Progress
from judging.backends.vlm.authors_prompt import AuthorsPrompt
from judging.backends.vlm.rubric_prompt import RubricPrompt
from judging.backends.vlm.sizing import Sizing
from judging.backends.weights import Weights


@dataclass(frozen=True)
class VlmSpec:
    base: Weights
    adapter: Weights | None
    #: Also decides how scores are read: from a written reply, or from the logits.
    prompt: AuthorsPrompt | RubricPrompt
    sizing: Sizing
    #: None suits the device.
    batch_size: int | None = None

    def serves(self, protocol: Protocol) -> bool:
        return self.prompt.serves(protocol)

    def describe(self, protocol: Protocol) -> dict[str, object]:
        return {
            "backend": "vlm",
            "base": self.base.describe(),
            "adapter": self.adapter.describe() if self.adapter else None,
            "sizing": {"kind": type(self.sizing).__name__.lower(), **asdict(self.sizing)},
            **self.prompt.describe(protocol),
        }

    def load(self, progress: Progress) -> Backend:
        from judging.backends.vlm.backend import load_backend

        return load_backend(self, progress)
