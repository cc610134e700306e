"""Storing an entry's standing once its run is finished: its scores by case, its totals and their intervals."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from editrank.protocols.arithmetic import MissingRule
from editrank.results.case_result import CaseResult
from editrank.results.result import Result
from leaderboard.models import Board, Breakdown, Entry, Slice, Standing
from leaderboard.standings.figures import EDITED_CODE, UNCHANGED_CODE
from leaderboard.standings.results import EntryCaseResult, board_result, case_results


def store_standing(entry: Entry) -> None:
    """Store a new standing for an entry whose run is finished. An entry that owes outputs gets none."""
    if entry.owed:
        return

    results = _entry_results(entry)
    result = board_result(entry.board, results)

    authors_subsets = {slug: _authors_totals(result, cases) for slug, cases in result.cases_by_subset.items()}
    standing = Standing.objects.create(
        entry=entry, authors_subsets=authors_subsets, **_authors_totals(result, result.cases)
    )
    _store_result(standing, result, results)

    entry.standing = standing
    entry.save(update_fields=["standing"])


def store_estimates(standing: Standing, board: Board, results: Sequence[EntryCaseResult]) -> None:
    """Give a standing that exists its breakdown and its slices."""
    _store_result(standing, board_result(board, results), results)


def _store_result(standing: Standing, result: Result, results: Sequence[EntryCaseResult]) -> None:
    """Store a breakdown, and a slice with totals and intervals for each subset and category. No page resamples."""
    codes = [_status_code(one) for one in results]
    Breakdown.objects.create(standing=standing, marks="".join(codes), scores=result.scores.astype("<f8").tobytes())

    slices = []
    for (subset, category), indices in result.scopes.items():
        uncertainty = result.uncertainty_in((subset, category))
        assert uncertainty.estimates, "a finished run has every verdict"

        counts = Counter(codes[index] for index in indices)
        figures = {
            "cases": len(indices),
            "judged": counts[EDITED_CODE] + counts[UNCHANGED_CODE],
            "unchanged": counts[UNCHANGED_CODE],
            "metrics": {key: [one.value, one.margin, one.freedom] for key, one in uncertainty.estimates.items()},
        }
        packed = uncertainty.deviations.astype("<f2").tobytes()
        slices.append(Slice(standing=standing, subset=subset, category=category, figures=figures, deviations=packed))
    Slice.objects.bulk_create(slices)


def _entry_results(entry: Entry) -> list[EntryCaseResult]:
    version = entry.board.version
    cases = list(version.cases_in(entry.board.language))
    outputs = entry.submission.outputs.filter(case__version=version)
    return case_results(entry.run, entry.board.version.protocol, cases, outputs)


def _status_code(result: EntryCaseResult) -> str:
    if result.status != "ok":
        return result.status[0]
    if result.outputs and all(output.unchanged for output in result.outputs):
        return UNCHANGED_CODE
    return EDITED_CODE


def _authors_totals(result: Result, cases: Sequence[CaseResult]) -> dict[str, Any]:
    """The totals by the benchmark authors' rule, which leaves out the cases that lack an output."""
    summary = result.totals_of(cases, MissingRule.DROP).overall
    if summary is None:
        return {"authors_overall": None, "authors_dimensions": {}}
    return {"authors_overall": summary.overall, "authors_dimensions": summary.dimensions}
