"""The size at which a model sees a picture. We resize before the processor, which may ignore its own limits."""

import math
from dataclasses import dataclass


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
        exact = (width / self.side, height / self.side)
        across, down = (max(1, round(length)) for length in exact)
        if across * down > self.most:
            shrink = math.sqrt(width * height / (self.most * self.side**2))
            across, down = (max(1, math.floor(length / shrink)) for length in exact)
        elif across * down < self.fewest:
            grow = math.sqrt(self.fewest * self.side**2 / (width * height))
            across, down = (math.ceil(length * grow) for length in exact)
        # A sliver's short side cannot go below one block, so its long side gives way.
        across = min(across, max(1, self.most // down))
        down = min(down, self.most // across)
        return across * self.side, down * self.side


@dataclass(frozen=True)
class Stills:
    """A video as a few pictures from its first frame to its last, for a model that is too slow for more."""

    frames: int = 4
    label: str = "Video {number}:"


Sizing = Square | Blocks
#: With `Blocks`, the model gets a video as such: two frames a second, each with its time.
VideoSizing = Stills | Blocks
