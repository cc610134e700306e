"""The settings of a `lite` judge, as plain data that needs no torch."""

from dataclasses import dataclass, field
from pathlib import Path

from editrank.judges.base import FeatureDisk
from editrank.judges.weights import Weights

#: Raise it with any change to a measure or to the vocabulary, and keep the old ones for the heads that have them.
#: Version 1 keeps fine colour, reads one English sentence, and has no `match_measures`.
#: Version 2 has no `exact_measures`.
MEASURES_VERSION = 3
#: What the encoders compute in, on every machine.
PRECISION = "float32"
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
    #: The version of the measures that the head was trained on.
    measures: int = MEASURES_VERSION
    feature_disk: FeatureDisk | None = field(default=None, compare=False)
