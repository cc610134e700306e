"""The size at which a model sees a picture. We resize before the processor, which may ignore its own limits."""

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

    side: int
    fewest: int
    most: int

    def size(self, width: int, height: int) -> tuple[int, int]:
        """The divisions are in the order of qwen-vl-utils, since another order can round to another block."""
        across, down = (max(1, round(length / self.side)) for length in (width, height))
        if across * down > self.most:
            shrink = math.sqrt(width * height / (self.most * self.side**2))
            across, down = (max(1, math.floor(length / shrink / self.side)) for length in (width, height))
        elif across * down < self.fewest:
            grow = math.sqrt(self.fewest * self.side**2 / (width * height))
            across, down = (math.ceil(length * grow / self.side) for length in (width, height))
        # A sliver's short side cannot go below one block, so its long side gives way.
        across = min(across, max(1, self.most // down))
        down = min(down, self.most // across)
        return across * self.side, down * self.side


@dataclass(frozen=True)
class ClipBlocks(Blocks):
    """Frames in whole blocks, with a limit on all of a clip's frames together. A long clip gets smaller frames."""

    most_in_clip: int

    def frame_size(self, width: int, height: int, frames: int) -> tuple[int, int]:
        """In the authors' server, qwen-vl-utils sized each frame, and the model's video processor then the clip."""
        width, height = self.size(width, height)
        excess = frames * width * height / (self.most_in_clip * self.side**2)
        if excess <= 1:
            return width, height
        across, down = (max(1, math.floor(length / math.sqrt(excess) / self.side)) for length in (width, height))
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
    size = sizing.size(*picture.size)
    return picture if size == picture.size else picture.resize(size, Image.Resampling.BICUBIC)
