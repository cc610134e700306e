from dataclasses import dataclass
from pathlib import Path

from benchmarks.media.facts import Kind
from benchmarks.protocols.base import Protocol
from judging.backends.base import Backend, Options, Progress
from judging.backends.lite.temporal import TEMPORAL_VERSION
from judging.backends.weights import Weights, locate

SIGLIP = "google/siglip2-base-patch16-224@75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
DINO = "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056"
#: Raise it with any change to a measure or to the vocabulary. Heads trained for another number are refused.
MEASURES_VERSION = 1
HEAD = "head.safetensors"
#: A video gets the mean of this many frames' scores as pictures.
VIDEO_FRAMES = 4


def locate_encoders(options: Options) -> tuple[Weights, Weights]:
    return locate(options, "EDITRANK_LITE_SIGLIP", SIGLIP), locate(options, "EDITRANK_LITE_DINO", DINO)


@dataclass(frozen=True)
class LiteSpec:
    siglip: Weights
    dino: Weights
    head: Path
    head_sha256: str
    batch_size: int

    def describe(self, protocol: Protocol) -> dict[str, object]:
        encoders = {"siglip": self.siglip.describe(), "dino": self.dino.describe()}
        video = {"frames": VIDEO_FRAMES, "temporal": TEMPORAL_VERSION} if protocol.medium == Kind.VIDEO else {}
        return {"backend": "lite", **encoders, "measures": MEASURES_VERSION, "head": self.head_sha256, **video}

    def load(self, progress: Progress) -> Backend:
        from judging.backends.lite.backend import load_backend

        return load_backend(self, progress)
