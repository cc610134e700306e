"""Two to five entries of one board against the first of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.models import Case
from leaderboard.models import Board, Breakdown, Entry, Slice
from leaderboard.standings.figures import Figures, case_values, deviations_of
from leaderboard.standings.ranking.metrics import metrics
from leaderboard.standings.ranking.pairs import Difference, most_different_cases, wins_ties_losses
from leaderboard.standings.ranking.resampling import margin

MIN_ENTRIES, MAX_ENTRIES = 2, 5
MOST_DIFFERENT_CASES = 8


@dataclass(frozen=True)
class ComparisonRow:
    label: str
    cases: int
    values: list[float]
    #: Of each entry after the first.
    differences: list[Difference]


class Comparison:
    def __init__(self, board: Board, entries: Sequence[Entry], subset: str | None) -> None:
        self._protocol, self._standings = board.version.protocol, [entry.standing_id for entry in entries]
        slices = Slice.objects.filter(standing__in=self._standings, subset=subset or "")
        self._slices = {(one.standing_id, one.category): one for one in slices}
        breakdowns = Breakdown.objects.in_bulk(self._standings)
        self._values = np.stack([case_values(self._protocol, breakdowns[pk]) for pk in self._standings])
        self._order = {
            pk: at for at, pk in enumerate(board.version.cases_in(board.language).values_list("pk", flat=True))
        }

    def line(self, label: str, category: str | None, metric: str) -> ComparisonRow | None:
        """None where the metric applies to no case of the category."""
        slices = [self._slices[pk or 0, category or ""] for pk in self._standings]
        figures = [Figures.of(self._protocol, one.figures) for one in slices]
        if metric not in figures[0].scores:
            return None
        scores = [one.scores[metric] for one in figures]
        first, *others = (deviations_of(self._protocol, one.deviations, metric).astype(float) for one in slices)
        differences = [
            Difference(score.value - scores[0].value, margin(other - first, score.freedom))
            for score, other in zip(scores[1:], others, strict=True)
        ]
        return ComparisonRow(label, figures[0].cases, [score.value for score in scores], differences)

    def case_by_case(
        self, cases: Sequence[int], metric: str
    ) -> tuple[list[tuple[int, int, int]], list[tuple[Case, list[float]]]]:
        """Each later entry's wins, ties and losses against the first, and the cases where all differ most."""
        scores = self._values[:, [self._order[pk] for pk in cases], list(metrics(self._protocol)).index(metric)]
        applying = ~np.isnan(scores[0])
        scores, pks = scores[:, applying], np.array(cases)[applying].tolist()
        telling = most_different_cases(scores, MOST_DIFFERENT_CASES) if pks else []
        found = Case.objects.select_related("category__parent").in_bulk([pks[at] for at in telling])
        records = [wins_ties_losses(other, scores[0], self._protocol.scale) for other in scores[1:]]
        return records, [(found[pks[at]], scores[:, at].tolist()) for at in telling]
