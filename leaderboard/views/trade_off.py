"""The plot on a board's page: following the instruction against keeping the rest, with a point for each model."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor

from editrank.agreement.dimensions import BACKGROUND, INSTRUCTION, STRUCTURE, aspects_of
from editrank.protocols.base import Dimension, Protocol, Scale
from leaderboard.standings.tables import Row
from leaderboard.views.plot_labels import Canvas, Spot, text_width

#: The size of the area inside the axes. `boards/trade_off.html` draws the axes around it.
WIDTH = 360
HEIGHT = 300
BASELINE_LABEL = "Unedited original"

#: An axis ends this far inside the area, so that no point lies on its edge.
_INSET = 14
#: The best models lie farthest right, so the x axis stops early and leaves room for their labels.
_X_LENGTH = WIDTH - 100
#: A label no wider than this fits on one side of any point.
_WIDEST_LABEL = 168
_TICK_STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50)
_MOST_STEPS = 6


@dataclass(frozen=True)
class Axis:
    """One dimension, from its lowest score to its highest."""

    dimension: Dimension
    low: float
    high: float

    @property
    def ticks(self) -> list[float]:
        """A few round numbers within the range."""
        span = self.high - self.low
        step = next((step for step in _TICK_STEPS if span <= step * _MOST_STEPS), span)
        return [multiple * step for multiple in range(ceil(self.low / step), floor(self.high / step) + 1)]

    def offset(self, score: float, length: int) -> int:
        """How far along an axis of this length a score lies."""
        share = (score - self.low) / (self.high - self.low)
        return round(_INSET + share * (length - 2 * _INSET))


@dataclass(frozen=True)
class Point:
    """One row of the table in the plot."""

    row: Row
    x: int
    y: int
    label: str
    #: None only if the plot is too crowded even for the model's position as a label.
    spot: Spot | None


@dataclass(frozen=True)
class Plot:
    """All that is drawn, and what its text alternative says."""

    following: Dimension
    keeping: Dimension
    #: Each tick's coordinate and text.
    x_ticks: list[tuple[int, str]]
    y_ticks: list[tuple[int, str]]
    points: list[Point]
    follows_best: Row
    keeps_best: Row


def trade_off_dimensions(protocol: Protocol) -> tuple[Dimension, Dimension] | None:
    """The dimensions for following the instruction and for keeping the rest, if the protocol scores them apart."""
    aspects = aspects_of(protocol)

    first_by_aspect: dict[str | None, Dimension] = {}
    for dimension in protocol.dimensions:
        first_by_aspect.setdefault(aspects[dimension.key], dimension)

    following = first_by_aspect.get(INSTRUCTION)
    keeping = first_by_aspect.get(BACKGROUND) or first_by_aspect.get(STRUCTURE)
    return (following, keeping) if following and keeping else None


def trade_off_plot(protocol: Protocol, rows: Sequence[Row]) -> Plot | None:
    """Lay out the plot. Return None if the protocol has no such trade-off, or no model has both scores."""
    dimensions = trade_off_dimensions(protocol)
    if dimensions is None:
        return None

    following, keeping = dimensions
    rows = [row for row in rows if following.key in row.figures.scores and keeping.key in row.figures.scores]
    models = [row for row in rows if row.place]
    if not models:
        return None

    # Labels are placed in this order, so the leader has first choice and the baseline comes next.
    rows.sort(key=lambda row: (row.place != 1, row.place))
    x_axis = _axis(following, rows, protocol.total_scale)
    y_axis = _axis(keeping, rows, protocol.total_scale)

    return Plot(
        following,
        keeping,
        x_ticks=[(x_axis.offset(tick, _X_LENGTH), f"{tick:g}") for tick in x_axis.ticks],
        y_ticks=[(HEIGHT - y_axis.offset(tick, HEIGHT), f"{tick:g}") for tick in y_axis.ticks],
        points=_points(rows, x_axis, y_axis),
        follows_best=max(models, key=lambda row: _score(row, following)),
        keeps_best=max(models, key=lambda row: _score(row, keeping)),
    )


def _score(row: Row, dimension: Dimension) -> float:
    return row.figures.scores[dimension.key].value


def _axis(dimension: Dimension, rows: Sequence[Row], scale: Scale) -> Axis:
    scores = [_score(row, dimension) for row in rows]

    # The margin gives the axis a length even if all scores are equal.
    margin = (scale.high - scale.low) / 20
    low = max(scale.low, min(scores) - margin)
    high = min(scale.high, max(scores) + margin)
    return Axis(dimension, low, high)


def _points(rows: Sequence[Row], x_axis: Axis, y_axis: Axis) -> list[Point]:
    canvas = Canvas(WIDTH, HEIGHT)

    centres = []
    for row in rows:
        x = x_axis.offset(_score(row, x_axis.dimension), _X_LENGTH)
        y = HEIGHT - y_axis.offset(_score(row, y_axis.dimension), HEIGHT)
        canvas.add_point(x, y)
        centres.append((x, y))

    points = []
    for row, (x, y) in zip(rows, centres, strict=True):
        label, width = _label(row)
        spot = canvas.add_label(x, y, width)
        if spot is None and row.place:
            label = f"#{row.place}"
            spot = canvas.add_label(x, y, text_width(label))
        points.append(Point(row, x, y, label, spot))
    return points


def _label(row: Row) -> tuple[str, int]:
    """A row's label and its width. A long name loses its middle, since related models differ at the end."""
    name = row.entry.submission.name if row.place else BASELINE_LABEL

    label = name
    width = text_width(label)
    kept = min(len(name) // 2, 12)
    while width > _WIDEST_LABEL:
        label = f"{name[:kept]}\u2026{name[-kept:]}"
        width = text_width(label)
        kept -= 1

    return label, width
