"""Flag outputs that look wrong but are judged all the same. A flag continues a sentence that starts with a path."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from PIL import Image, ImageChops, ImageStat

from editrank.media.facts import Facts
from editrank.media.similarity import SIDE, first_picture
from editrank.outputs.report import Match, ModelReport, join_flags

#: Differences within these shares are rounding, or a frame lost at the end.
LENGTH_TOLERANCE = 0.05
RATE_TOLERANCE = 0.02

UNCHANGED = "is a copy of its source"
BLANK = "is blank: it shows a single colour"
_TIMES = {2: "twice", 3: "three times", 4: "four times"}
#: The share by which gaps and captions may change the shape of the joined picture.
_SHAPE_TOLERANCE = 0.15
#: Panels are compared at this size, so that a gap or a caption moves little.
_COARSE = (12, 12)
#: The mean difference, in 8-bit levels, up to which a panel is the source. Unrelated photographs differ by about 50.
_ALIKE = 14


def unlike_source(output: Facts, source: Facts | None) -> str:
    """Flag a video whose length or frame rate is not its source's. Return an empty string for any other output."""
    if not (source and source.frames and source.seconds and output.frames and output.seconds):
        return ""

    flags = []
    if not math.isclose(output.seconds, source.seconds, rel_tol=LENGTH_TOLERANCE):
        flags.append(f"lasts {output.seconds:.3g} s where its source lasts {source.seconds:.3g} s")

    rate = output.frames / output.seconds
    source_rate = source.frames / source.seconds
    if not math.isclose(rate, source_rate, rel_tol=RATE_TOLERANCE):
        flags.append(f"has {rate:.3g} frames a second where its source has {source_rate:.3g}")
    return join_flags(*flags)


def flag_repeats(models: Sequence[ModelReport]) -> None:
    """Flag each output that has the same pixels as another in the upload. Copies of sources have their own flag."""
    by_pixels: dict[str, list[tuple[ModelReport, Match]]] = defaultdict(list)
    for model in models:
        for match in model.matched:
            if not match.unchanged:
                by_pixels[match.pixels].append((model, match))

    for model in models:
        model.matched = [_with_repeat_flag(model, match, by_pixels[match.pixels]) for match in model.matched]


def _with_repeat_flag(model: ModelReport, match: Match, same_pixels: Sequence[tuple[ModelReport, Match]]) -> Match:
    """Return the match with a flag that names the first other output in `same_pixels`, if there is one."""
    if match.unchanged:
        return match

    for other_model, other_match in same_pixels:
        if other_match is match:
            continue
        target = other_match.target
        language = "" if other_model.language == model.language else f" ({target.language})"
        # Another model of the upload may stay private, so it is not named.
        whose = "another model's output"
        if other_model.model_name == model.model_name:
            whose = "the output" if other_model.name == model.name else "another run's output"
        flag = f"is the same as {whose} for {target.category}/{target.stem}{language}"
        return replace(match, warning=join_flags(match.warning, flag))
    return match


def joined_with_source(output: Facts, output_sketch: bytes, source: Facts, source_sketch: bytes) -> str:
    """Return the flag for an output of two to four panels of which one is its source, or else an empty string.

    Many scripts save such a before-and-after view.
    """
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
