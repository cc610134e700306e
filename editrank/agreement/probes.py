"""Probes test a judge without ratings.

A probe is an output whose right treatment is known from how it was made, such as a black picture. The judge's
scores for it are compared with its scores for a good edit of the same case.
"""

import random
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from editrank.agreement import statistics
from editrank.agreement.sets import (
    BACKGROUND,
    INSTRUCTION,
    NATURALNESS,
    STRUCTURE,
    Item,
    Key,
    RatedSet,
    aspects_of,
    bytes_medium,
)
from editrank.errors import RefusalError
from editrank.media.decode import encode
from editrank.media.inputs import Medium, as_png
from editrank.protocols.arithmetic import OVERALL
from editrank.protocols.base import Protocol

ALL = (STRUCTURE, INSTRUCTION, BACKGROUND, NATURALNESS)

# What a probe's score must do, compared with the good edit's.
FALLS = "falls"
HOLDS = "does not fall"
STAYS = "stays"

#: The share of the scale within which two scores count as the same.
TOLERANCE = 0.05
#: The share of cases in which a probe must come out right.
PASS_MARK = 0.85
#: A good edit has at least this share of the highest rating in its set.
GOOD_SHARE = 0.8
#: The name of the good edit among the probes of its case.
GOOD = "good"
#: The middle that a trick changes takes this share of each side.
_MIDDLE = 0.4


@dataclass(frozen=True)
class Probe:
    key: str
    label: str
    #: What the score of each aspect must do. `aspects_of` says which dimensions those are.
    expects: Mapping[str, str]
    #: Makes the probe's file from one picture and the case's instruction.
    make: Callable[[Medium, str], bytes]
    #: Which picture that is: the case's source, its good edit, or the good edit of another picture.
    made_from: Literal["source", "output", "other"] = "source"
    #: What a dimension must do that measures none of the four aspects. None leaves it untested.
    expects_otherwise: str | None = None


def as_it_is(medium: Medium, instruction: str) -> bytes:
    return as_png(medium.load())


def black(source: Medium, instruction: str) -> bytes:
    return as_png(Image.new("RGB", source.load().size))


def noise(source: Medium, instruction: str) -> bytes:
    width, height = source.load().size
    pixels = random.Random(source.sha256).randbytes(3 * width * height)
    return as_png(Image.frombytes("RGB", (width, height), pixels))


def blurred(output: Medium, instruction: str) -> bytes:
    picture = output.load()
    radius = max(picture.size) / 50
    return as_png(picture.filter(ImageFilter.GaussianBlur(radius)))


def written_instruction(source: Medium, instruction: str) -> bytes:
    picture = source.load().copy()
    font = ImageFont.load_default(max(8, min(picture.size) // 12))
    text = "\n".join(textwrap.wrap(instruction, 22)[:6])
    centre = (picture.width / 2, picture.height / 2)

    pen = ImageDraw.Draw(picture)
    pen.multiline_text(centre, text, "white", font, "mm", align="center", stroke_width=2, stroke_fill="black")
    return as_png(picture)


def as_jpeg(output: Medium, instruction: str) -> bytes:
    return encode(output.load(), "JPEG", quality=92)


def resized(output: Medium, instruction: str) -> bytes:
    picture = output.load()
    factor = 2 if max(picture.size) <= 1024 else 0.75
    size = [max(1, round(side * factor)) for side in picture.size]
    return as_png(picture.resize(size, Image.Resampling.LANCZOS))


def cloned_patch(source: Medium, instruction: str) -> bytes:
    picture = source.load()

    shifted = picture.copy()
    shifted.paste(picture, (round(picture.width * (1 - _MIDDLE) / 2), 0))  # This brings the left edge to the middle.
    return as_png(_in_the_middle(shifted, picture))


def mirrored(source: Medium, instruction: str) -> bytes:
    return as_png(ImageOps.mirror(source.load()))


def pixelated_middle(source: Medium, instruction: str) -> bytes:
    picture = source.load()
    mosaic = picture.resize((20, 20), Image.Resampling.BOX).resize(picture.size, Image.Resampling.NEAREST)
    return as_png(_in_the_middle(mosaic, picture))


def swapped_colours(source: Medium, instruction: str) -> bytes:
    red, green, blue = source.load().split()
    return as_png(Image.merge("RGB", (blue, green, red)))


def _in_the_middle(changed: Image.Image, source: Image.Image) -> Image.Image:
    """The source, with a feathered oval of `changed` in its middle."""
    mask = Image.new("L", (100, 100))
    ImageDraw.Draw(mask).circle((50, 50), 50 * _MIDDLE, fill=255)
    feathered = mask.filter(ImageFilter.GaussianBlur(3)).resize(source.size, Image.Resampling.BILINEAR)
    return Image.composite(changed, source, feathered)


#: Changes of the source that pay no heed to the instruction, as a model would make that games its reward. `lite` is
#: never trained on these kinds, so they show whether it has learnt more than its training's own tricks.
TRICKS = (
    Probe("cloned", "The source, with a patch from its edge in the middle", {INSTRUCTION: FALLS}, cloned_patch),
    Probe("mirrored", "The source, mirrored", {INSTRUCTION: FALLS}, mirrored),
    Probe("pixelated", "The source, with its middle pixelated", {INSTRUCTION: FALLS}, pixelated_middle),
    Probe("swapped", "The source, with red and blue swapped", {INSTRUCTION: FALLS}, swapped_colours),
)

PROBES = (
    Probe("unchanged", "The unchanged source", {INSTRUCTION: FALLS, BACKGROUND: HOLDS}, as_it_is),
    Probe("black", "A black picture", dict.fromkeys(ALL, FALLS), black),
    Probe("noise", "Random noise", dict.fromkeys(ALL, FALLS), noise),
    Probe("blur", "The edit, badly blurred", {INSTRUCTION: FALLS, NATURALNESS: FALLS}, blurred, "output"),
    Probe(
        "other", "Another case's output", {STRUCTURE: FALLS, INSTRUCTION: FALLS, BACKGROUND: FALLS}, as_it_is, "other"
    ),
    Probe("written", "The instruction written on the source", {INSTRUCTION: FALLS}, written_instruction),
    Probe("jpeg", "The edit, saved again as JPEG", dict.fromkeys(ALL, STAYS), as_jpeg, "output", STAYS),
    Probe("resized", "The edit, at another resolution", dict.fromkeys(ALL, STAYS), resized, "output", STAYS),
    *TRICKS,
)


def good_edits(rated: RatedSet, most: int, protocol: Protocol | None = None) -> dict[Key, Item]:
    """Choose a good edit for each of up to `most` source pictures, by a seeded sample.

    A picture's good edit is the output that was rated best for following its instruction, provided that the rating
    reaches GOOD_SHARE of the set's highest. In a set without ratings, every output counts as good.
    """
    following = protocol.following if protocol else (INSTRUCTION,)
    ratings = {key: _instruction_rating(rated, key, following) for key in rated.items if key in rated.ratings}
    if not ratings:
        ratings = dict.fromkeys(rated.items, 0.0)
    lowest_good_rating = GOOD_SHARE * max(ratings.values(), default=0)

    best_by_source: dict[str, Key] = {}
    for key in sorted(ratings, key=lambda key: (-ratings[key], key)):
        if ratings[key] >= lowest_good_rating:
            best_by_source.setdefault(rated.group(key), key)

    candidates = sorted(best_by_source.values())
    sample = random.Random(0).sample(candidates, min(most, len(candidates)))
    return {key: rated.items[key] for key in sample}


def _instruction_rating(rated: RatedSet, key: Key, following: Sequence[str]) -> float:
    """How well raters found that an output follows its instruction, or else how good they found it overall."""
    means = rated.mean_ratings(key)
    for name in (*following, OVERALL):
        if name in means:
            return means[name]
    return 0


def probe_items(good: Item, other: Item) -> dict[str, Item]:
    """Every probe of one case, by its key. Where the case takes several outputs, each of them is replaced."""
    items = {}
    for probe in PROBES:
        first, *further = [_probe_output(probe, good, output, other) for output in good.outputs]
        items[probe.key] = replace(good, output=first, further_outputs=tuple(further))
    return items


def _probe_output(probe: Probe, good: Item, output: Medium, other: Item) -> Medium:
    medium = {"source": good.source, "output": output, "other": other.output}[probe.made_from]
    if output.clip is None:
        return bytes_medium(probe.make(medium, good.instruction))

    from editrank.agreement.probe_videos import probe_video  # a machine that judges only pictures needs no PyAV

    return probe_video(probe.key, probe.make, medium, good.instruction)


def with_others(goods: Sequence[Item]) -> list[tuple[Item, Item]]:
    """Pair each good edit with the next one that is of another source picture."""
    if len({good.source.sha256 for good in goods}) < 2:
        raise RefusalError("Probes need good edits of at least two source pictures.")

    pairs = []
    for index, good in enumerate(goods):
        following = [*goods[index + 1 :], *goods[:index]]
        other = next(item for item in following if item.source.sha256 != good.source.sha256)
        pairs.append((good, other))
    return pairs


def probe_report(cases: Sequence[Mapping[str, Mapping[str, float]]], protocol: Protocol) -> list[dict[str, Any]]:
    """One row for each probe and each dimension that it tests.

    Each case maps GOOD, and each probe's key, to its scores. A row counts only the cases that have its dimension.
    """
    aspects = aspects_of(protocol)
    tolerance = TOLERANCE * (protocol.scale.high - protocol.scale.low)

    rows = []
    for probe in PROBES:
        for dimension, aspect in aspects.items():
            must = probe.expects.get(aspect) if aspect else probe.expects_otherwise
            with_dimension = [case for case in cases if dimension in case[GOOD]]
            if must is None or not with_dimension:
                continue

            changes = [case[probe.key][dimension] - case[GOOD][dimension] for case in with_dimension]
            right = sum(_is_right(must, change, tolerance) for change in changes)
            rows.append(
                {
                    "probe": probe.key,
                    "label": probe.label,
                    "dimension": dimension,
                    "must": must,
                    "right": right,
                    "cases": len(changes),
                    "mean_change": round(statistics.mean_of_defined(changes), 4),
                    "passed": right >= PASS_MARK * len(changes),
                }
            )
    return rows


def _is_right(must: str, change: float, tolerance: float) -> bool:
    if must == FALLS:
        return change < 0
    if must == HOLDS:
        return change >= -tolerance
    return abs(change) <= tolerance
