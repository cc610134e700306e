"""Measures whether an exact edit was done, and what else has changed. Only written words need the encoders.

A "layout" says how the output was turned, inverted or zoomed against its source. Choosing the best of many would turn a
rounding error into a jump. So layouts are matched in whole numbers, which come out the same on every processor.

"Evidence" is a few numbers that speak for or against one kind of edit. The first says how much of it was done.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from PIL import Image, ImageChops, ImageFilter, ImageOps
from scipy.signal import correlate
from torch import Tensor

from editrank.judges.lite.exact_requests import COLOURS, EXACT_KINDS, LOWERING_KINDS, ExactEdit, Turn
from editrank.judges.lite.geometry import SIDE, align, blurred, local_contrast, pooled, resized, square_copy, warped
from editrank.judges.lite.picture_measures import Measures, log, weighted

#: Pictures are matched as grey squares of this many pixels a side.
_MATCHING_SIDE = 64
#: The shares of a side that are tried for a window, down to a zoom of 4.
_WINDOW_SHARES = [0.96**step for step in range(35)]
_RIGHT_ANGLE_TURNS = [Turn(mirrored, degrees) for mirrored in (False, True) for degrees in (0, 90, 180, 270)]

#: Left, top, right and bottom, as shares of a picture's sides.
Window = tuple[float, float, float, float]
WHOLE: Window = (0, 0, 1, 1)


@dataclass(frozen=True)
class Layout:
    """One way in which the output may have been made from the source."""

    #: The source, after its turn and inversion.
    source: Image.Image
    is_turned_as_asked: bool
    is_inverted: bool
    #: The parts of the two pictures that show the same.
    source_window: Window
    output_window: Window
    #: The correlation of those parts, from -1 to 1.
    match: float


def layouts(source: Image.Image, output: Image.Image, edits: Sequence[ExactEdit]) -> list[Layout]:
    """Return the layouts that the edits ask for, and the rivals that they must be told from."""
    kinds = {edit.kind for edit in edits}
    inversions = [False, True] if "invert" in kinds else [False]

    asked = [source]
    for edit in edits:
        if edit.turns:
            asked = [way for picture, turn in product(asked, edit.turns) for way in _turned(picture, turn, output)]
            asked = asked[: len(_RIGHT_ANGLE_TURNS)]
    rivals = [_turned(source, turn, output)[0] for turn in _RIGHT_ANGLE_TURNS] if "turn" in kinds else []

    found = []
    for picture, is_inverted in product([*asked, *rivals], inversions):
        shown = ImageOps.invert(picture) if is_inverted else picture
        source_window = output_window = WHOLE
        if "zoom in" in kinds:
            match, source_window = _best_window(shown, output)
        elif "border" in kinds:  # It may cover the source's edges or be added around them, so the middle is looked for.
            source_window = _centred_window(0.7)
            match, output_window = _best_window(output, shown.crop(_box_of(shown, source_window)))
        elif "zoom out" in kinds:
            match, output_window = _best_window(output, shown)
        else:
            match = float(_correlations(shown, output, (_MATCHING_SIDE, _MATCHING_SIDE))[0, 0])
        found.append(Layout(shown, picture in asked, is_inverted, source_window, output_window, match))
    return found


def _turned(picture: Image.Image, turn: Turn, output: Image.Image) -> list[Image.Image]:
    """Return the turned picture on a canvas that holds all of it, on its own canvas, and cut to have no gaps."""
    picture = ImageOps.mirror(picture) if turn.mirrored else picture
    gap_colour = output.getpixel((0, 0))
    whole = picture.rotate(turn.degrees, Image.Resampling.BILINEAR, expand=True, fillcolor=gap_colour)
    if turn.degrees % 180 == 0:
        return [whole]

    on_own_canvas = picture.rotate(turn.degrees, Image.Resampling.BILINEAR, fillcolor=gap_colour)
    share = min(picture.width / whole.width, picture.height / whole.height)
    without_gaps = on_own_canvas.resize(picture.size, box=_box_of(picture, _centred_window(share)))
    return [whole, on_own_canvas, without_gaps]


def _centred_window(share: float) -> Window:
    margin = (1 - share) / 2
    return margin, margin, 1 - margin, 1 - margin


def _box_of(picture: Image.Image, window: Window) -> Window:
    """Return the window in the picture's pixels."""
    left, top, right, bottom = window
    return left * picture.width, top * picture.height, right * picture.width, bottom * picture.height


def _best_window(outer: Image.Image, inner: Image.Image) -> tuple[float, Window]:
    """Find the part of `outer` that `inner` shows, and return its match with it."""
    shape = (inner.width / inner.height) / (outer.width / outer.height)
    sizes = [(_MATCHING_SIDE, _MATCHING_SIDE)]
    for share in _WINDOW_SHARES:
        width = round(_MATCHING_SIDE * share * min(1, shape))
        height = round(_MATCHING_SIDE * share * min(1, 1 / shape))
        if min(width, height) >= 8 and (width, height) not in sizes:
            sizes.append((width, height))

    # Both are made small once, since each size resamples them again.
    outer = outer.convert("L").resize((_MATCHING_SIDE, _MATCHING_SIDE))
    inner = inner.convert("L").resize((2 * _MATCHING_SIDE, 2 * _MATCHING_SIDE))

    best_match, best_window = -math.inf, WHOLE
    for width, height in sizes:
        matches = _correlations(outer, inner, (width, height))
        top, left = divmod(int(matches.argmax()), matches.shape[1])
        if matches[top, left] > best_match:
            best_match = float(matches[top, left])
            best_window = (
                left / _MATCHING_SIDE,
                top / _MATCHING_SIDE,
                (left + width) / _MATCHING_SIDE,
                (top + height) / _MATCHING_SIDE,
            )
    return best_match, best_window


def _correlations(outer: Image.Image, inner: Image.Image, size: tuple[int, int]) -> np.ndarray:
    """Shrink `inner` to the size, and return its correlation with `outer` at each place, as (rows, columns)."""
    outer_levels = np.asarray(outer.convert("L").resize((_MATCHING_SIDE, _MATCHING_SIDE)), np.int64)
    inner_levels = np.asarray(inner.convert("L").resize(size), np.int64)
    ones = np.ones_like(inner_levels)
    count = ones.size

    def sliding_sum(levels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        sums: np.ndarray = correlate(levels, weights, mode="valid", method="fft")  # It rounds for whole numbers.
        return sums

    # These three are `count` squared times their names. The variances gain one level, for the sake of flat pictures.
    outer_sums = sliding_sum(outer_levels, ones)
    covariance = count * sliding_sum(outer_levels, inner_levels) - outer_sums * inner_levels.sum()
    outer_variance = count * sliding_sum(outer_levels**2, ones) - outer_sums**2 + count**2
    inner_variance = count * (inner_levels**2).sum() - inner_levels.sum() ** 2 + count**2
    correlations: np.ndarray = covariance / (np.sqrt(outer_variance) * np.sqrt(inner_variance))
    return correlations


#: Pictures are first brought to this longer side, so that an upload's own resolution plays no part.
_LONGER_SIDE = 512
_MOST_EVIDENCE = 8

_LIGHT = {"light", "contrast", "colourfulness", "pixels", "vignette"}
_COLOUR = {"colourfulness", "warmth", "hue", "pixels"}
_DETAIL = {"detail", "lost_56", "lost_112", "worst_lost", "hue"}
#: The changes that each kind of edit brings with it. They do not count against the output.
_EXPECTED_CHANGES = {
    "darker": _LIGHT - {"vignette"},
    "brighter": _LIGHT - {"vignette"},
    "more contrast": {"contrast", "colourfulness", "pixels"},
    "less contrast": {"contrast", "colourfulness", "pixels"},
    "vignette": _LIGHT,
    "more colour": _COLOUR - {"hue"},
    "less colour": _COLOUR - {"hue"},
    "grey": _COLOUR,
    "tint": _COLOUR | {"contrast"},
    "warmer": _COLOUR,
    "cooler": _COLOUR,
    "blur": _DETAIL,
    "pixelate": _DETAIL,
    "grain": _DETAIL,
    "sharpen": {"detail"},
    "write": {"worst_lost"},
}

#: Given a picture of some writing and the words that it should show, says how much better it reads as them than as
#: other words, and than as the whole instruction.
WordReader = Callable[[Image.Image, str], tuple[float, float]]


@dataclass(frozen=True)
class _Comparison:
    """An output beside its source."""

    output: Image.Image
    layouts: list[Layout]
    #: The layout that matches best.
    layout: Layout
    #: The parts of the source and of the output that show the same, each as (3, 224, 224).
    before: Tensor
    after: Tensor
    #: By how much each trait has changed. All are 0 for an untouched picture.
    changes: Measures


def exact_features(
    source: Image.Image, output: Image.Image, edits: Sequence[ExactEdit], read_words: WordReader
) -> Tensor:
    """Return a row of numbers for each step: the changes that no step asks for, and then the step's evidence."""
    comparison = _compare(_at_one_size(source), _at_one_size(output), edits)

    expected = set().union(*(_EXPECTED_CHANGES.get(edit.kind, ()) for edit in edits))
    unasked = [0.0 if name in expected else change for name, change in comparison.changes.items()]

    rows = []
    for edit in edits:
        evidence = _evidence(edit, comparison, read_words)
        # Each kind has columns of its own, since its evidence means something else than another's.
        by_kind = torch.zeros(len(EXACT_KINDS), 1 + _MOST_EVIDENCE)
        by_kind[EXACT_KINDS.index(edit.kind), : 1 + len(evidence)] = torch.tensor([1, *evidence])
        shared = torch.tensor([*unasked, *map(abs, unasked), evidence[0], edit.strength])
        rows.append(torch.cat([shared, by_kind.flatten()]))
    return 4 * torch.tanh(torch.stack(rows) / 4)


def _at_one_size(picture: Image.Image) -> Image.Image:
    width, height = (max(16, round(side * _LONGER_SIDE / max(picture.size))) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.BICUBIC)


def _compare(source: Image.Image, output: Image.Image, edits: Sequence[ExactEdit]) -> _Comparison:
    all_layouts = layouts(source, output, edits)
    layout = max(all_layouts, key=lambda layout: layout.match)
    before = square_copy(layout.source, _box_of(layout.source, layout.source_window))
    after = square_copy(output, _box_of(output, layout.output_window))

    traits_before = _traits(before)
    changes = {name: value - traits_before[name] for name, value in _traits(after).items()}
    return _Comparison(output, all_layouts, layout, before, after, changes | _differences(before, after))


def _traits(pixels: Tensor) -> Measures:
    """Say how a picture looks. Each trait is scaled so that a plain change of it is about 1."""
    grey = pixels.mean(dim=0)
    light = grey.mean()
    middle = grey[SIDE // 4 : -SIDE // 4, SIDE // 4 : -SIDE // 4]
    corners = pooled(grey, 5)[::4, ::4]

    return {
        "light": 3 * log(light, 0.03),
        "contrast": 3 * log(grey.std(), 0.01),
        "colourfulness": 2 * log(_chroma(pixels).norm(dim=0).mean(), 0.01),
        "warmth": 5 * float((pixels[0] - pixels[2]).mean() / (light + 0.1)),
        "detail": 2 * (log((grey - blurred(grey, 3)).abs().mean(), 0.001) - log(grey.std(), 0.01)),
        "vignette": 2 * (log(middle.mean(), 0.03) - log(corners.mean(), 0.03)),
    }


def _chroma(pixels: Tensor) -> Tensor:
    """Return the colour without the brightness, as (3, 56, 56)."""
    small = resized(pixels, 56)
    return small - small.mean(dim=0)


def _differences(before: Tensor, after: Tensor) -> Measures:
    """Measure how much of the source's content is lost, once a small zoom or shift is undone."""
    affine = align(before, after)
    aligned = warped(after, affine)

    differences = {
        "moved": 10 * float((affine - torch.eye(2, 3)).norm()),
        "pixels": 15 * float(resized(before - aligned, 56).abs().mean()),
        "hue": 3 * float(_unlikeness(_chroma(before) * 10, _chroma(aligned) * 10, 1)),
    }
    for side in (28, 112, 56):
        edges = [local_contrast(_at_one_contrast(resized(pixels, side)))[None] for pixels in (before, aligned)]
        differences[f"lost_{side}"] = 4 * float(_unlikeness(edges[0], edges[1], 1))
    differences["worst_lost"] = 3 * float(_unlikeness(edges[0], edges[1], 7).flatten().topk(3).values.mean())
    return differences


def _at_one_contrast(pixels: Tensor) -> Tensor:
    grey = pixels.mean(dim=0)
    return 0.2 * grey / (grey.std() + 0.01)


def _unlikeness(first: Tensor, second: Tensor, cells: int) -> Tensor:
    """Compare two stacks of planes in (cells, cells) parts. Equal ones give 0, and unrelated ones about 1."""
    difference = pooled((first - second).square().sum(dim=0), cells)
    size = pooled((first.square() + second.square()).sum(dim=0), cells)
    return difference / (size + 0.05)


def _evidence(edit: ExactEdit, comparison: _Comparison, read_words: WordReader) -> list[float]:
    match edit.kind:
        case "turn":
            return [_lead(comparison.layouts, lambda layout: layout.is_turned_as_asked)]
        case "invert":
            return [_lead(comparison.layouts, lambda layout: layout.is_inverted)]
        case "zoom in":
            return _zoom_evidence(comparison.layout.source_window, edit)
        case "zoom out":
            return _zoom_evidence(comparison.layout.output_window, edit)
        case "tint":
            return _tint_evidence(comparison, edit.colour)
        case "border":
            return _border_evidence(comparison, edit.colour)
        case "write":
            return _writing_evidence(comparison, edit, read_words)
        case _:
            return _trait_evidence(comparison, edit.kind)


def _trait_evidence(comparison: _Comparison, kind: str) -> list[float]:
    """For a kind that raises or lowers one trait: that change, and others that tell it from a similar edit."""
    changes = comparison.changes
    sign = -1 if kind in LOWERING_KINDS else 1

    match kind:
        case "brighter" | "darker":
            return [sign * changes["light"], changes["contrast"] - changes["light"]]
        case "more contrast" | "less contrast":
            return [sign * changes["contrast"], changes["contrast"] - changes["light"], changes["colourfulness"]]
        case "more colour" | "less colour":
            return [sign * changes["colourfulness"], changes["colourfulness"] - changes["contrast"]]
        case "warmer" | "cooler":
            return [sign * changes["warmth"], changes["hue"], changes["colourfulness"]]
        case "grey":
            colour_left = _chroma(comparison.after).norm(dim=0).mean()
            return [-changes["colourfulness"] / 3, log(colour_left, 0.003) + 4]
        case "vignette":
            return [changes["vignette"], changes["light"], changes["worst_lost"]]
        case _:  # blur, sharpen, grain and pixelate
            textures = _texture(comparison.after) - _texture(comparison.before)
            return [sign * changes["detail"], changes["lost_112"], *textures.tolist()]


def _lead(all_layouts: Sequence[Layout], is_right: Callable[[Layout], bool]) -> float:
    """Return how much better the best right layout matches than the best wrong one, on a log scale."""
    right = max(layout.match for layout in all_layouts if is_right(layout))
    wrong = max((layout.match for layout in all_layouts if not is_right(layout)), default=0)
    return math.log((1.02 - wrong) / (1.02 - right))


def _zoom_evidence(window: Window, edit: ExactEdit) -> list[float]:
    left, top, right, bottom = window
    area = (right - left) * (bottom - top)
    return [-2 * math.log(area), _distance_from_place(window, edit)]


def _distance_from_place(window: Window, edit: ExactEdit) -> float:
    """Return how far the window is from where the edit wants it, which is 0 if the edit names no place."""
    left, top, right, bottom = window

    distances = [0.0]
    for wanted, room_before, room_after in ((edit.across, left, 1 - right), (edit.down, top, 1 - bottom)):
        if wanted is not None:
            found = (room_before - room_after) / (room_before + room_after + 0.03)
            distances.append(2 * abs(wanted - found))
    return max(distances)


def _texture(pixels: Tensor) -> Tensor:
    """Return three traits that tell blur, grain and blocks apart."""
    grey = pixels.mean(dim=0)
    slopes = torch.cat([grey.diff(dim=0).flatten(), grey.diff(dim=1).flatten()]).abs()
    slope = log(slopes.mean(), 0.001)
    diagonals = grey.diff(dim=0).diff(dim=1).abs()

    few_steep_edges = log(slopes.square().mean().sqrt(), 0.001) - slope
    diagonal_edges = log(diagonals.mean(), 0.001) - slope
    roughness_of_plain_parts = log(pooled(diagonals, 14).quantile(0.2), 0.002)
    return torch.tensor([4 * few_steep_edges, 3 * diagonal_edges, roughness_of_plain_parts])


def _tint_evidence(comparison: _Comparison, colour: str) -> list[float]:
    wanted = torch.tensor(COLOURS[colour]).float()
    wanted = torch.nn.functional.normalize(wanted - wanted.mean(), dim=0)
    before = _chroma(comparison.before).flatten(1)
    after = _chroma(comparison.after).flatten(1)

    def share_of_that_hue(chroma: Tensor) -> float:
        return float((wanted @ chroma).mean() / (chroma.norm(dim=0).mean() + 0.01))

    def other_hues(chroma: Tensor) -> float:
        return log((chroma - wanted[:, None] * (wanted @ chroma)).norm(dim=0).mean(), 0.01)

    shift = (after - before).mean(dim=1)
    return [
        10 * float(wanted @ shift),
        2 * float(wanted @ shift / (shift.norm() + 0.01)),
        2 * share_of_that_hue(after),
        2 * (share_of_that_hue(after) - share_of_that_hue(before)),
        other_hues(before) - other_hues(after),
    ]


def _border_evidence(comparison: _Comparison, colour: str) -> list[float]:
    def rim(picture: Image.Image) -> Tensor:
        pixels = square_copy(picture)
        return torch.cat([pixels[:, 0], pixels[:, -1], pixels[:, :, 0], pixels[:, :, -1]], dim=1)

    rim_after = rim(comparison.output)
    found_colour = rim_after.mean(dim=1, keepdim=True)
    unevenness = log((rim_after - found_colour).abs().mean(), 0.01)
    distance_before = log((rim(comparison.layout.source) - found_colour).abs().mean(), 0.01)
    return [distance_before - unevenness, unevenness + 3, _distance_from_colour(colour, found_colour[:, 0])]


def _distance_from_colour(colour: str, found: Tensor) -> float:
    return 3 * float((torch.tensor(COLOURS[colour]) / 255 - found).norm()) if colour else 0.0


def _writing_evidence(comparison: _Comparison, edit: ExactEdit, read_words: WordReader) -> list[float]:
    """Cut out what has changed, and have it read. The cut is chosen in whole numbers, as a layout is."""
    output = comparison.output
    source = comparison.layout.source.resize(output.size)
    difference = ImageChops.difference(source, output).convert("L")
    smoothed = difference.filter(ImageFilter.BoxBlur(4))
    peak = max(smoothed.tobytes())
    box = smoothed.point(lambda level: 255 * (3 * level > peak)).getbbox() or (0, 0, *output.size)

    left, top, right, bottom = box

    def read(picture: Image.Image) -> tuple[float, float]:
        cut = picture.crop((left - 8, top - 8, right + 8, bottom + 8))
        return read_words(ImageOps.pad(cut, (SIDE, SIDE), color="grey"), edit.words)

    # A cat looks like the word "cat" too, so the gain over the source counts most.
    lead_before, _ = read(source)
    lead, lead_over_instruction = read(output)
    reading = [lead - lead_before, lead, lead_over_instruction]

    window = (left / output.width, top / output.height, right / output.width, bottom / output.height)

    # Letters may have an outline of another colour, so the changed pixels nearest to the wanted colour count.
    pixels = square_copy(output, box)
    changed = square_copy(difference.convert("RGB"), box)[0] ** 2
    wanted = torch.tensor(COLOURS.get(edit.colour, (0, 0, 0)))[:, None, None] / 255
    in_that_colour = weighted(torch.exp(-8 * (pixels - wanted).square().sum(dim=0)), changed)
    distance_from_colour = -log(in_that_colour, 0.03) if edit.colour else 0.0

    # Writing is a strong change in a small part, which a slight shift of the whole picture is not.
    area = (window[2] - window[0]) * (window[3] - window[1])
    strength = [math.log((peak + 5) / 30), comparison.changes["worst_lost"], -math.log(area + 0.01)]
    return [*reading, *strength, _distance_from_place(window, edit), distance_from_colour]
