"""The sizes at which a model sees a picture. We resize before its processor does, which may ignore its own limits.

Each class is a rule whose `size` turns a picture's width and height into those that the model is shown.
The classes' names and fields go into fingerprints, so renaming one would start new boards.
"""

import math
from dataclasses import dataclass

from PIL import Image


@dataclass(frozen=True)
class Original:
    """The picture's own size."""

    def size(self, width: int, height: int) -> tuple[int, int]:
        return width, height


@dataclass(frozen=True)
class Area:
    """The picture's own shape, enlarged or reduced to about this many pixels."""

    pixels: int

    def size(self, width: int, height: int) -> tuple[int, int]:
        ratio = width / height
        new_width = math.sqrt(self.pixels * ratio)
        return max(1, int(new_width)), max(1, int(new_width / ratio))


@dataclass(frozen=True)
class Square:
    """One tile, stretched as SmolVLM's own processor stretches an unsplit picture."""

    side: int

    def size(self, width: int, height: int) -> tuple[int, int]:
        return self.side, self.side


@dataclass(frozen=True)
class Blocks:
    """Whole blocks of one token each, at about the picture's own size and shape, as Qwen3-VL was served."""

    #: A block's side, in pixels.
    side: int
    #: The limits on the number of blocks in a picture.
    fewest: int
    most: int

    def size(self, width: int, height: int) -> tuple[int, int]:
        """The divisions are in the order of qwen-vl-utils, since another order can round to another block."""
        across = max(1, round(width / self.side))
        down = max(1, round(height / self.side))

        if across * down > self.most:
            shrink = math.sqrt(width * height / (self.most * self.side**2))
            across = max(1, math.floor(width / shrink / self.side))
            down = max(1, math.floor(height / shrink / self.side))
        elif across * down < self.fewest:
            grow = math.sqrt(self.fewest * self.side**2 / (width * height))
            across = math.ceil(width * grow / self.side)
            down = math.ceil(height * grow / self.side)

        # A sliver's short side cannot go below one block, so its long side gives way.
        across = min(across, max(1, self._limit // down))
        down = min(down, self._limit // across)
        return across * self.side, down * self.side

    @property
    def _limit(self) -> int:
        return self.most


@dataclass(frozen=True)
class AboutBlocks(Blocks):
    """Like `Blocks`, but a small picture that is enlarged may end up somewhat above `most`, as in qwen-vl-utils."""

    @property
    def _limit(self) -> int:
        return 2 * self.most


@dataclass(frozen=True)
class ClipBlocks(Blocks):
    """Frames in whole blocks, with a limit on all of a clip's frames together. A long clip gets smaller frames."""

    most_in_clip: int

    def frame_size(self, width: int, height: int, frames: int) -> tuple[int, int]:
        """Return the size of each frame in a clip of this many frames.

        It takes two steps, as in the authors' server: qwen-vl-utils sized each frame, and the model's video processor
        then reduced the whole clip.
        """
        width, height = self.size(width, height)
        excess = frames * width * height / (self.most_in_clip * self.side**2)
        if excess <= 1:
            return width, height

        shrink = math.sqrt(excess)
        across = max(1, math.floor(width / shrink / self.side))
        down = max(1, math.floor(height / shrink / self.side))
        return across * self.side, down * self.side


@dataclass(frozen=True)
class Stills:
    """A video as a few pictures from its first frame to its last, for a model that is too slow for more."""

    frames: int = 4
    label: str = "Video {number}:"


Sizing = Original | Area | Square | Blocks
#: With `Blocks`, the model gets a video as such: two frames a second, each with its time.
VideoSizing = Stills | Blocks


def resized(picture: Image.Image, sizing: Sizing) -> Image.Image:
    """Resize the picture by the rule, with bicubic filtering."""
    size = sizing.size(*picture.size)
    return picture if size == picture.size else picture.resize(size, Image.Resampling.BICUBIC)
