"""Storing how an entry did, once its run is finished."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from benchmarks.protocols.arithmetic import MissingRule
from benchmarks.protocols.base import Protocol, Summary
from leaderboard.models import Entry, Standing
from leaderboard.services.results import CaseResult, Status, case_results, in_subsets, totals


def store_standing(entry: Entry) -> None:
    if entry.owed:
        return
    version = entry.board.version
    cases, outputs = (
        list(version.cases_in(entry.board.language)),
        entry.submission.outputs.filter(case__version=version),
    )
    protocol, results = version.protocol, case_results(entry.run, cases, outputs)
    subsets = {key: _table(protocol, chosen) for key, chosen in in_subsets(protocol, results).items()}
    entry.standing = Standing.objects.create(entry=entry, subsets=subsets, **_table(protocol, results))
    entry.save(update_fields=["standing"])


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
