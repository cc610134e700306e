"""Storing an entry's standing once its run is finished: its scores by case, its totals and their intervals."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from editrank.cases import benchmark as core
from editrank.judges.base import JudgeFacts
from editrank.protocols.arithmetic import MissingRule
from editrank.results.case_result import CaseResult
from editrank.results.result import Result
from leaderboard.models import Board, Breakdown, Entry, Slice, Standing
from leaderboard.standings.figures import EDITED_CODE, UNCHANGED_CODE
from leaderboard.standings.results import EntryCaseResult, case_results, core_case


def store_standing(entry: Entry) -> None:
    """Store a new standing for an entry whose run is finished. An entry that owes outputs gets none."""
    if entry.owed:
        return

    version = entry.board.version
    cases = list(version.cases_in(entry.board.language))
    outputs = entry.submission.outputs.filter(case__version=version)
    store_results(entry, case_results(entry.run, version.protocol, cases, outputs))


def store_results(entry: Entry, results: Sequence[EntryCaseResult]) -> None:
    """Make an entry's results on all of its board's cases into its current standing."""
    result = _board_result(entry.board, results)
    codes = [_status_code(one) for one in results]

    authors_subsets = {slug: _authors_totals(result, cases) for slug, cases in result.cases_by_subset.items()}
    standing = Standing.objects.create(
        entry=entry, authors_subsets=authors_subsets, **_authors_totals(result, result.cases)
    )
    Breakdown.objects.create(standing=standing, marks="".join(codes), scores=result.scores.astype("<f8").tobytes())
    Slice.objects.bulk_create(_slices(standing, result, codes))

    entry.standing = standing
    entry.save(update_fields=["standing"])


def _board_result(board: Board, results: Sequence[EntryCaseResult]) -> Result:
    """An entry's results on all of a board's cases, as the `Result` that the library gives for the same verdicts."""
    version = board.version
    protocol = version.protocol
    cases = [core_case(result.case, protocol) for result in results]

    benchmark = core.Benchmark(
        version.benchmark.slug, protocol, board.language, cases, cases, lambda: version.digest, board.headline
    )
    judge = JudgeFacts(board.judge.name, board.judge.fingerprint, protocol)
    pairs = zip(cases, results, strict=True)
    return Result("", benchmark, judge, [CaseResult(protocol, case, one.status, one.scores) for case, one in pairs])


def _slices(standing: Standing, result: Result, codes: Sequence[str]) -> list[Slice]:
    """The totals and intervals of each subset and category, so that no page has to resample."""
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
    return slices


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
