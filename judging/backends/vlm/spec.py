from dataclasses import asdict, dataclass, field

from benchmarks.media.facts import Kind
from benchmarks.protocols.base import Protocol
from judging.backends.base import Backend, Progress
from judging.backends.vlm.sizing import Sizing, Stills, VideoSizing
from judging.backends.weights import Weights
from judging.prompts.rubric import JsonPrompt, RubricPrompt
from judging.prompts.unieditbench import AuthorsPrompt


@dataclass(frozen=True)
class VlmSpec:
    base: Weights
    adapter: Weights | None
    #: With its readout.
    prompt: AuthorsPrompt | JsonPrompt | RubricPrompt
    sizing: Sizing
    #: None suits the device.
    batch_size: int | None = None
    video: VideoSizing = field(default_factory=Stills)
    #: For the features of sources. None suits the device.
    cache_megabytes: int | None = None
    #: False keeps the adapter in layers of its own, which is exact in 16 bits too.
    merge_adapter: bool = True
    #: The GPU memory that it takes at least, in gigabytes. 0 for a model that is small enough for a CPU.
    gpu_gigabytes: int = 0
    #: The name of a torch type, such as "bfloat16". Empty suits the device.
    dtype: str = ""

    @property
    def needs_gpu(self) -> bool:
        return self.gpu_gigabytes > 0

    def describe(self, protocol: Protocol) -> dict[str, object]:
        return {
            "backend": "vlm",
            "base": self.base.describe(),
            "adapter": self.adapter.describe() if self.adapter else None,
            "sizing": _described(self.sizing),
            **({"video": _described(self.video)} if protocol.medium == Kind.VIDEO else {}),
            **({} if self.merge_adapter else {"merged": False}),
            **({"dtype": self.dtype} if self.dtype else {}),
            **self.prompt.describe(protocol),
        }

    def load(self, progress: Progress) -> Backend:
        from judging.backends.vlm.backend import load_backend

        return load_backend(self, progress)


def _described(sizing: Sizing | VideoSizing) -> dict[str, object]:
    return {"kind": type(sizing).__name__.lower(), **asdict(sizing)}
