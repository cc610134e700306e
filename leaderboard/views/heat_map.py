"""The heat map on a board's page, with a row for each model and a column for each category."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple

from benchmarks.models import Category
from editrank.text import format_score
from leaderboard.models import Slice
from leaderboard.models.estimates import RANKED_DECIMALS
from leaderboard.standings.tables import Row, ahead_of_gaps
from leaderboard.views.board_state import BoardState
from leaderboard.views.scope import Scope

SHADES = 6

#: A score as it is printed, its shade, and whether it is the best of its column.
Cell = tuple[str, int, bool]


class _CategoryScore(NamedTuple):
    value: float
    text: str
    cases: int


def heat_map(state: BoardState, rows: Sequence[Row]) -> dict[str, Any] | None:
    """Lay out the rows' scores on the selected metric. Return None if there would be fewer than two columns."""
    board, view = state.board, state.view
    standings = tuple(row.standing for row in rows)
    stored = _category_scores(standings, view.subset or "", view.metric, board.pk, board.changed_at)
    is_ranked = [bool(row.place) for row in rows]

    columns = []
    cells_by_column = []
    for category in _leaf_categories(state.scope):
        by_standing = stored.get(category.key, {})
        if not rows or len(by_standing) < len(rows):
            continue

        scores = [by_standing[standing] for standing in standings]
        columns.append((category, scores[0].cases))

        # Where a removed entry was ahead of all these rows, none of them is the best.
        has_best = True
        if state.table.gaps:
            has_best = not ahead_of_gaps(board, replace(view, category=category.key)).isdisjoint(standings)
        cells_by_column.append(_column_cells(scores, is_ranked, has_best=has_best))

    if len(columns) < 2:
        return None

    cells_by_row = zip(*cells_by_column, strict=True)
    return {"columns": columns, "rows": list(zip(rows, cells_by_row, strict=True))}


@lru_cache(maxsize=48)
def _category_scores(
    standings: tuple[int, ...], subset: str, metric: str, board_id: int, changed_at: datetime
) -> dict[str, dict[int, _CategoryScore]]:
    """One metric's scores, by category key and standing id. Like a table, they are cached until the board changes.

    `board_id` and `changed_at` are only there to be part of the cache's key.
    """
    slices = Slice.objects.filter(standing__in=standings, subset=subset)

    scores: dict[str, dict[int, _CategoryScore]] = {}
    for standing, category, figures in slices.values_list("standing", "category", "figures"):
        if metric in figures["metrics"]:
            exact_value, _margin, _freedom = figures["metrics"][metric]
            value = round(exact_value, RANKED_DECIMALS)
            scores.setdefault(category, {})[standing] = _CategoryScore(value, format_score(value), figures["cases"])
    return scores


def _leaf_categories(scope: Scope) -> list[Category]:
    """Return the subcategories of the selected category, or else every category that has none of its own."""
    if scope.inner:
        return scope.inner

    parent_ids = {category.parent_id for category in scope.categories}
    return [category for category in scope.categories if category.pk not in parent_ids]


def _column_cells(scores: list[_CategoryScore], is_ranked: list[bool], *, has_best: bool) -> list[Cell]:
    """Shade each score by its place in the column, so that one poor model does not make the others look alike."""
    ranked_scores = sorted(score.value for score in compress(scores, is_ranked))
    top_position = max(1, len(ranked_scores) - 1)

    cells = []
    for (value, text, _), ranked in zip(scores, is_ranked, strict=True):
        if ranked:
            position = bisect_left(ranked_scores, value)
            shade = round((SHADES - 1) * position / top_position)
            is_best = has_best and value == ranked_scores[-1]
        else:
            # The baseline has no place.
            shade = 0
            is_best = False
        cells.append((text, shade, is_best))
    return cells
