"""The site's leaderboards in brief, one for each benchmark, in the order in which visitors meet them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from django.contrib.auth.models import AnonymousUser
from django.db.models import Count, F, Window
from django.db.models.functions import RowNumber
from django.urls import reverse

from benchmarks.models import Benchmark, Case, Version
from benchmarks.services.versions import latest_versions
from editrank.cases.languages import DEFAULT_LANGUAGE
from leaderboard.boards.default_boards import default_boards_of, is_starter
from leaderboard.models import Board, Entry, User
from leaderboard.standings import tables

_COVERS = 4
_PODIUM = 3


@dataclass(frozen=True)
class Overview:
    """A benchmark with its fullest default board."""

    #: The board's version, or the latest frozen one if the benchmark has no board.
    version: Version
    board: Board | None
    #: How many models the board ranks, and its first lines by its headline score.
    models: int
    podium: list[tables.Line]
    #: How many published entries have no score yet.
    waiting: int
    case_count: int
    #: The ids of the cases whose sources illustrate the benchmark.
    covers: list[int]

    @property
    def benchmark(self) -> Benchmark:
        return self.version.benchmark

    @property
    def url(self) -> str:
        """The address of the benchmark's current leaderboard, in the board's language."""
        path = reverse("leaderboard", args=[self.benchmark.slug])
        if self.board and self.board.language != DEFAULT_LANGUAGE:
            return f"{path}?language={self.board.language}"
        return path


def overviews(user: User | AnonymousUser) -> list[Overview]:
    """Every benchmark with a frozen version that the user may see, with the most ranked models first.

    Private benchmarks follow the public ones, so that a curator's home page is the public's. The starter is last.
    The number of queries is the same for any number of benchmarks.
    """
    benchmarks = Benchmark.objects.visible_to(user)
    boards = default_boards_of(benchmarks)
    boardless = latest_versions().filter(benchmark__in=benchmarks.exclude(versions__boards__state=Board.State.LIVE))

    # Saving any benchmark marks every board as changed, so a cached overview never has a stale one.
    listed = _board_overviews(tuple(boards), tuple(board.changed_at for board in boards))
    return sorted([*listed, *_boardless_overviews(list(boardless))], key=_listing_order)


@lru_cache(maxsize=16)
def _board_overviews(boards: tuple[Board, ...], changed_at: tuple[datetime, ...]) -> list[Overview]:
    """An overview of each benchmark's fullest board. `changed_at` is only there to be part of the cache's key."""
    brief_tables = tables.brief_tables(boards)
    unranked = Entry.objects.published().filter(board__in=boards, standing=None)
    waiting = dict(unranked.values_list("board").annotate(Count("pk")))
    cases = _first_cases([board.version for board in boards])

    def fullness(board: Board) -> tuple[int, bool, int]:
        return brief_tables[board.pk].models, board.language == DEFAULT_LANGUAGE, -board.pk

    # A fuller board replaces the others in the dict.
    fullest = {board.version.benchmark_id: board for board in sorted(boards, key=fullness)}

    listed = []
    for board in fullest.values():
        table = brief_tables[board.pk]
        podium = tables.with_gaps(table.ranked, table.gaps)[:_PODIUM]
        case_count, covers = cases.get((board.version_id, board.language), (0, []))
        listed.append(
            Overview(board.version, board, table.models, podium, waiting.get(board.pk, 0), case_count, covers)
        )
    return listed


def _boardless_overviews(versions: Sequence[Version]) -> list[Overview]:
    """Each tells of its version's cases in one language."""
    cases = {version_id: first for (version_id, _), first in _first_cases(versions).items()}
    return [Overview(version, None, 0, [], 0, *cases.get(version.pk, (0, []))) for version in versions]


def _first_cases(versions: Sequence[Version]) -> dict[tuple[int, str], tuple[int, list[int]]]:
    """By version id and language: the number of cases outside the hidden split, and the ids of the first few."""
    same_board = [F("version"), F("language")]
    cases = Case.objects.filter(version__in=versions, hidden=False).annotate(
        number=Window(RowNumber(), same_board, order_by="position"), total=Window(Count("pk"), same_board)
    )

    found: dict[tuple[int, str], tuple[int, list[int]]] = {}
    first = cases.filter(number__lte=_COVERS).values_list("version", "language", "total", "pk")
    for version_id, language, total, case_id in first.order_by("position"):
        _, case_ids = found.setdefault((version_id, language), (total, []))
        case_ids.append(case_id)
    return found


def _listing_order(overview: Overview) -> tuple[bool, bool, int, bool, str]:
    benchmark = overview.benchmark
    return is_starter(benchmark), benchmark.private, -overview.models, not overview.board, benchmark.name.casefold()
