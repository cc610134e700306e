"""Flag outputs that look wrong but are judged all the same. A flag continues a sentence that starts with a path."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from editrank.media.facts import Facts
from editrank.outputs.report import Match, ModelReport, join_flags

#: Differences within these shares are rounding, or a frame lost at the end.
LENGTH_TOLERANCE = 0.05
RATE_TOLERANCE = 0.02

UNCHANGED = "is a copy of its source"
BLANK = "is blank: it shows a single colour"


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
        whose = "the output" if other_model.name == model.name else "another model's output"
        flag = f"is the same as {whose} for {target.category}/{target.stem}{language}"
        return replace(match, warning=join_flags(match.warning, flag))
    return match
