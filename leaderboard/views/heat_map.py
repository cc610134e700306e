"""The heat map on a board's page, with a row for each model and a column for each category."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from benchmarks.models import Category
from benchmarks.rounding import format_score
from leaderboard.standings.figures import by_category
from leaderboard.standings.tables import Row
from leaderboard.views.board_state import BoardState
from leaderboard.views.scope import Scope

SHADES = 6

#: A score as it is printed, its shade, and whether it is the best of its column.
Cell = tuple[str, int, bool]


def heat_map(state: BoardState, rows: Sequence[Row]) -> dict[str, Any] | None:
    """Lay out the rows' scores on the selected metric. Return None if there would be fewer than two columns."""
    metric = state.view.metric
    figures = by_category(state.protocol, [row.standing for row in rows], state.view.subset)

    columns = []
    cells_by_column = []
    for category in _leaf_categories(state.scope):
        column = [figures.get((row.standing, category.key)) for row in rows]
        scored = [row_figures for row_figures in column if row_figures and metric in row_figures.scores]
        if not scored or len(scored) < len(rows):
            continue

        scores = [row_figures.scores[metric].value for row_figures in scored]
        columns.append((category, scored[0].cases))
        cells_by_column.append(_column_cells(rows, scores))

    if len(columns) < 2:
        return None

    cells_by_row = zip(*cells_by_column, strict=True)
    return {"columns": columns, "rows": list(zip(rows, cells_by_row, strict=True))}


def _leaf_categories(scope: Scope) -> list[Category]:
    """Return the subcategories of the selected category, or else every category that has none of its own."""
    if scope.inner:
        return scope.inner

    parent_ids = {category.parent_id for category in scope.categories}
    return [category for category in scope.categories if category.pk not in parent_ids]


def _column_cells(rows: Sequence[Row], scores: list[float]) -> list[Cell]:
    """Shade each score by its place in the column, so that one poor model does not make the others look alike."""
    ranked_scores = sorted(score for row, score in zip(rows, scores, strict=True) if row.place)
    top_position = max(1, len(ranked_scores) - 1)

    cells = []
    for row, score in zip(rows, scores, strict=True):
        if row.place:
            position = bisect_left(ranked_scores, score)
            shade = round((SHADES - 1) * position / top_position)
            is_best = score == ranked_scores[-1]
        else:
            # The baseline has no place.
            shade = 0
            is_best = False
        cells.append((format_score(score), shade, is_best))
    return cells
