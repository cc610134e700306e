"""The data of the charts that `chart.js` draws. Plotly reads tags in its labels, so each is escaped."""

from collections.abc import Sequence
from html import escape
from typing import Any

from benchmarks.protocols.base import Protocol
from leaderboard.standings.comparisons import ComparisonRow
from leaderboard.standings.tables import Row

MOST_BARS = 13


def bars(rows: Sequence[Row], protocol: Protocol) -> dict[str, Any]:
    rows = rows[:MOST_BARS]
    shown = [one for one in protocol.dimensions if rows and one.key in rows[0].figures.scores]
    series = [(one.label, [row.figures.scores[one.key].value for row in rows]) for one in shown]
    return _chart("bars", [row.name for row in rows], series, protocol)


def radar(names: Sequence[str], lines: Sequence[ComparisonRow], protocol: Protocol) -> dict[str, Any]:
    series = [(name, [line.values[at] for line in lines]) for at, name in enumerate(names)]
    return _chart("radar", [line.label for line in lines], series, protocol)


def _chart(kind: str, labels: list[str], series: list[tuple[str, list[float]]], protocol: Protocol) -> dict[str, Any]:
    return {
        "kind": kind,
        "labels": [escape(label, quote=False) for label in labels],
        "range": [protocol.total_scale.low, protocol.total_scale.high],
        "series": [{"name": escape(name, quote=False), "values": values} for name, values in series],
    }
