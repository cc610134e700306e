"""The data of the charts that `chart.js` draws with Plotly."""

from collections.abc import Sequence
from html import escape
from typing import Any

from editrank.protocols.base import Protocol
from editrank.text import format_score
from leaderboard.standings.comparisons import ComparisonRow
from leaderboard.standings.tables import Row

MOST_BARS = 13


def bars(rows: Sequence[Row], protocol: Protocol) -> dict[str, Any]:
    """Describe a bar chart of the first rows' models, with one series for each dimension."""
    rows = rows[:MOST_BARS]

    series = []
    for dimension in protocol.dimensions:
        if rows and dimension.key in rows[0].figures.scores:
            values = [row.figures.scores[dimension.key].value for row in rows]
            series.append((dimension.label, values))

    return _chart("bars", [row.name for row in rows], series, protocol)


def radar(names: Sequence[str], lines: Sequence[ComparisonRow], protocol: Protocol) -> dict[str, Any]:
    """Describe a radar chart, with a spoke for each line of a comparison and one series for each named model."""
    series = []
    for index, name in enumerate(names):
        values = [line.values[index] for line in lines]
        series.append((name, values))

    return _chart("radar", [line.label for line in lines], series, protocol)


def _chart(kind: str, labels: list[str], series: list[tuple[str, list[float]]], protocol: Protocol) -> dict[str, Any]:
    # Plotly reads HTML tags in its labels, so every label and name is escaped.
    return {
        "kind": kind,
        "labels": [escape(label, quote=False) for label in labels],
        "range": [protocol.total_scale.low, protocol.total_scale.high],
        "series": [_series(name, values) for name, values in series],
    }


def _series(name: str, values: list[float]) -> dict[str, Any]:
    """`texts` are the values as the chart writes them, rounded as on every page."""
    return {"name": escape(name, quote=False), "values": values, "texts": [format_score(value) for value in values]}
