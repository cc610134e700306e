"""The settings of a `lite` judge, as plain data that needs no torch."""

from dataclasses import dataclass
from pathlib import Path

from judging.backends.weights import Weights

#: A video gets the mean of this many frames' scores as pictures.
VIDEO_FRAMES = 4


@dataclass(frozen=True)
class LiteSettings:
    """The two frozen encoders, and the file of the trained head."""

    siglip: Weights
    dino: Weights
    head: Path
    head_sha256: str
    batch_size: int
