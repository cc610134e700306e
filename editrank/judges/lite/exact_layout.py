"""Finds how an output was turned, inverted or zoomed against its source, where the instruction asks for that.

Choosing the best of many layouts would turn a rounding error into a jump. So all matching here is in whole numbers,
which come out the same on every processor.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from PIL import Image, ImageOps
from scipy.signal import correlate

from editrank.judges.lite.exact_requests import ExactEdit, Turn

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
            match, output_window = _best_window(output, shown.crop(box_of(shown, source_window)))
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
    without_gaps = on_own_canvas.resize(picture.size, box=box_of(picture, _centred_window(share)))
    return [whole, on_own_canvas, without_gaps]


def _centred_window(share: float) -> Window:
    margin = (1 - share) / 2
    return margin, margin, 1 - margin, 1 - margin


def box_of(picture: Image.Image, window: Window) -> Window:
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
