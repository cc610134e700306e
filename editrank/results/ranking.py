"""Putting several results in order, with the range of places that each could hold, as a board does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from editrank.judges.students import HASH_START
from editrank.results.comparison import check_comparable, places, rank_ranges
from editrank.results.result import Result

#: Totals are rounded to this many decimals, so that the last bits of a float break no tie.
_DECIMALS = 10


@dataclass(frozen=True)
class Row:
    """A result in a ranking. The baseline, and a result without totals, have no place."""

    result: Result
    place: int | None = None
    best: int | None = None
    worst: int | None = None
    is_baseline: bool = False

    @property
    def range(self) -> str:
        """Such as "2-4", or empty if its place is sure."""
        return "" if self.best == self.worst else f"{self.best}-{self.worst}"


@dataclass(frozen=True)
class Ranking:
    """Results on the same cases under the same judge, best first. The baseline stands where its score falls."""

    rows: list[Row]
    #: "overall" or "strict".
    metric: str
    #: Sentences that a reader must know before quoting the scores.
    caveats: Sequence[str] = ()

    @property
    def first(self) -> Result:
        """Any one of the results, for what they all share."""
        return self.rows[0].result

    @property
    def ranked(self) -> list[Result]:
        return [row.result for row in self.rows if row.place]

    @property
    def baseline(self) -> Result | None:
        return next((row.result for row in self.rows if row.is_baseline), None)

    def row_of(self, result: Result) -> Row:
        return next(row for row in self.rows if row.result is result)

    @property
    def training_warning(self) -> str:
        """A sentence if the judge was trained on some of these cases, and otherwise empty."""
        judge = self.first.judge
        cases = self.first.benchmark.cases
        seen = sum(case.source.sha256[:HASH_START] in judge.trained_on for case in cases)
        return (
            f"It was trained on {seen:,} of these cases, so it may favour the models that it saw there." if seen else ""
        )


def rank_results(results: Sequence[Result], baseline: Result | None = None, caveats: Sequence[str] = ()) -> Ranking:
    for other in results[1:]:
        check_comparable(results[0], other)

    metric = results[0].benchmark.headline
    complete = [result for result in results if not result.failures]

    rows = _ranked_rows(complete, metric)
    if baseline and not baseline.failures:
        rows.append(Row(baseline, is_baseline=True))
    rows.sort(key=lambda row: -round(row.result.values[metric], _DECIMALS))

    rows += [Row(result) for result in results if result.failures]
    return Ranking(rows, metric, caveats)


def _ranked_rows(results: Sequence[Result], metric: str) -> list[Row]:
    if not results:
        return []

    values = [round(result.values[metric], _DECIMALS) for result in results]
    deviations = np.array([result.uncertainty.deviations[metric] for result in results])
    ranges = rank_ranges(values, deviations, results[0].uncertainty.estimates[metric].freedom)

    return [
        Row(result, place, best, worst)
        for result, place, (best, worst) in zip(results, places(values), ranges, strict=True)
    ]
