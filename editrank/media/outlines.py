"""Telling a copy of an output from another model's attempt at the same edit.

All outputs of a case resemble its source, and so each other. Two count as the same only if they are far closer to each
other than either is to what the models were given. An "outline" is the tiny grey picture by which they are compared.
The limits were chosen on every second case of the PICABench sample (see `tests/perf/overlaps.py`).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from editrank.media.similarity import SIDE

#: All distances are root mean squares, in 8-bit levels. An output that is nearer than this to a given picture tells
#: nothing, since any model may leave a picture almost as it was.
LEAST_EDIT = 4.0
#: Saving and resizing move an outline by less than this.
MOST_NOISE = 1.5
#: Copies also differ by no more than this share of their distance from the given pictures.
NOISE_SHARE = 0.2


class Likeness(NamedTuple):
    #: For each output, whether it is far enough from the given pictures to be anyone's own work.
    edited: NDArray[np.bool_]
    #: For each pair of outputs, whether both are edited and one is a copy of the other.
    same: NDArray[np.bool_]


def outline(sketched: bytes) -> bytes:
    """A sketch in grey, at half its size: 1 kB a frame. Compression harms colour far more than brightness."""
    frames = Image.frombytes("RGB", (SIDE, len(sketched) // (3 * SIDE)), sketched)
    return frames.convert("L").reduce(2).tobytes()


def compare_outlines(outputs: Sequence[bytes], given: Sequence[bytes]) -> Likeness:
    """Compare one case's outputs. `given` has its source, and any other picture that is nobody's own work."""
    # The outline of a very short video has fewer frames. They are repeated, so that all have one length.
    length = max(map(len, [*outputs, *given]))
    levels = np.array([np.resize(np.frombuffer(one, np.uint8), length) for one in [*outputs, *given]], np.float32)
    levels -= levels.mean(axis=1, keepdims=True)  # A copy that is made a little brighter is still a copy.

    products = levels[: len(outputs)] @ levels.T
    squares = np.square(levels).sum(axis=1)
    distances = np.sqrt(np.maximum(squares[: len(outputs), None] + squares - 2 * products, 0) / length)

    # A blank output is nobody's own work either.
    from_blank = np.sqrt(squares[: len(outputs)] / length)
    edits = np.column_stack([distances[:, len(outputs) :], from_blank]).min(axis=1)
    edited = edits >= LEAST_EDIT

    allowed = np.minimum(MOST_NOISE, NOISE_SHARE * np.minimum.outer(edits, edits))
    return Likeness(edited, (distances[:, : len(outputs)] <= allowed) & np.outer(edited, edited))
