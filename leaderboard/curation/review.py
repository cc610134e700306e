"""The cases that need a curator's look."""

from collections import defaultdict
from dataclasses import dataclass

from django.db.models import QuerySet

from benchmarks.errors import RefusalError
from benchmarks.models import Benchmark, Case
from leaderboard.boards.opening import live_boards
from leaderboard.models import Board, CaseReport, Entry, User
from leaderboard.standings import tables
from leaderboard.standings.results import Status, case_results

#: With fewer models, "every model" says nothing of the case.
MIN_MODELS = 3
#: Shares of the scale, for an output's weakest dimension.
FAILS_UP_TO, PASSES_FROM = 0.3, 0.7
#: Keeps a flood of reports from burying the curators.
MAX_OPEN_REPORTS = 20


@dataclass(frozen=True)
class Unanimous:
    """Cases that tell no two models of a board apart."""

    board: Board
    models: int
    failed: list[Case]
    passed: list[Case]


def unanimous_cases(benchmark: Benchmark) -> list[Unanimous]:
    return [_unanimous(board) for board in live_boards(benchmark)]


def _unanimous(board: Board) -> Unanimous:
    entries = [row.entry for row in tables.ranked_rows(board) if not row.entry.submission.editor.is_example]
    scale, cases = board.version.protocol.scale, list(board.version.cases_in(board.language))
    weakest: dict[int, list[float]] = defaultdict(list)
    for entry in entries:
        for result in case_results(entry.run, cases, []):
            if result.status == Status.OK:
                weakest[result.case.pk].append(scale.share(min(result.scores.values())))
        # Most cases drop out after a few models, so few verdicts are read.
        cases = [
            case
            for case in cases
            if max(weakest[case.pk], default=0) <= FAILS_UP_TO or min(weakest[case.pk], default=1) >= PASSES_FROM
        ]
    cases = [case for case in cases if len(weakest[case.pk]) >= MIN_MODELS]
    failed, passed = (
        [case for case in cases if (weakest[case.pk][0] >= PASSES_FROM) == side] for side in (False, True)
    )
    return Unanimous(board, len(entries), failed, passed)


def open_reports(benchmark: Benchmark) -> QuerySet[CaseReport]:
    reports = CaseReport.objects.filter(case__version__benchmark=benchmark, closed_at=None)
    return reports.select_related("case__category__parent", "case__version", "reporter").order_by("case", "pk")


def report_case(case: Case, text: str, reporter: User | None, entry: Entry | None = None) -> None:
    if case.reports.filter(closed_at=None).count() >= MAX_OPEN_REPORTS:
        raise RefusalError("This case has many reports already, and the curators will look at it.")
    case.reports.get_or_create(text=text, reporter=reporter, entry=entry, closed_at=None)
