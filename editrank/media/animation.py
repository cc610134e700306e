"""Reading animated WebP and PNG, which ComfyUI saves in place of a video.

Pillow reads them, because FFmpeg cannot decode animated WebP.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from PIL import Image, ImageSequence

from editrank.media.decode import DAMAGED, UnreadableError, normalise

SUFFIXES = ("webp", "png")
#: How long browsers show a frame that states no duration.
_DEFAULT_SECONDS = 0.1


@contextmanager
def open_animation(file: IO[bytes]) -> Iterator[Image.Image]:
    """Open an animation without decoding a frame. Any error inside the block becomes an `UnreadableError`."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about damaged metadata, and sizes that the caller refuses
            animation = Image.open(file, formats=("WEBP", "PNG"))
        if not getattr(animation, "is_animated", False):
            raise UnreadableError("is a picture, and a video is needed")
        yield animation
    except UnreadableError:
        raise
    except MemoryError as error:
        raise UnreadableError("needs too much memory to decode") from error
    except Exception as error:  # Pillow's decoders raise many types
        raise UnreadableError(DAMAGED) from error


def durations(animation: Image.Image) -> Iterator[float]:
    """Move the animation from frame to frame, and yield each frame's length in seconds."""
    # A PNG can start with a cover picture for viewers that show no animation.
    first_index = 1 if animation.info.get("default_image") else 0

    for index, frame in enumerate(ImageSequence.Iterator(animation)):
        frame.load()
        if index >= first_index:
            seconds = frame.info.get("duration", 0) / 1000
            yield seconds or _DEFAULT_SECONDS


def current_frame(animation: Image.Image) -> Image.Image:
    """A copy of the frame that the animation has been moved to, as `decode` would give it."""
    return normalise(animation.copy())
