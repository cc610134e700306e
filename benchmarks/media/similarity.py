"""Telling whether two pictures or videos are the same: exactly, or but for size and compression."""

import hashlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

from PIL import Image, ImageChops

if TYPE_CHECKING:
    from benchmarks.media.video import Clip

SIDE = 64
#: In 8-bit levels, for every cell of a sketch. Resizing and JPEG stay below it.
TOLERANCE = 12
#: In 8-bit levels. Compression leaves a single colour within it.
_BLANK_RANGE = 2
_STRIP = 256


def key_frames(clip: "Clip") -> list[Image.Image]:
    return list(clip.frames(clip.timeline.spread(3)))


def pixel_digest(frames: Iterable[Image.Image]) -> str:
    hasher = hashlib.sha256()
    for frame in frames:
        hasher.update(repr(frame.size).encode())
        for top in range(0, frame.height, _STRIP):
            hasher.update(frame.crop((0, top, frame.width, min(top + _STRIP, frame.height))).tobytes())
    return hasher.hexdigest()[:32]


def sketch(frames: Iterable[Image.Image]) -> bytes:
    return b"".join(frame.resize((SIDE, SIDE), Image.Resampling.BILINEAR).tobytes() for frame in frames)


def distance(one: bytes, other: bytes) -> int:
    """The largest difference in any cell and colour."""
    rows = (Image.frombytes("L", (len(data), 1), data) for data in (one, other))
    return max(ImageChops.difference(*rows).tobytes())


def alike(one: bytes, other: bytes) -> bool:
    return len(one) == len(other) and distance(one, other) <= TOLERANCE


def first_picture(sketched: bytes) -> Image.Image:
    """A picture's sketch, or that of a video's first frame."""
    return Image.frombytes("RGB", (SIDE, SIDE), sketched[: 3 * SIDE * SIDE])


def is_blank(sketched: bytes) -> bool:
    """Whether it shows a single colour, in all of its frames."""
    channels = (sketched[start::3] for start in range(3))
    return all(max(values) - min(values) <= _BLANK_RANGE for values in channels)
