"""Storing how an entry did, once its run is finished."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
from django.db import transaction

from benchmarks.hashing import digest
from benchmarks.media.similarity import alike
from benchmarks.protocols.arithmetic import MissingRule
from benchmarks.protocols.base import Protocol, Summary
from benchmarks.services.assets import stored_sketch
from leaderboard.boards.page_cache import mark_boards_changed
from leaderboard.models import Board, Breakdown, Entry, Output, Slice, Standing
from leaderboard.standings.ranking.metrics import case_metrics, metrics
from leaderboard.standings.ranking.resampling import estimate
from leaderboard.standings.results import (
    CaseResult,
    Status,
    case_results,
    lowest_score_result,
    results_by_subset,
    totals,
)

#: A breakdown's letter for each case.
STATUS_CODES = {"o": Status.OK, "c": Status.OK, "m": Status.MISSING, "u": Status.UNREADABLE}
UNCHANGED_CODE = "c"


def store_standing(entry: Entry) -> None:
    if entry.owed:
        return
    protocol, results = entry.board.version.protocol, _results(entry)
    subsets = {key: _table(protocol, chosen) for key, chosen in results_by_subset(protocol, results).items()}
    entry.standing = Standing.objects.create(entry=entry, subsets=subsets, **_table(protocol, results))
    store_estimates(entry.standing, entry.board, results)
    entry.save(update_fields=["standing"])


def store_estimates(standing: Standing, board: Board, results: Sequence[CaseResult]) -> None:
    """All that is ever resampled of this standing. Its seed is the board's, so no other entry plays a part."""
    protocol, marks = board.version.protocol, [_mark(result) for result in results]
    scores = np.array([[result.scores.get(key, np.nan) for key in protocol.keys] for result in results], "<f8")
    Breakdown.objects.create(standing=standing, marks="".join(marks), scores=scores.tobytes())
    values, categories = case_metrics(protocol, scores), np.array([result.case.category.key for result in results])
    slices = []
    for subset, category, chosen in _scopes(protocol, results):
        seed = int(digest([board.version.digest, board.language, subset, category])[:8], 16)
        estimates, deviations = estimate(protocol, values[chosen], categories[chosen], seed)
        counts = Counter(marks[at] for at in chosen)
        found = {key: astuple(one) for key, one in zip(metrics(protocol), estimates, strict=True) if one}
        figures = {
            "cases": len(chosen),
            "judged": counts["o"] + counts[UNCHANGED_CODE],
            "unchanged": counts[UNCHANGED_CODE],
            "metrics": found,
        }
        stored = {"overall": found["overall"][0], "figures": figures, "deviations": deviations.astype("<f2").tobytes()}
        slices.append(Slice(standing=standing, subset=subset, category=category, **stored))
    Slice.objects.bulk_create(slices)


def add_missing_estimates() -> None:
    """Gives estimates to the standings that were stored before there were any. It can stop anywhere."""
    for entry in Entry.objects.filter(standing__isnull=False, standing__breakdown=None).for_display():
        version = entry.board.version
        for output in entry.submission.outputs.filter(case__version=version, unchanged=None).exclude(asset=None):
            sketches = (
                stored_sketch(str(one), version.protocol.medium) for one in (output.asset_id, output.case.source_id)
            )
            Output.objects.filter(pk=output.pk).update(unchanged=alike(*sketches))
        with transaction.atomic():
            assert entry.standing is not None
            # A case that is still with the judge had no output when the standing was stored.
            results = [
                one if one.scores else lowest_score_result(one.case, [], version.protocol) for one in _results(entry)
            ]
            store_estimates(entry.standing, entry.board, results)
            mark_boards_changed(pk=entry.board_id)


def _results(entry: Entry) -> list[CaseResult]:
    version = entry.board.version
    cases = list(version.cases_in(entry.board.language))
    return case_results(entry.run, cases, entry.submission.outputs.filter(case__version=version))


def _mark(result: CaseResult) -> str:
    if result.status != Status.OK:
        return result.status[0]
    return UNCHANGED_CODE if result.outputs and all(output.unchanged for output in result.outputs) else "o"


def _scopes(protocol: Protocol, results: Sequence[CaseResult]) -> Iterator[tuple[str, str, list[int]]]:
    found = defaultdict(list)
    for at, result in enumerate(results):
        category = result.case.category
        for subset in ("", *(one.slug for one in protocol.subsets if result.case.extras.get(one.key))):
            for key in ("", category.key, *([category.parent.key] if category.parent else [])):
                found[subset, key].append(at)
    return ((*scope, chosen) for scope, chosen in found.items())


def _table(protocol: Protocol, results: Sequence[CaseResult]) -> dict[str, Any]:
    ours, authors = totals(protocol, results), totals(protocol, results, MissingRule.DROP).overall
    assert ours.overall is not None, "a finished run has every verdict"
    categories = [result.case.category for result in results if result.status == Status.OK]
    judged = Counter(one.key for category in categories for one in (category, category.parent) if one)
    return _figures(ours.overall, len(categories)) | {
        "categories": {key: _figures(summary, judged[key]) for key, summary in ours.categories.items()},
        "authors_overall": authors.overall if authors else None,
        "authors_dimensions": authors.dimensions if authors else {},
    }


def _figures(summary: Summary, judged: int) -> dict[str, Any]:
    scores = {"overall": summary.overall, "dimensions": summary.dimensions, "accuracy": summary.accuracy}
    return scores | {"cases": summary.count, "judged": judged}
