"""An EditReward judge before it is loaded: what goes into its fingerprint, and how to load it."""

from dataclasses import asdict, dataclass

from editrank.judges.base import Backend, Progress
from editrank.judges.reward.settings import SIZING, RewardSettings
from editrank.protocols.base import Protocol


@dataclass(frozen=True)
class RewardSpec(RewardSettings):
    """An EditReward judge's settings as a `JudgeSpec`."""

    def describe(self, protocol: Protocol) -> dict[str, object]:
        return {
            "backend": "reward",
            "base": self.base.describe(),
            "checkpoint": self.checkpoint.describe(),
            "prompt": self.prompts.describe(),
            "sizing": asdict(SIZING),
            "dtype": self.dtype,
            "readout": "logistic of each head's mean",
        }

    def load(self, progress: Progress) -> Backend:
        from editrank.judges.reward.backend import load_backend  # this imports torch

        return load_backend(self, progress)
