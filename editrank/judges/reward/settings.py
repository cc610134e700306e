"""The settings of an EditReward judge, as plain data that needs no torch."""

from dataclasses import dataclass

from editrank.judges.prompts.editreward import RewardPrompts
from editrank.judges.prompts.visuals import AboutBlocks
from editrank.judges.weights import Weights

#: A checkpoint replaces every weight of its base model, so only the base's configuration and tokenizer are fetched.
BASE_FILES = ("*.json", "*.jinja", "*.txt")
#: A checkpoint is one of these files. The authors' code takes the first that exists.
CHECKPOINT_FILES = ("model.pth", "model.safetensors")
SIZING = AboutBlocks(side=28, fewest=256, most=256)
#: The weights in 16 bits, and 3 GB to work in.
GPU_GIGABYTES = 19


@dataclass(frozen=True)
class RewardSettings:
    """Which weights are loaded, and how the model is fitted to the machine."""

    base: Weights
    checkpoint: Weights
    prompts: RewardPrompts
    batch_size: int
    #: The name of a torch type, such as "bfloat16".
    dtype: str
    #: "cpu", "cuda" or "cuda:N". Empty chooses a GPU if there is one.
    device: str = ""
