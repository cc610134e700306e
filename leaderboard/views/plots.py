"""The site's plots, as the figures that `static/js/plots.js` hands to Plotly.

A colour is named as in the style sheet, such as "var(--accent)", so that it follows the dark mode. Plotly reads HTML
tags in its texts, so whatever a user wrote goes through `as_text`.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from editrank.agreement.sets import BACKGROUND, INSTRUCTION, STRUCTURE, aspects_of
from editrank.protocols.base import Dimension, Protocol, Scale
from editrank.text import format_score
from leaderboard.standings.comparisons import ComparisonRow
from leaderboard.standings.profiles import Revision
from leaderboard.standings.tables import Row

#: Plotly's `data` and `layout`. A trace's `customdata` holds the address that each of its points leads to.
Figure = dict[str, Any]

#: In Latin letters. A label of this length fits beside its point on a phone.
_LONGEST_LABEL = 20
_BASELINE_LABEL = "Unedited original"
AXIS = {"gridcolor": "var(--line)", "zeroline": False, "fixedrange": True, "automargin": True}
MARGIN = {"l": 8, "r": 8, "t": 8, "b": 8}


@dataclass(frozen=True)
class TradeOff:
    """The plot of following the instruction against keeping the rest, and what its text alternative says."""

    following: Dimension
    keeping: Dimension
    follows_best: Row
    keeps_best: Row
    figure: Figure


def trade_off_dimensions(protocol: Protocol) -> tuple[Dimension, Dimension] | None:
    """The dimensions for following the instruction and for keeping the rest, if the protocol scores them apart."""
    if not protocol.has_original:
        return None

    aspects = aspects_of(protocol)

    first_by_aspect: dict[str | None, Dimension] = {}
    for dimension in protocol.dimensions:
        first_by_aspect.setdefault(aspects[dimension.key], dimension)

    following = first_by_aspect.get(INSTRUCTION)
    keeping = first_by_aspect.get(BACKGROUND) or first_by_aspect.get(STRUCTURE)
    return (following, keeping) if following and keeping else None


def trade_off(protocol: Protocol, rows: Sequence[Row]) -> TradeOff | None:
    """Plot a point for each row. Return None if the protocol has no such trade-off, or no model has both scores."""
    dimensions = trade_off_dimensions(protocol)
    if dimensions is None:
        return None

    following, keeping = dimensions
    rows = [row for row in rows if following.key in row.figures.scores and keeping.key in row.figures.scores]
    models = [row for row in rows if row.place]
    if not models:
        return None

    # The leader comes last, and the baseline before it. So they lie on top, and their labels are placed first.
    rows.sort(key=lambda row: (row.place != 1, row.place), reverse=True)
    x_scores = [_score(row, following) for row in rows]
    y_scores = [_score(row, keeping) for row in rows]

    points = named_points(rows) | {
        "x": x_scores,
        "y": y_scores,
        "textfont": {"color": [{0: "var(--muted)", 1: "var(--warn)"}.get(row.place, "var(--text)") for row in rows]},
        "marker": {
            "size": 9,
            "symbol": ["circle" if row.place else "circle-open" for row in rows],
            "color": [{0: "var(--muted)", 1: "var(--series2)"}.get(row.place, "var(--series1)") for row in rows],
        },
        "hovertext": [_describe_point(row, dimensions) for row in rows],
    }
    layout = {
        "xaxis": score_axis("Follows the instruction \N{RIGHTWARDS ARROW}", x_scores, protocol.total_scale),
        "yaxis": score_axis("Keeps the rest \N{RIGHTWARDS ARROW}", y_scores, protocol.total_scale),
        "margin": MARGIN,
    }
    return TradeOff(
        following,
        keeping,
        follows_best=max(models, key=lambda row: _score(row, following)),
        keeps_best=max(models, key=lambda row: _score(row, keeping)),
        figure={"data": [points], "layout": layout},
    )


def named_points(rows: Sequence[Row]) -> dict[str, Any]:
    """The part of a trace that names each row's point and links it to its entry. The last label is placed first."""
    return {
        "mode": "markers+text",
        "text": [point_label(row) for row in rows],
        "cliponaxis": False,
        "textposition": "auto",
        "textrank": list(range(len(rows), 0, -1)),
        "hoverinfo": "text",
        "customdata": ["" if row.withdrawn else row.entry.get_absolute_url() for row in rows],
    }


def point_label(row: Row) -> str:
    return as_text(_shortened(row.name) if row.place else _BASELINE_LABEL)


def _score(row: Row, dimension: Dimension) -> float:
    return row.figures.scores[dimension.key].value


def _describe_point(row: Row, dimensions: Sequence[Dimension]) -> str:
    scores = [f"{dimension.label}: {format_score(_score(row, dimension))}" for dimension in dimensions]
    return as_text(row.entry.submission.name, *scores)


def _shortened(name: str) -> str:
    """A long name loses its middle, since related models differ at the end."""
    wide_characters = sum(unicodedata.east_asian_width(character) in "WF" for character in name)
    if len(name) + wide_characters <= _LONGEST_LABEL:  # A wide character takes the room of two.
        return name

    longest = _LONGEST_LABEL // 2 if wide_characters else _LONGEST_LABEL
    kept = longest // 2 - 1
    return f"{name[:kept]}\N{HORIZONTAL ELLIPSIS}{name[-kept:]}"


def score_axis(title: str, scores: Sequence[float], scale: Scale) -> dict[str, Any]:
    """An axis over the part of the scale where the scores lie. Its margin gives it a length even if all are equal."""
    margin = (scale.high - scale.low) / 12
    low = max(scale.low, min(scores) - margin)
    high = min(scale.high, max(scores) + margin)
    return AXIS | {"title": {"text": title, "standoff": 8}, "range": [low, high]}


@dataclass(frozen=True)
class RevisionPlot:
    """The plot of a model's revisions on one board, with the list that says the same in words."""

    #: Each revision, and the one before it.
    rows: list[tuple[Revision, Revision | None]]
    figure: Figure


def revision_plot(revisions: Sequence[Revision]) -> RevisionPlot | None:
    """Plot each revision's score and interval over its number in the list. A single revision makes no plot."""
    if len(revisions) < 2:
        return None

    # A score from too few cases has no interval, and is drawn as a point alone.
    scores = [revision.score for revision in revisions]
    above = [None if score.high is None else score.high - score.value for score in scores]
    below = [None if score.low is None else score.value - score.low for score in scores]

    points = {
        "mode": "markers",
        "x": list(range(1, len(revisions) + 1)),
        "y": [score.value for score in scores],
        "error_y": {"array": above, "arrayminus": below, "color": "var(--accent)", "width": 0},
        "marker": {"size": 9, "color": "var(--accent)"},
        "hoverinfo": "text",
        "hovertext": [as_text(revision.name, format_score(revision.score.value)) for revision in revisions],
        "customdata": [revision.entry.get_absolute_url() for revision in revisions],
    }
    numbers = {
        "title": {"text": "Number in the list", "standoff": 8},
        "dtick": 1 + len(revisions) // 12,
        "showgrid": False,
    }
    layout = {"xaxis": AXIS | numbers, "yaxis": AXIS, "margin": MARGIN}

    rows = list(zip(revisions, [None, *revisions[:-1]], strict=True))
    return RevisionPlot(rows, {"data": [points], "layout": layout})


def radar(names: Sequence[str], lines: Sequence[ComparisonRow], scale: Scale) -> Figure:
    """Plot a comparison, with a spoke for each of its lines and a loop for each named model."""
    angles = [360 * index / len(lines) for index in range(len(lines))]
    closed_loop = [*lines, lines[0]]

    loops = []
    for index, name in enumerate(names):
        scores = [f"{line.label}: {format_score(line.values[index])}" for line in closed_loop]
        loop = {
            "type": "scatterpolar",
            "r": [line.values[index] for line in closed_loop],
            "theta": [*angles, angles[0]],
            "line": {"color": f"var(--series{index + 1})", "width": 2},
            "hoverinfo": "text",
            "hovertext": [as_text(name, score) for score in scores],
        }
        loops.append(loop)

    spokes = {
        "tickvals": angles,
        "ticktext": [as_text(line.label) for line in lines],
        "ticks": "",
        "rotation": 90,
        "direction": "clockwise",
        "gridcolor": "var(--line)",
        "linecolor": "var(--line)",
    }
    between_two_spokes = 90 - 180 / len(lines)
    rings = {
        "range": [scale.low, scale.high],
        "angle": between_two_spokes,
        "tickangle": between_two_spokes,
        "showline": False,
        "gridcolor": "var(--line)",
    }
    return {"data": loops, "layout": {"polar": {"bgcolor": "var(--card)", "angularaxis": spokes, "radialaxis": rings}}}


def as_text(*lines: str) -> str:
    """Write lines so that Plotly shows them as they are."""
    return "<br>".join(escape(line, quote=False) for line in lines)
