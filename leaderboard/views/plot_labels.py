"""Finding room for the labels of a scatter plot, so that none overlaps a point or another label.

All lengths are in the SVG's own units. The server cannot measure the visitor's font, so widths are generous estimates
for DejaVu Sans, the widest of the usual ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

#: The largest font size that the style sheet gives a label.
FONT_SIZE = 13
LINE_HEIGHT = 16
#: How far a point's mark reaches from its centre.
POINT_RADIUS = 5

_GAP = POINT_RADIUS + 3
_SIDEWAYS_STEPS = (0, 20, 50, 100)
#: The canvas keeps track of what is taken in horizontal strips of this height.
_STRIP = 4

_EM_BY_CHARACTER = (
    dict.fromkeys("abcdeghknopqsuvxyz0123456789_", 0.65)
    | dict.fromkeys("ABCDEFGHKLNOPQRSTUVXYZ", 0.79)
    | dict.fromkeys("fijlrtIJ .,:-()/", 0.42)
)
_WIDEST_EM = 1.1


@dataclass(frozen=True)
class Spot:
    """Where a label goes. `anchor` says whether `x` is its start, middle or end. `y` is its vertical middle."""

    x: int
    y: int
    anchor: str
    #: Whether it is so far from its point that a line should join the two.
    is_distant: bool


def text_width(text: str) -> int:
    """Estimate how wide a label is at most."""
    return ceil(FONT_SIZE * sum([_EM_BY_CHARACTER.get(character, _WIDEST_EM) for character in text]))


class Canvas:
    """A rectangle from (0, 0) to (width, height) that remembers which parts of it are taken."""

    def __init__(self, width: int, height: int) -> None:
        self.width = width
        self.height = height
        # Each strip is a bit mask, with a bit for each unit of width.
        self._strips = [0] * (height // _STRIP + 1)

    def add_point(self, x: int, y: int) -> None:
        """Keep labels off a point's mark."""
        left = max(0, x - POINT_RADIUS)
        top = max(0, y - POINT_RADIUS)
        self._take(left, top, 2 * POINT_RADIUS, 2 * POINT_RADIUS)

    def add_label(self, x: int, y: int, width: int) -> Spot | None:
        """Take the free spot that is nearest to the point at (x, y). Return None if there is no room."""
        return self._adjacent_spot(x, y, width) or self._distant_spot(x, y, width)

    def _adjacent_spot(self, x: int, y: int, width: int) -> Spot | None:
        """Try the right of the point, its left, above it and below it."""
        rise = _GAP + LINE_HEIGHT // 2
        candidates = [
            (x + _GAP, x + _GAP, y, "start"),
            (x - _GAP - width, x - _GAP, y, "end"),
            (x - width // 2, x, y - rise, "middle"),
            (x - width // 2, x, y + rise, "middle"),
        ]
        for left, anchor_x, middle, anchor in candidates:
            top = middle - LINE_HEIGHT // 2
            is_inside = 0 <= left <= self.width - width and 0 <= top <= self.height - LINE_HEIGHT
            if is_inside and not self._taken_between(top, top + LINE_HEIGHT) & _mask(left, width):
                self._take(left, top, width, LINE_HEIGHT)
                return Spot(anchor_x, middle, anchor, is_distant=False)
        return None

    def _distant_spot(self, x: int, y: int, width: int) -> Spot | None:
        """Try ever farther above and below the point, and then the same again farther to its sides."""
        for sideways in _SIDEWAYS_STEPS:
            sides = self._sides(x, _GAP + sideways, width)
            for middle in self._heights_near(y):
                top = middle - LINE_HEIGHT // 2
                taken = self._taken_between(top, top + LINE_HEIGHT)

                for left, mask, edge, anchor in sides:
                    if not taken & mask:
                        self._take(left, top, width, LINE_HEIGHT)
                        return Spot(edge, middle, anchor, is_distant=True)
        return None

    def _sides(self, x: int, distance: int, width: int) -> list[tuple[int, int, int, str]]:
        """The label's left end, bit mask, anchored end and anchor, on each side of x where it fits the canvas."""
        sides = []
        if x + distance + width <= self.width:
            left = x + distance
            sides.append((left, _mask(left, width), left, "start"))
        if x - distance - width >= 0:
            left = x - distance - width
            sides.append((left, _mask(left, width), left + width, "end"))
        return sides

    def _heights_near(self, y: int) -> Iterator[int]:
        """The heights at which a label fits the canvas, from the nearest to the farthest."""
        lowest = LINE_HEIGHT // 2
        highest = self.height - LINE_HEIGHT // 2

        for distance in range(0, self.height, LINE_HEIGHT // 2):
            if lowest <= y - distance <= highest:
                yield y - distance
            if distance and lowest <= y + distance <= highest:
                yield y + distance

    def _taken_between(self, top: int, bottom: int) -> int:
        taken = 0
        for strip in self._strips[top // _STRIP : (bottom - 1) // _STRIP + 1]:
            taken |= strip
        return taken

    def _take(self, left: int, top: int, width: int, height: int) -> None:
        mask = _mask(left, width)
        last_strip = min((top + height - 1) // _STRIP, len(self._strips) - 1)
        for index in range(top // _STRIP, last_strip + 1):
            self._strips[index] |= mask


def _mask(left: int, width: int) -> int:
    return ((1 << width) - 1) << left
