"""The site's leaderboards in brief, one for each benchmark, in the order in which visitors meet them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from django.contrib.auth.models import AnonymousUser
from django.db.models import QuerySet
from django.urls import reverse

from benchmarks.languages import DEFAULT_LANGUAGE
from benchmarks.models import Benchmark, Case, Version
from leaderboard.boards.default_boards import count_ranked_models, default_boards
from leaderboard.boards.starter import is_starter
from leaderboard.models import Board, User
from leaderboard.standings import tables

_COVERS = 4


@dataclass(frozen=True)
class Overview:
    """A benchmark with its fullest default board. Its properties query the database only when they are read."""

    #: The board's version, or the latest frozen one if the benchmark has no board.
    version: Version
    board: Board | None
    #: How many models the board ranks.
    models: int

    @property
    def benchmark(self) -> Benchmark:
        return self.version.benchmark

    @property
    def is_demo(self) -> bool:
        return is_starter(self.benchmark)

    @property
    def url(self) -> str:
        """The address of the benchmark's current leaderboard, in the board's language."""
        path = reverse("leaderboard", args=[self.benchmark.slug])
        if self.board and self.board.language != DEFAULT_LANGUAGE:
            return f"{path}?language={self.board.language}"
        return path

    @cached_property
    def table(self) -> tables.Table:
        """The board's table, ranked by its headline score."""
        if self.board is None:
            return tables.Table([], 0)
        return tables.table(self.board, tables.View(metric=self.board.headline))

    @cached_property
    def waiting(self) -> int:
        """How many published entries have no score yet."""
        return len(tables.unranked_entries(self.board)) if self.board else 0

    @property
    def cases(self) -> QuerySet[Case]:
        return self.version.cases_in(self.board.language) if self.board else self.version.all_cases()

    @cached_property
    def case_count(self) -> int:
        return self.cases.count()

    @property
    def covers(self) -> QuerySet[Case]:
        """The cases whose sources illustrate the benchmark."""
        return self.cases[:_COVERS]


def overviews(user: User | AnonymousUser) -> list[Overview]:
    """Every benchmark with a frozen version that the user may see, with the most ranked models first.

    Private benchmarks follow the public ones, so that a curator's home page is the public's. The starter is last.
    """
    benchmarks = Benchmark.objects.visible_to(user)
    versions = Version.objects.filter(benchmark__in=benchmarks, frozen_at__isnull=False)

    # A later version replaces an earlier one in the dict.
    oldest_first = versions.select_related("benchmark").order_by("number")
    latest_versions = {version.benchmark_id: version for version in oldest_first}

    boards_by_benchmark = _default_boards_by_benchmark(benchmarks)
    model_counts = count_ranked_models([board for boards in boards_by_benchmark.values() for board in boards])

    listed = []
    for benchmark_id, latest_version in latest_versions.items():
        if boards := boards_by_benchmark.get(benchmark_id):
            fullest = max(boards, key=lambda board: (model_counts[board.pk], board.language == DEFAULT_LANGUAGE))
            listed.append(Overview(fullest.version, fullest, model_counts[fullest.pk]))
        else:
            listed.append(Overview(latest_version, None, 0))
    return sorted(listed, key=_listing_order)


def _default_boards_by_benchmark(benchmarks: QuerySet[Benchmark]) -> dict[int, list[Board]]:
    """Each benchmark's default boards, one for each language, by the benchmark's primary key."""
    live = Board.objects.filter(version__benchmark__in=benchmarks, state=Board.State.LIVE)

    boards_by_benchmark: dict[int, list[Board]] = defaultdict(list)
    for board in live.select_related("version__benchmark", "judge").order_by("pk"):
        boards_by_benchmark[board.version.benchmark_id].append(board)

    # Only where several versions have live boards is there a choice to make, which takes queries of its own.
    for benchmark_id, boards in boards_by_benchmark.items():
        if len({board.version_id for board in boards}) > 1:
            boards_by_benchmark[benchmark_id] = list(default_boards(boards[0].version.benchmark.slug).values())
    return boards_by_benchmark


def _listing_order(overview: Overview) -> tuple[bool, bool, int, bool, str]:
    benchmark = overview.benchmark
    return overview.is_demo, benchmark.private, -overview.models, overview.board is None, benchmark.name.casefold()
