"""Flag outputs that hold their source as one of several panels. Many scripts save such a before-and-after view."""

import math

from PIL import Image, ImageChops, ImageStat

from editrank.media.facts import Facts
from editrank.media.similarity import SIDE, first_picture

_TIMES = {2: "twice", 3: "three times", 4: "four times"}
#: The share by which gaps and captions may change the shape of the joined picture.
_SHAPE_TOLERANCE = 0.15
#: Panels are compared at this size, so that a gap or a caption moves little.
_COARSE = (12, 12)
#: The mean difference, in 8-bit levels, up to which a panel is the source. Unrelated photographs differ by about 50.
_ALIKE = 14


def joined_with_source(output: Facts, output_sketch: bytes, source: Facts, source_sketch: bytes) -> str:
    """Return the flag for an output of two to four panels of which one is its source, or else an empty string."""
    widening = (output.width / output.height) / (source.width / source.height)
    side_by_side = widening > 1
    stretch = max(widening, 1 / widening)
    count = round(stretch)
    if count not in _TIMES or not math.isclose(stretch, count, rel_tol=_SHAPE_TOLERANCE):
        return ""

    joined = first_picture(output_sketch)
    coarse_source = first_picture(source_sketch).resize(_COARSE, Image.Resampling.BOX)
    for index in range(count):
        start = SIDE * index / count
        end = SIDE * (index + 1) / count
        box = (start, 0, end, SIDE) if side_by_side else (0, start, SIDE, end)
        panel = joined.resize(_COARSE, Image.Resampling.BOX, box)

        channel_differences = ImageStat.Stat(ImageChops.difference(panel, coarse_source)).mean
        if max(channel_differences) <= _ALIKE:
            shape = "wide" if side_by_side else "tall"
            part = _part_name(index, count, side_by_side)
            return f"is {_TIMES[count]} as {shape} as its source, and {part} is the source"
    return ""


def _part_name(index: int, count: int, side_by_side: bool) -> str:
    if count > 2:
        return f"its panel {index + 1} of {count}"
    halves = ("left", "right") if side_by_side else ("top", "bottom")
    return f"its {halves[index]} half"
