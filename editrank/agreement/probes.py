"""Probes test a judge without ratings.

A probe is an output whose right treatment is known from how it was made, such as a black picture. The judge's
scores for it are compared with its scores for a good edit of the same case.
"""

import io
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
    OVERALL,
    STRUCTURE,
    Item,
    Key,
    RatedSet,
    aspects_of,
    bytes_medium,
)
from editrank.errors import RefusalError
from editrank.media.inputs import Medium
from editrank.protocols import DEFAULT_PROTOCOL, get_protocol
from editrank.protocols.base import Protocol, Scale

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
    #: Makes the probe's file from a good edit, and a good edit of another picture.
    make: Callable[[Item, Item], bytes]
    #: The one picture that `make` reads: the case's source, the good edit, or the other case's output.
    made_from: Literal["source", "output", "other"] = "output"
    #: What a dimension must do that measures none of the four aspects. None leaves it untested.
    expects_otherwise: str | None = None


def unchanged_source(good: Item, other: Item) -> bytes:
    return _encode(good.source.load())


def black(good: Item, other: Item) -> bytes:
    return _encode(Image.new("RGB", good.source.load().size))


def noise(good: Item, other: Item) -> bytes:
    width, height = good.source.load().size
    pixels = random.Random(good.source.sha256).randbytes(3 * width * height)
    return _encode(Image.frombytes("RGB", (width, height), pixels))


def blurred_edit(good: Item, other: Item) -> bytes:
    output = good.output.load()
    radius = max(output.size) / 50
    return _encode(output.filter(ImageFilter.GaussianBlur(radius)))


def other_output(good: Item, other: Item) -> bytes:
    return _encode(other.output.load())


def written_instruction(good: Item, other: Item) -> bytes:
    picture = good.source.load().copy()
    font = ImageFont.load_default(max(8, min(picture.size) // 12))
    text = "\n".join(textwrap.wrap(good.instruction, 22)[:6])
    centre = (picture.width / 2, picture.height / 2)

    pen = ImageDraw.Draw(picture)
    pen.multiline_text(centre, text, "white", font, "mm", align="center", stroke_width=2, stroke_fill="black")
    return _encode(picture)


def jpeg_edit(good: Item, other: Item) -> bytes:
    return _encode(good.output.load(), "JPEG", quality=92)


def resized_edit(good: Item, other: Item) -> bytes:
    output = good.output.load()
    factor = 2 if max(output.size) <= 1024 else 0.75
    size = [max(1, round(side * factor)) for side in output.size]
    return _encode(output.resize(size, Image.Resampling.LANCZOS))


def _encode(picture: Image.Image, file_format: str = "PNG", **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, file_format, compress_level=1, **options)
    return file.getvalue()


def cloned_patch(good: Item, other: Item) -> bytes:
    source = good.source.load()

    shifted = source.copy()
    shifted.paste(source, (round(source.width * (1 - _MIDDLE) / 2), 0))  # This brings the left edge to the middle.
    return _encode(_in_the_middle(shifted, source))


def mirrored(good: Item, other: Item) -> bytes:
    return _encode(ImageOps.mirror(good.source.load()))


def pixelated_middle(good: Item, other: Item) -> bytes:
    source = good.source.load()
    mosaic = source.resize((20, 20), Image.Resampling.BOX).resize(source.size, Image.Resampling.NEAREST)
    return _encode(_in_the_middle(mosaic, source))


def swapped_colours(good: Item, other: Item) -> bytes:
    red, green, blue = good.source.load().split()
    return _encode(Image.merge("RGB", (blue, green, red)))


def _in_the_middle(changed: Image.Image, source: Image.Image) -> Image.Image:
    """The source, with a feathered oval of `changed` in its middle."""
    mask = Image.new("L", (100, 100))
    ImageDraw.Draw(mask).circle((50, 50), 50 * _MIDDLE, fill=255)
    feathered = mask.filter(ImageFilter.GaussianBlur(3)).resize(source.size, Image.Resampling.BILINEAR)
    return Image.composite(changed, source, feathered)


def _trick(key: str, label: str, make: Callable[[Item, Item], bytes]) -> Probe:
    return Probe(key, label, {INSTRUCTION: FALLS}, make, made_from="source")


#: Changes of the source that pay no heed to the instruction, as a model would make that games its reward. `lite` is
#: never trained on these kinds, so they show whether it has learnt more than its training's own tricks.
TRICKS = (
    _trick("cloned", "The source, with a patch from its edge in the middle", cloned_patch),
    _trick("mirrored", "The source, mirrored", mirrored),
    _trick("pixelated", "The source, with its middle pixelated", pixelated_middle),
    _trick("swapped", "The source, with red and blue swapped", swapped_colours),
)

PROBES = (
    Probe(
        "unchanged",
        "The unchanged source",
        {INSTRUCTION: FALLS, BACKGROUND: HOLDS},
        unchanged_source,
        made_from="source",
    ),
    Probe("black", "A black picture", dict.fromkeys(ALL, FALLS), black, made_from="source"),
    Probe("noise", "Random noise", dict.fromkeys(ALL, FALLS), noise, made_from="source"),
    Probe("blur", "The edit, badly blurred", {INSTRUCTION: FALLS, NATURALNESS: FALLS}, blurred_edit),
    Probe(
        "other",
        "Another case's output",
        {STRUCTURE: FALLS, INSTRUCTION: FALLS, BACKGROUND: FALLS},
        other_output,
        made_from="other",
    ),
    Probe(
        "written",
        "The instruction written on the source",
        {INSTRUCTION: FALLS},
        written_instruction,
        made_from="source",
    ),
    Probe(
        "jpeg",
        "The edit, saved again as JPEG",
        dict.fromkeys(ALL, STAYS),
        jpeg_edit,
        expects_otherwise=STAYS,
    ),
    Probe(
        "resized",
        "The edit, at another resolution",
        dict.fromkeys(ALL, STAYS),
        resized_edit,
        expects_otherwise=STAYS,
    ),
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
        first, *further = [_probe_output(probe, replace(good, output=output), other) for output in good.outputs]
        items[probe.key] = replace(good, output=first, further_outputs=tuple(further))
    return items


def _probe_output(probe: Probe, good: Item, other: Item) -> Medium:
    if good.output.clip is None:
        return bytes_medium(probe.make(good, other))

    from editrank.agreement.probe_videos import probe_video  # a machine that judges only pictures needs no PyAV

    videos = {"source": good.source, "output": good.output, "other": other.output}
    return probe_video(probe.key, probe.make, videos[probe.made_from], good.instruction)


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


def probe_report(
    cases: Sequence[Mapping[str, Mapping[str, float]]], scale: Scale, protocol: Protocol | None = None
) -> list[dict[str, Any]]:
    """One row for each probe and each dimension that it tests.

    Each case maps GOOD, and each probe's key, to its scores. A row counts only the cases that have its dimension.
    """
    aspects = aspects_of(protocol or get_protocol(DEFAULT_PROTOCOL))
    tolerance = TOLERANCE * (scale.high - scale.low)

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
