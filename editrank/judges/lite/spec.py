"""A `lite` judge before it is loaded: what goes into its fingerprint, and how to load it."""

from dataclasses import dataclass

from editrank.judges.base import Backend, Options, Progress
from editrank.judges.lite.settings import PRECISION, VIDEO_FRAMES, LiteSettings
from editrank.judges.lite.temporal import TEMPORAL_VERSION
from editrank.judges.weights import Weights, locate
from editrank.media.facts import Kind
from editrank.protocols.base import Protocol

SIGLIP = "google/siglip2-base-patch16-224@75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
DINO = "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056"
HEAD = "head.safetensors"


def locate_encoders(options: Options) -> tuple[Weights, Weights]:
    """Find the weights of SigLIP2 and of DINOv2, in that order."""
    siglip = locate(options, "EDITRANK_LITE_SIGLIP", SIGLIP)
    dino = locate(options, "EDITRANK_LITE_DINO", DINO)
    return siglip, dino


@dataclass(frozen=True)
class LiteSpec(LiteSettings):
    """A `lite` judge's settings as a `JudgeSpec`."""

    def describe(self, protocol: Protocol) -> dict[str, object]:
        description: dict[str, object] = {
            "backend": "lite",
            "siglip": self.siglip.describe(),
            "dino": self.dino.describe(),
            "precision": PRECISION,
            "measures": self.measures,
            "head": self.head_sha256,
        }
        if protocol.medium == Kind.VIDEO:
            description["frames"] = VIDEO_FRAMES
            description["temporal"] = TEMPORAL_VERSION
        return description

    def load(self, progress: Progress) -> Backend:
        from editrank.judges.lite.backend import load_backend  # this imports torch

        return load_backend(self, progress)
