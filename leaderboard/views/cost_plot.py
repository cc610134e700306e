"""The plot of a board's score against what its entries declare: their cost, their time or their size."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from editrank.outputs.run_facts import format_cost, format_seconds
from editrank.protocols.base import Scale
from editrank.results.frontier import unbeaten
from editrank.text import format_score
from leaderboard.declarations import format_size
from leaderboard.standings.tables import Row
from leaderboard.views import plots

#: With more points than this, only the unbeaten ones are named in the plot.
_MOST_LABELS = 25
#: Amounts that differ by this factor get an axis of ratios.
_WIDE_RATIO = 10


@dataclass(frozen=True)
class Measure:
    """Something of which less is better."""

    #: The submission's field, and its name in an address.
    key: str
    word: str
    axis_title: str
    in_words: Callable[[float], str]

    def of(self, row: Row) -> float | None:
        amount = getattr(row.entry.submission, self.key)
        return None if amount is None else float(amount)


MEASURES = (
    Measure("cost", "cost", "Declared cost for an edit (US dollars)", format_cost),
    Measure("seconds", "time", "Declared time for an edit (seconds)", format_seconds),
    Measure("size", "size", "Declared size (billions of parameters)", format_size),
)


@dataclass(frozen=True)
class Point:
    row: Row
    score: float
    amount: float
    #: The amount with its unit, and for a time what it ran on.
    amount_in_words: str
    is_unbeaten: bool


@dataclass(frozen=True)
class CostPlot:
    """The plot, and what its text alternative says."""

    measure: Measure
    #: The measures that at least two of the models declare.
    offered: list[Measure]
    #: The models that nothing beats on both, from the lowest amount up.
    unbeaten: list[Point]
    #: How many models do not declare this measure.
    undeclared: int
    is_logarithmic: bool
    figure: plots.Figure


def cost_plot(rows: Sequence[Row], asked_for: str, metric: str, label: str, scale: Scale) -> CostPlot | None:
    """Plot the models' `metric`, which is called `label`, against the measure asked for, or else the first on offer."""
    models = [row for row in rows if row.place]
    offered = [measure for measure in MEASURES if sum(measure.of(row) is not None for row in models) >= 2]
    if not offered:
        return None

    measure = next((one for one in offered if one.key == asked_for), offered[0])
    points = _points(models, measure, metric)
    best_points = sorted((point for point in points if point.is_unbeaten), key=lambda point: point.amount)

    amounts = [point.amount for point in points]
    positive = [amount for amount in amounts if amount]
    is_logarithmic = bool(positive) and max(positive) >= _WIDE_RATIO * min(positive)
    x_axis, zero_at = _ratio_axis(amounts) if is_logarithmic else (_plain_axis(amounts), 0)

    steps = {
        "mode": "lines",
        "x": [point.amount or zero_at for point in best_points],
        "y": [point.score for point in best_points],
        "line": {"shape": "hv", "color": "var(--series2)", "width": 1, "dash": "dot"},
        "hoverinfo": "skip",
        "hovertext": [],
    }
    layout = {
        "xaxis": plots.AXIS | x_axis | {"title": {"text": measure.axis_title, "standoff": 8}},
        "yaxis": plots.score_axis(plots.as_text(label), [point.score for point in points], scale),
        "margin": plots.MARGIN,
    }
    figure = {"data": [steps, _markers(points, label, zero_at)], "layout": layout}
    return CostPlot(measure, offered, best_points, len(models) - len(points), is_logarithmic, figure)


def _points(models: Sequence[Row], measure: Measure, metric: str) -> list[Point]:
    scores = [row.figures.scores[metric].value for row in models]
    amounts = [measure.of(row) for row in models]

    points = []
    for row, score, amount, is_unbeaten in zip(models, scores, amounts, unbeaten(scores, amounts), strict=True):
        if amount is not None:
            words = measure.in_words(amount)
            if measure.key == "seconds" and row.entry.submission.hardware:
                words += f" on {row.entry.submission.hardware}"
            points.append(Point(row, score, amount, words, is_unbeaten))
    return points


def _markers(points: Sequence[Point], label: str, zero_at: float) -> dict[str, Any]:
    # The unbeaten models come last, so that they lie on top and their labels are placed first.
    points = sorted(points, key=lambda point: (point.is_unbeaten, point.score))
    names_all = len(points) <= _MOST_LABELS

    return plots.named_points([point.row for point in points]) | {
        "x": [point.amount or zero_at for point in points],
        "y": [point.score for point in points],
        "text": [plots.point_label(point.row) if names_all or point.is_unbeaten else "" for point in points],
        "textfont": {"color": ["var(--text)" if point.is_unbeaten else "var(--muted)" for point in points]},
        "marker": {
            "size": 9,
            "symbol": ["circle" if point.is_unbeaten else "circle-open" for point in points],
            "color": ["var(--series2)" if point.is_unbeaten else "var(--series1)" for point in points],
        },
        "hovertext": [
            plots.as_text(point.row.name, f"{label}: {format_score(point.score)}", f"Declared: {point.amount_in_words}")
            for point in points
        ],
    }


def _plain_axis(amounts: Sequence[float]) -> dict[str, Any]:
    """An axis from zero, so that a small difference does not look like a large one."""
    highest = max(amounts) or 1
    return {"range": [-0.03 * highest, 1.12 * highest], "exponentformat": "none"}


def _ratio_axis(amounts: Sequence[float]) -> tuple[dict[str, Any], float]:
    """A logarithmic axis, and where 0 stands on it. Since 0 has no logarithm, it gets a tick left of the others."""
    powers = [math.log10(amount) for amount in amounts if amount]
    low, high = min(powers), max(powers)
    margin = (high - low) / 10

    leading_digits = (1, 2, 5) if high - low <= 2 else (1,)
    ticks = [digit * 10.0**power for power in range(math.floor(low), math.ceil(high) + 1) for digit in leading_digits]
    texts = {tick: f"{tick:.6f}".rstrip("0").rstrip(".") for tick in ticks if math.log10(tick) >= low - margin}

    zero_at = 10 ** (low - 2.5 * margin)
    if 0 in amounts:
        texts[zero_at] = "0"
        low = math.log10(zero_at)

    axis = {"type": "log", "range": [low - margin, high + margin], "tickvals": list(texts)}
    return axis | {"ticktext": list(texts.values())}, zero_at
