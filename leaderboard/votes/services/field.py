"""The outputs of a board that can be voted on."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import numpy as np

from benchmarks.models import Case, Category
from editrank.results.votes.outcomes import Array
from leaderboard.models import Board, Output
from leaderboard.standings.gallery import score_grid
from leaderboard.standings.tables import Row


@dataclass(frozen=True)
class Field:
    """A board's ranked entries and its cases. Arrays have a row for each entry and a column for each case."""

    #: In the order of their submissions' ids.
    rows: list[Row]
    submission_ids: list[int]
    case_ids: list[int]
    #: The id of each case's category.
    category_ids: Array
    #: The judge's headline scores.
    scores: Array
    can_be_shown: Array

    def cases_in(self, category: Category) -> Array:
        """Say which columns are of this category or of one below it."""
        return np.isin(self.category_ids, [category.pk, *category.children.values_list("pk", flat=True)])


def field_of(board: Board) -> Field:
    """It is cached until the board changes, so callers share it and must not change it."""
    return _cached_field(board, board.changed_at)


@lru_cache(maxsize=16)
def _cached_field(board: Board, changed_at: datetime) -> Field:
    """`changed_at` is only there to be part of the cache's key."""
    grid = score_grid(board, board.headline)
    ranked = [index for index, row in enumerate(grid.rows) if row.place]
    ranked.sort(key=lambda index: grid.rows[index].entry.submission_id)
    rows = [grid.rows[index] for index in ranked]

    cases = list(board.version.cases_in(board.language))
    can_be_shown = np.array(
        [[has_one_result(case) and not grid.lacks_output(row.entry, case) for case in cases] for row in rows], bool
    )
    return Field(
        rows=rows,
        submission_ids=[row.entry.submission_id for row in rows],
        case_ids=[case.pk for case in cases],
        category_ids=np.array([case.category_id for case in cases], int),
        scores=grid.scores[ranked][:, [grid.columns[case.pk] for case in cases]],
        can_be_shown=can_be_shown.reshape(len(rows), len(cases)),
    )


def has_one_result(case: Case) -> bool:
    """Of several turns, voters see the last. Two routes cannot be shown as one output."""
    return len(case.slots) == 1 or bool(case.turns)


def result_asset(submission_id: int, case: Case) -> str | None:
    """The hash of the output that voters see. It is None if there is none, or if it is no longer kept."""
    outputs = Output.objects.filter(submission=submission_id, case=case, slot=case.slots[-1])
    return outputs.values_list("asset", flat=True).first()
