"""The settings of a vision-language judge, as plain data that needs no torch."""

from dataclasses import dataclass, field

from judging.backends.weights import Weights
from judging.prompts.editscore import EditScorePrompt
from judging.prompts.rubric import JsonPrompt, RubricPrompt
from judging.prompts.sizing import Sizing, Stills, VideoSizing
from judging.prompts.unieditbench import AuthorsPrompt


@dataclass(frozen=True)
class VlmSettings:
    """Which weights are loaded, how the model is asked, and how it is fitted to the machine."""

    base: Weights
    adapter: Weights | None
    #: The prompt also says how scores are read from the model, which is called the readout.
    prompt: AuthorsPrompt | EditScorePrompt | JsonPrompt | RubricPrompt
    sizing: Sizing
    #: None chooses a size that suits the device.
    batch_size: int | None = None
    video: VideoSizing = field(default_factory=Stills)
    #: The memory for keeping the sources' features. None chooses an amount that suits the device.
    cache_megabytes: int | None = None
    #: False keeps the adapter in layers of its own, which is exact in 16 bits too.
    merge_adapter: bool = True
    #: The GPU memory that it takes at least, in gigabytes. 0 for a model that is small enough for a CPU.
    gpu_gigabytes: int = 0
    #: The name of a torch type, such as "bfloat16". Empty chooses the device's usual type.
    dtype: str = ""
    #: "cpu", "cuda" or "cuda:N". Empty chooses a GPU if there is one.
    device: str = ""

    @property
    def needs_gpu(self) -> bool:
        return self.gpu_gigabytes > 0
