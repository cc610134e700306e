"""Telling whether two pictures or videos are the same.

`pixel_digest` finds exact copies. A "sketch" is a tiny thumbnail, which also finds resized or recompressed copies.
"""

import hashlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

from PIL import Image, ImageChops

if TYPE_CHECKING:
    from editrank.media.video import Clip

#: The width and height of a sketch, in pixels.
SIDE = 64
#: Alike sketches differ by no more than this many 8-bit levels in any pixel. Resizing and JPEG stay below it.
TOLERANCE = 12
#: Compression leaves a single colour within this many 8-bit levels.
_BLANK_RANGE = 2
#: A frame is hashed this many rows at a time, so that a large one is never copied whole.
_STRIP_HEIGHT = 256


def key_frames(clip: "Clip") -> list[Image.Image]:
    """The first, middle and last frames, by which videos are compared."""
    return list(clip.frames(clip.timeline.spread(3)))


def pixel_digest(frames: Iterable[Image.Image]) -> str:
    """A hash of the frames' sizes and pixels, whatever the file's format and metadata."""
    hasher = hashlib.sha256()
    for frame in frames:
        hasher.update(repr(frame.size).encode())
        for top in range(0, frame.height, _STRIP_HEIGHT):
            bottom = min(top + _STRIP_HEIGHT, frame.height)
            strip = frame.crop((0, top, frame.width, bottom))
            hasher.update(strip.tobytes())
    return hasher.hexdigest()[:32]


def sketch(frames: Iterable[Image.Image]) -> bytes:
    """The raw RGB bytes of a small copy of each frame, one after another."""
    return b"".join(frame.resize((SIDE, SIDE), Image.Resampling.BILINEAR).tobytes() for frame in frames)


def distance(one: bytes, other: bytes) -> int:
    """The largest difference between two sketches, in any pixel and channel."""
    rows = (Image.frombytes("L", (len(data), 1), data) for data in (one, other))
    return max(ImageChops.difference(*rows).tobytes())


def alike(one: bytes, other: bytes) -> bool:
    """Whether two sketches show the same thing, apart from size and compression."""
    return len(one) == len(other) and distance(one, other) <= TOLERANCE


def first_picture(sketched: bytes) -> Image.Image:
    """Turn a sketch back into a small picture. For a video, that is its first frame."""
    return Image.frombytes("RGB", (SIDE, SIDE), sketched[: 3 * SIDE * SIDE])


def is_blank(sketched: bytes) -> bool:
    """Whether a sketch shows a single colour, in all of its frames."""
    channels = (sketched[start::3] for start in range(3))
    return all(max(values) - min(values) <= _BLANK_RANGE for values in channels)
