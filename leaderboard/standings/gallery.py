"""Every ranked model's score on every case of a board."""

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

ORDERS = {
    "": "As in the benchmark",
    "hardest": "Hardest first",
    "easiest": "Easiest first",
    "divisive": "Where models differ most",
}


@dataclass(frozen=True)
class ScoreGrid:
    rows: list[tables.Row]
    #: Each case's column.
    columns: dict[int, int]
    #: (rows, cases): overall scores. The mean and the spread are over the ranked models.
    scores: Array
    means: Array
    spreads: Array

    def models_on(self, case: Case) -> list[tuple[tables.Row, float]]:
        """Best first."""
        scores = self.scores[:, self.columns[case.pk]]
        return [(self.rows[at], float(scores[at])) for at in np.argsort(-scores, kind="stable")]

    def choose(
        self, cases: QuerySet[Case], text: str, least: float | None, most: float | None, order: str
    ) -> list[int]:
        """Those whose words hold `text`, and whose mean score lies within the bounds."""
        for word in text.split()[:10]:
            cases = cases.filter(Q(instruction__icontains=word) | Q(key__icontains=word))
        pks = np.array(cases.values_list("pk", flat=True), int)
        at = np.array([self.columns[pk] for pk in pks.tolist()], int)
        means = self.means[at]
        kept = (means >= (-np.inf if least is None else least)) & (means <= (np.inf if most is None else most))
        keys = {"hardest": means, "easiest": -means, "divisive": -self.spreads[at]}.get(order, at)
        return list(pks[kept][np.argsort(keys[kept], kind="stable")].tolist())


def score_grid(board: Board) -> ScoreGrid:
    return _grid(board, board.changed_at)


@lru_cache(maxsize=8)
def _grid(board: Board, changed_at: datetime) -> ScoreGrid:
    rows, protocol = tables.table(board).rows, board.version.protocol
    columns = {pk: at for at, pk in enumerate(board.version.cases_in(board.language).values_list("pk", flat=True))}
    breakdowns = Breakdown.objects.filter(pk__in=[row.standing for row in rows]).iterator(50)
    found = {one.pk: case_values(protocol, one)[:, 0].copy() for one in breakdowns}
    rows = [row for row in rows if row.standing in found]
    scores = np.array([found[row.standing] for row in rows]).reshape(len(rows), len(columns))
    ranked = (
        scores[[bool(row.place) for row in rows]] if any(row.place for row in rows) else np.zeros((1, len(columns)))
    )
    return ScoreGrid(rows, columns, scores, ranked.mean(axis=0), ranked.std(axis=0))


def sorted_cases(pks: Sequence[int]) -> list[Case]:
    found = Case.objects.select_related("category__parent").in_bulk(pks)
    return [found[pk] for pk in pks]
