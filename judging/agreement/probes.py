"""Outputs whose right treatment is known without any rating. Each is compared with a good edit of the same case."""

import io
import random
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from PIL import Image, ImageDraw, ImageFilter, ImageFont

from benchmarks.errors import RefusalError
from benchmarks.protocols.base import Scale
from judging.agreement import statistics
from judging.agreement.sets import Item, Key, RatedSet, bytes_medium

STRUCTURE, INSTRUCTION = "structural_fidelity", "text_image_alignment"
BACKGROUND, NATURALNESS = "background_consistency", "naturalness"
ALL = (STRUCTURE, INSTRUCTION, BACKGROUND, NATURALNESS)
#: What a probe's score must do, against the good edit's.
FALLS, HOLDS, STAYS = "falls", "does not fall", "stays"
#: The share of the scale within which two scores count as the same.
TOLERANCE = 0.05
#: The share of cases in which a probe must come out right.
PASS_MARK = 0.85


@dataclass(frozen=True)
class Probe:
    key: str
    label: str
    expects: Mapping[str, str]
    #: From a good edit, and a good edit of another picture, to the probe's file.
    make: Callable[[Item, Item], bytes]


def _file(picture: Image.Image, kind: str = "PNG", **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, kind, compress_level=1, **options)
    return file.getvalue()


def _noise(good: Item, other: Item) -> bytes:
    width, height = size = good.source.load().size
    return _file(Image.frombytes("RGB", size, random.Random(good.source.sha256).randbytes(3 * width * height)))


def _blur(good: Item, other: Item) -> bytes:
    output = good.output.load()
    return _file(output.filter(ImageFilter.GaussianBlur(max(output.size) / 50)))


def _written(good: Item, other: Item) -> bytes:
    picture = good.source.load().copy()
    font = ImageFont.load_default(max(8, min(picture.size) // 12))
    text = "\n".join(textwrap.wrap(good.instruction, 22)[:6])
    centre = (picture.width / 2, picture.height / 2)
    pen = ImageDraw.Draw(picture)
    pen.multiline_text(centre, text, "white", font, "mm", align="center", stroke_width=2, stroke_fill="black")
    return _file(picture)


def _enlarged(good: Item, other: Item) -> bytes:
    output = good.output.load()
    factor = 2 if max(output.size) <= 1024 else 0.75
    return _file(output.resize([max(1, round(side * factor)) for side in output.size], Image.Resampling.LANCZOS))


PROBES = (
    Probe(
        "unchanged",
        "The unchanged source",
        {INSTRUCTION: FALLS, BACKGROUND: HOLDS},
        lambda good, other: _file(good.source.load()),
    ),
    Probe(
        "black",
        "A black picture",
        dict.fromkeys(ALL, FALLS),
        lambda good, other: _file(Image.new("RGB", good.source.load().size)),
    ),
    Probe("noise", "Random noise", dict.fromkeys(ALL, FALLS), _noise),
    Probe("blur", "The edit, badly blurred", dict.fromkeys((INSTRUCTION, NATURALNESS), FALLS), _blur),
    Probe(
        "other",
        "Another case's output",
        dict.fromkeys((STRUCTURE, INSTRUCTION, BACKGROUND), FALLS),
        lambda good, other: _file(other.output.load()),
    ),
    Probe("written", "The instruction written on the source", {INSTRUCTION: FALLS}, _written),
    Probe(
        "jpeg",
        "The edit, saved again as JPEG",
        dict.fromkeys(ALL, STAYS),
        lambda good, other: _file(good.output.load(), "JPEG", quality=92),
    ),
    Probe("resized", "The edit, at another resolution", dict.fromkeys(ALL, STAYS), _enlarged),
)


def good_edits(rated: RatedSet, most: int) -> dict[Key, Item]:
    """For up to `most` source pictures, the output best rated on its instruction, if that is 80% of the top rating."""
    means = {key: rated.mean_ratings(key) for key in rated.items if key in rated.ratings}
    marks = {key: mean.get(INSTRUCTION, mean.get("overall", 0)) for key, mean in means.items()}
    top = max(marks.values(), default=0)
    best: dict[str, Key] = {}
    for key in sorted(marks or rated.items, key=lambda key: (-marks.get(key, 0), key)):
        if marks.get(key, 0) >= 0.8 * top:
            best.setdefault(rated.group(key), key)
    chosen = random.Random(0).sample(sorted(best.values()), min(most, len(best)))
    return {key: rated.items[key] for key in chosen}


def probe_items(good: Item, other: Item) -> dict[str, Item]:
    return {probe.key: replace(good, output=bytes_medium(probe.make(good, other))) for probe in PROBES}


def with_others(goods: Sequence[Item]) -> list[tuple[Item, Item]]:
    """Each good edit with the next one that is of another picture."""
    if len({good.source.sha256 for good in goods}) < 2:
        raise RefusalError("Probes need good edits of at least two source pictures.")
    pairs = []
    for index, good in enumerate(goods):
        following = [*goods[index + 1 :], *goods[:index]]
        pairs.append((good, next(one for one in following if one.source.sha256 != good.source.sha256)))
    return pairs


def probe_report(cases: Sequence[Mapping[str, Mapping[str, float]]], scale: Scale) -> list[dict[str, Any]]:
    """Each case maps "good", and each probe's key, to its scores."""
    slack = TOLERANCE * (scale.high - scale.low)
    tests: dict[str, Callable[[float], bool]] = {
        FALLS: lambda change: change < 0,
        HOLDS: lambda change: change >= -slack,
        STAYS: lambda change: abs(change) <= slack,
    }
    rows = []
    for probe in PROBES:
        for dimension, must in probe.expects.items():
            changes = [case[probe.key][dimension] - case["good"][dimension] for case in cases]
            right = sum(map(tests[must], changes))
            rows.append(
                {
                    "probe": probe.key,
                    "label": probe.label,
                    "dimension": dimension,
                    "must": must,
                    "right": right,
                    "cases": len(cases),
                    "mean_change": round(statistics.mean_of_defined(changes), 4),
                    "passed": right >= PASS_MARK * len(cases),
                }
            )
    return rows
