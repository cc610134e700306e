"""Probes test a judge without ratings.

A probe is an output whose right treatment is known from how it was made, such as a black picture. The judge's
scores for it are compared with its scores for a good edit of the same case.
"""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from editrank.agreement import probe_pictures, probe_tricks, statistics
from editrank.agreement.dimensions import BACKGROUND, INSTRUCTION, NATURALNESS, STRUCTURE, aspects_of
from editrank.agreement.sets import OVERALL, Item, Key, RatedSet, bytes_medium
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


@dataclass(frozen=True)
class Probe:
    key: str
    label: str
    #: What the score of each aspect must do. `dimensions.aspects_of` says which dimensions those are.
    expects: Mapping[str, str]
    #: Makes the probe's file from a good edit, and a good edit of another picture.
    make: Callable[[Item, Item], bytes]
    #: The one picture that `make` reads: the case's source, the good edit, or the other case's output.
    made_from: Literal["source", "output", "other"] = "output"
    #: What a dimension must do that measures none of the four aspects. None leaves it untested.
    expects_otherwise: str | None = None


def _trick(key: str, label: str, make: Callable[[Item, Item], bytes]) -> Probe:
    return Probe(key, label, {INSTRUCTION: FALLS}, make, made_from="source")


#: Changes of the source that pay no heed to the instruction.
TRICKS = (
    _trick("cloned", "The source, with a patch from its edge in the middle", probe_tricks.cloned_patch),
    _trick("mirrored", "The source, mirrored", probe_tricks.mirrored),
    _trick("pixelated", "The source, with its middle pixelated", probe_tricks.pixelated_middle),
    _trick("swapped", "The source, with red and blue swapped", probe_tricks.swapped_colours),
)

PROBES = (
    Probe(
        "unchanged",
        "The unchanged source",
        {INSTRUCTION: FALLS, BACKGROUND: HOLDS},
        probe_pictures.unchanged_source,
        made_from="source",
    ),
    Probe("black", "A black picture", dict.fromkeys(ALL, FALLS), probe_pictures.black, made_from="source"),
    Probe("noise", "Random noise", dict.fromkeys(ALL, FALLS), probe_pictures.noise, made_from="source"),
    Probe("blur", "The edit, badly blurred", {INSTRUCTION: FALLS, NATURALNESS: FALLS}, probe_pictures.blurred_edit),
    Probe(
        "other",
        "Another case's output",
        {STRUCTURE: FALLS, INSTRUCTION: FALLS, BACKGROUND: FALLS},
        probe_pictures.other_output,
        made_from="other",
    ),
    Probe(
        "written",
        "The instruction written on the source",
        {INSTRUCTION: FALLS},
        probe_pictures.written_instruction,
        made_from="source",
    ),
    Probe(
        "jpeg",
        "The edit, saved again as JPEG",
        dict.fromkeys(ALL, STAYS),
        probe_pictures.jpeg_edit,
        expects_otherwise=STAYS,
    ),
    Probe(
        "resized",
        "The edit, at another resolution",
        dict.fromkeys(ALL, STAYS),
        probe_pictures.resized_edit,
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
