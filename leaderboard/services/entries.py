"""Putting a submission on a board, and storing how it did."""

from collections import Counter

from django.db import transaction

from benchmarks.protocols.arithmetic import MissingRule
from judging.services import runs
from leaderboard.models import Board, Entry, Standing, Submission
from leaderboard.services.outputs import judgeable
from leaderboard.services.results import Status, case_results, totals


@transaction.atomic
def create_entry(submission: Submission, board: Board, priority: int) -> Entry:
    """Its run is not started."""
    outputs = judgeable(board.version.cases_in(board.language), submission.outputs.all())
    owner = f"user:{submission.uploader_id}" if submission.uploader_id else "site"
    run = runs.create_run(board.judge, outputs, owner_key=owner, priority=priority)
    return Entry.objects.create(submission=submission, board=board, run=run)


def store_standing(entry: Entry) -> None:
    version = entry.board.version
    cases = list(version.cases_in(entry.board.language))
    results = case_results(entry.run, cases, entry.submission.outputs.all())
    ours, authors = totals(version.protocol, results), totals(version.protocol, results, MissingRule.DROP)
    assert ours.overall is not None, "a finished run has every verdict"
    judged = Counter(result.case.category.key for result in results if result.status == Status.OK)
    entry.standing = Standing.objects.create(
        entry=entry,
        overall=ours.overall.overall,
        dimensions=ours.overall.dimensions,
        cases=len(cases),
        judged=judged.total(),
        categories={
            key: {"overall": one.overall, "dimensions": one.dimensions, "cases": one.count, "judged": judged[key]}
            for key, one in ours.categories.items()
        },
        authors_overall=authors.overall.overall if authors.overall else None,
    )
    entry.save(update_fields=["standing"])
