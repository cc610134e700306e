"""Finding the cases that a curator should look at: those that tell no models apart, and those that people report."""

from collections import defaultdict
from dataclasses import dataclass

from django.db.models import QuerySet

from benchmarks.models import Benchmark, Case
from editrank.errors import RefusalError
from leaderboard.boards.opening import live_boards
from leaderboard.models import Board, CaseReport, Entry, User
from leaderboard.standings import tables
from leaderboard.standings.results import case_results

#: With fewer models than this, it says nothing about a case that all of them fail or pass it.
MIN_MODELS = 3
#: An output fails a case if its weakest dimension reaches at most this share of the scale.
FAILS_UP_TO = 0.3
#: An output passes a case if its weakest dimension reaches at least this share of the scale.
PASSES_FROM = 0.7
#: A case takes no more open reports than this, so that a flood of them cannot bury the curators.
MAX_OPEN_REPORTS = 20


@dataclass(frozen=True)
class Unanimous:
    """The cases that every model of one board fails, and those that every model passes."""

    board: Board
    #: The number of models that were compared.
    models: int
    failed: list[Case]
    passed: list[Case]


def unanimous_cases(benchmark: Benchmark) -> list[Unanimous]:
    """Find, on each live board of the benchmark, the cases that tell no two models apart."""
    return [_unanimous(board) for board in live_boards(benchmark)]


def _unanimous(board: Board) -> Unanimous:
    entries = [row.entry for row in tables.table(board).ranked if not row.entry.submission.editor.is_example]
    scale = board.version.protocol.scale
    candidates = list(board.version.cases_in(board.language))

    # By case: each model's weakest score, as a share of the scale.
    weakest: dict[int, list[float]] = defaultdict(list)
    for entry in entries:
        for result in case_results(entry.run, board.version.protocol, candidates, []):
            if result.status == "ok":
                weakest[result.case.pk].append(scale.share(min(result.scores.values())))

        # Most cases drop out after a few models, so few verdicts are read.
        candidates = [case for case in candidates if _all_fail(weakest[case.pk]) or _all_pass(weakest[case.pk])]

    cases = [case for case in candidates if len(weakest[case.pk]) >= MIN_MODELS]
    failed = [case for case in cases if _all_fail(weakest[case.pk])]
    passed = [case for case in cases if _all_pass(weakest[case.pk])]
    return Unanimous(board, len(entries), failed, passed)


def _all_fail(shares: list[float]) -> bool:
    return all(share <= FAILS_UP_TO for share in shares)


def _all_pass(shares: list[float]) -> bool:
    return all(share >= PASSES_FROM for share in shares)


def open_reports(benchmark: Benchmark) -> QuerySet[CaseReport]:
    """Return the reports about the benchmark's cases that no curator has closed."""
    reports = CaseReport.objects.filter(case__version__benchmark=benchmark, closed_at=None)
    return reports.select_related("case__category__parent", "case__version", "reporter").order_by("case", "pk")


def report_case(case: Case, text: str, reporter: User | None, entry: Entry | None = None) -> None:
    """Record somebody's report about a case. The same report sent twice is stored once."""
    if case.reports.filter(closed_at=None).count() >= MAX_OPEN_REPORTS:
        raise RefusalError("This case has many reports already, and the curators will look at it.")

    case.reports.get_or_create(text=text, reporter=reporter, entry=entry, closed_at=None)
