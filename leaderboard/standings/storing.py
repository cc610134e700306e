"""Storing an entry's standing once its run is finished: its scores by case, its totals and their intervals."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db import transaction

from benchmarks.models import Case
from benchmarks.services.assets import stored_sketch
from editrank.media.similarity import alike
from editrank.protocols.arithmetic import ACCURACY, OVERALL, STRICT, MissingRule, case_metrics, metrics
from editrank.protocols.base import Protocol, Summary
from editrank.results.intervals import Estimate, estimate, seed_for
from leaderboard.models import Board, Breakdown, Entry, Output, Slice, Standing
from leaderboard.models.boards import mark_boards_changed
from leaderboard.standings import figures as stored_figures
from leaderboard.standings.results import (
    CaseResult,
    Status,
    case_results,
    lowest_score_result,
    results_by_subset,
    totals,
)

#: The letters that a breakdown stores for its cases. Each is its status's initial, except `UNCHANGED_CODE`.
STATUS_CODES = {"o": Status.OK, "c": Status.OK, "m": Status.MISSING, "u": Status.UNREADABLE}
#: The letter of a judged output that is a copy of its source.
UNCHANGED_CODE = "c"
_EDITED_CODE = "o"

#: A subset's slug and a category's key. An empty string means all.
_Scope = tuple[str, str]


def store_standing(entry: Entry) -> None:
    """Store a new standing for an entry whose run is finished. An entry that owes outputs gets none."""
    if entry.owed:
        return

    protocol = entry.board.version.protocol
    results = _entry_results(entry)

    authors_subsets = {}
    for subset, subset_results in results_by_subset(protocol, results).items():
        authors_subsets[subset] = _authors_totals(protocol, subset_results)
    standing = Standing.objects.create(
        entry=entry, authors_subsets=authors_subsets, **_authors_totals(protocol, results)
    )
    store_estimates(standing, entry.board, results)

    entry.standing = standing
    entry.save(update_fields=["standing"])


def store_estimates(standing: Standing, board: Board, results: Sequence[CaseResult]) -> None:
    """Store a standing's breakdown, and a slice with totals and bootstrap intervals for each subset and category.

    No page resamples a standing. The seed comes from the board, so no other entry plays a part.
    """
    protocol = board.version.protocol
    codes = [_status_code(result) for result in results]
    scores = np.array([_score_row(protocol, result) for result in results], "<f8")
    Breakdown.objects.create(standing=standing, marks="".join(codes), scores=scores.tobytes())

    summaries = _summaries(protocol, results)
    case_values = case_metrics(protocol, scores)
    cases = [result.case for result in results]
    case_categories = np.array([case.category.key for case in cases])

    slices = []
    for (subset, category), indices in _case_indices(protocol, cases).items():
        seed = _seed(board, subset, category)
        estimates, deviations = estimate(protocol, case_values[indices], case_categories[indices], seed)

        counts = Counter(codes[index] for index in indices)
        figures = {
            "cases": len(indices),
            "judged": counts[_EDITED_CODE] + counts[UNCHANGED_CODE],
            "unchanged": counts[UNCHANGED_CODE],
            "metrics": _stored_metrics(protocol, summaries[subset, category], estimates),
        }
        packed = deviations.astype("<f2").tobytes()
        slices.append(Slice(standing=standing, subset=subset, category=category, figures=figures, deviations=packed))
    Slice.objects.bulk_create(slices)


def add_missing_estimates() -> None:
    """Give a breakdown and intervals to each current standing that lacks them. It is safe to interrupt."""
    for entry in Entry.objects.filter(standing__isnull=False, standing__breakdown=None).for_display():
        _mark_unchanged_outputs(entry)

        with transaction.atomic():
            results = []
            for result in _entry_results(entry):
                if result.scores:
                    results.append(result)
                else:
                    # A case that is still with the judge had no output when the standing was stored.
                    results.append(lowest_score_result(result.case, [], entry.board.version.protocol))

            assert entry.standing is not None
            entry.standing.slices.all().delete()  # These have totals, but no intervals.
            store_estimates(entry.standing, entry.board, results)
            mark_boards_changed(pk=entry.board_id)


def renew_due_estimates() -> None:
    """Compute the intervals again of each standing that a migration has marked. It is safe to interrupt."""
    due = Breakdown.objects.filter(estimates_due=True)
    for standing_id in list(due.values_list("pk", flat=True)):
        with transaction.atomic():
            breakdown = due.select_related("standing__entry__board__version").filter(pk=standing_id).first()
            if breakdown is None:
                continue

            board = breakdown.standing.entry.board
            _renew_estimates(breakdown, board)
            due.filter(pk=standing_id).update(estimates_due=False)
            mark_boards_changed(pk=board.pk)


def _renew_estimates(breakdown: Breakdown, board: Board) -> None:
    """Replace the margins and deviations of a standing's slices, from its stored scores. The totals stay."""
    protocol = board.version.protocol
    cases = list(board.version.cases_in(board.language))
    case_values = stored_figures.case_values(protocol, breakdown)
    case_categories = np.array([case.category.key for case in cases])
    indices_by_scope = _case_indices(protocol, cases)

    for piece in Slice.objects.filter(standing=breakdown.pk):
        indices = indices_by_scope[piece.subset, piece.category]
        seed = _seed(board, piece.subset, piece.category)
        estimates, deviations = estimate(protocol, case_values[indices], case_categories[indices], seed)

        stored_metrics = piece.figures["metrics"]
        for key, metric_estimate in zip(metrics(protocol), estimates, strict=True):
            if metric_estimate:
                value = stored_metrics[key][0]
                stored_metrics[key] = [value, metric_estimate.margin, metric_estimate.freedom]

        piece.deviations = deviations.astype("<f2").tobytes()
        piece.save(update_fields=["figures", "deviations"])


def _seed(board: Board, subset: str, category: str) -> int:
    return seed_for(board.version.digest, board.language, subset, category)


def _mark_unchanged_outputs(entry: Entry) -> None:
    """Compare each output with its source, where that has not been done."""
    version = entry.board.version
    for output in entry.submission.outputs.filter(case__version=version, unchanged=None).exclude(asset=None):
        output_sketch = stored_sketch(str(output.asset_id), version.protocol.medium)
        source_sketch = stored_sketch(str(output.case.source_id), version.protocol.medium)
        Output.objects.filter(pk=output.pk).update(unchanged=alike(output_sketch, source_sketch))


def _entry_results(entry: Entry) -> list[CaseResult]:
    version = entry.board.version
    cases = list(version.cases_in(entry.board.language))
    outputs = entry.submission.outputs.filter(case__version=version)
    return case_results(entry.run, cases, outputs)


def _status_code(result: CaseResult) -> str:
    if result.status != Status.OK:
        return result.status[0]
    if result.outputs and all(output.unchanged for output in result.outputs):
        return UNCHANGED_CODE
    return _EDITED_CODE


def _score_row(protocol: Protocol, result: CaseResult) -> list[float]:
    return [result.scores.get(key, np.nan) for key in protocol.keys]


def _case_indices(protocol: Protocol, cases: Sequence[Case]) -> dict[_Scope, list[int]]:
    """The positions in `cases` of each scope's cases. A case also counts in its category's parent."""
    indices = defaultdict(list)
    for index, case in enumerate(cases):
        subsets = [subset.slug for subset in protocol.subsets if case.extras.get(subset.key)]
        categories = [category.key for category in (case.category.parent, case.category) if category]
        for subset in ["", *subsets]:
            for category in ["", *categories]:
                indices[subset, category].append(index)
    return indices


def _summaries(protocol: Protocol, results: Sequence[CaseResult]) -> dict[_Scope, Summary]:
    """Each scope's totals, by the same arithmetic as `editrank score`."""
    summaries = {}
    for subset, subset_results in {"": results, **results_by_subset(protocol, results)}.items():
        subset_totals = totals(protocol, subset_results)
        assert subset_totals.overall is not None, "a finished run has every verdict"

        summaries[subset, ""] = subset_totals.overall
        for category, summary in subset_totals.categories.items():
            summaries[subset, category] = summary
    return summaries


def _stored_metrics(
    protocol: Protocol, summary: Summary, estimates: Sequence[Estimate | None]
) -> dict[str, list[float | None]]:
    """The value, margin and degrees of freedom of each metric that applies.

    The values are the summary's. Only the strict score, which a summary lacks, comes from the bootstrap's arithmetic.
    """
    values = {OVERALL: summary.overall, ACCURACY: summary.accuracy, **summary.dimensions}

    stored = {}
    for key, metric_estimate in zip(metrics(protocol), estimates, strict=True):
        if metric_estimate:
            value = metric_estimate.value if key == STRICT else values[key]
            stored[key] = [value, metric_estimate.margin, metric_estimate.freedom]
    return stored


def _authors_totals(protocol: Protocol, results: Sequence[CaseResult]) -> dict[str, Any]:
    """The totals by the benchmark authors' rule, which leaves out the cases that lack an output."""
    summary = totals(protocol, results, MissingRule.DROP).overall
    if summary is None:
        return {"authors_overall": None, "authors_dimensions": {}}
    return {"authors_overall": summary.overall, "authors_dimensions": summary.dimensions}
