"""Where the marks go in the plot of a model's revisions. Each revision has a row, and all rows share one axis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from leaderboard.standings.figures import Score
from leaderboard.standings.profiles import Revision


@dataclass(frozen=True)
class PlotRow:
    """One revision. Its score and the ends of its interval are given as percentages of the axis, such as "12.5%"."""

    revision: Revision
    previous: Revision | None
    start: str
    point: str
    end: str


@dataclass(frozen=True)
class RevisionPlot:
    """The rows, and the whole numbers at which the axis begins and ends."""

    rows: list[PlotRow]
    low: int
    high: int


def revision_plot(revisions: Sequence[Revision]) -> RevisionPlot | None:
    """Lay out the plot. A single revision makes none."""
    if len(revisions) < 2:
        return None

    intervals = [_interval(revision.score) for revision in revisions]
    highest = max(end for _, end in intervals)
    low = math.floor(min(start for start, _ in intervals))
    high = max(math.ceil(highest), low + 1)

    def position(value: float) -> str:
        return f"{100 * (value - low) / (high - low):.1f}%"

    rows = []
    previous = None
    for revision, (start, end) in zip(revisions, intervals, strict=True):
        rows.append(PlotRow(revision, previous, position(start), position(revision.score.value), position(end)))
        previous = revision
    return RevisionPlot(rows, low, high)


def _interval(score: Score) -> tuple[float, float]:
    """A score from too few cases has no interval, and is drawn as a point alone."""
    if score.low is None or score.high is None:
        return score.value, score.value
    return score.low, score.high
