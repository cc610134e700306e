"""Every ranked model's score on every case of a board, by which the gallery filters and sorts its cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import numpy as np
from django.db.models import Q, QuerySet

from benchmarks.models import Case
from leaderboard.models import Board, Breakdown
from leaderboard.standings import tables
from leaderboard.standings.figures import case_values
from leaderboard.standings.ranking.metrics import Array

#: The orders that the gallery offers, with their labels.
ORDERS = {
    "": "As in the benchmark",
    "hardest": "Hardest first",
    "easiest": "Easiest first",
    "divisive": "Where models differ most",
}
_MAX_SEARCH_WORDS = 10


@dataclass(frozen=True)
class ScoreGrid:
    """The overall score of each row of a board's table on each case."""

    rows: list[tables.Row]
    #: Each case's column, by its primary key.
    columns: dict[int, int]
    #: The shape is (rows, cases).
    scores: Array
    #: Each case's mean and standard deviation over the ranked models, which leaves out the baseline.
    means: Array
    spreads: Array

    def models_on(self, case: Case) -> list[tuple[tables.Row, float]]:
        """Every row with its score on one case, best first."""
        scores = self.scores[:, self.columns[case.pk]]
        best_first = np.argsort(-scores, kind="stable")
        return [(self.rows[index], float(scores[index])) for index in best_first]

    def choose(
        self, cases: QuerySet[Case], text: str, least: float | None, most: float | None, order: str
    ) -> list[int]:
        """Filter cases, and return their primary keys in one of `ORDERS`.

        A case stays if each word of `text` is in its instruction or id, and its mean score is from `least` to `most`.
        """
        for word in text.split()[:_MAX_SEARCH_WORDS]:
            cases = cases.filter(Q(instruction__icontains=word) | Q(key__icontains=word))
        case_ids = np.array(cases.values_list("pk", flat=True), int)
        columns = np.array([self.columns[pk] for pk in case_ids.tolist()], int)

        means = self.means[columns]
        lower_bound = -np.inf if least is None else least
        upper_bound = np.inf if most is None else most
        in_bounds = (means >= lower_bound) & (means <= upper_bound)

        keys_by_order = {"hardest": means, "easiest": -means, "divisive": -self.spreads[columns]}
        sort_keys = keys_by_order.get(order, columns)
        sorted_indices = np.argsort(sort_keys[in_bounds], kind="stable")
        return list(case_ids[in_bounds][sorted_indices].tolist())


def score_grid(board: Board) -> ScoreGrid:
    """A board's grid. It is cached until the board changes, so callers share it and must not change it."""
    return _cached_grid(board, board.changed_at)


@lru_cache(maxsize=8)
def _cached_grid(board: Board, changed_at: datetime) -> ScoreGrid:
    """`changed_at` is only there to be part of the cache's key."""
    protocol = board.version.protocol
    table_rows = tables.table(board).rows
    case_ids = board.version.cases_in(board.language).values_list("pk", flat=True)
    columns = {pk: column for column, pk in enumerate(case_ids)}

    # The overall score is the first metric. Copying its column lets the other metrics be freed.
    breakdowns = Breakdown.objects.filter(pk__in=[row.standing for row in table_rows]).iterator(50)
    scores_by_standing = {breakdown.pk: case_values(protocol, breakdown)[:, 0].copy() for breakdown in breakdowns}

    rows = [row for row in table_rows if row.standing in scores_by_standing]
    scores = np.array([scores_by_standing[row.standing] for row in rows]).reshape(len(rows), len(columns))

    is_ranked = [bool(row.place) for row in rows]
    ranked_scores = scores[is_ranked] if any(is_ranked) else np.zeros((1, len(columns)))
    return ScoreGrid(rows, columns, scores, ranked_scores.mean(axis=0), ranked_scores.std(axis=0))


def sorted_cases(pks: Sequence[int]) -> list[Case]:
    """Load cases in the order of their primary keys in `pks`."""
    case_by_id = Case.objects.select_related("category__parent").in_bulk(pks)
    return [case_by_id[pk] for pk in pks]
