"""Which of a benchmark's boards visitors see first.

A new version's board starts empty when every entry owes an output. The last one stays in front until the new one
ranks half as many models.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from django.db.models import Count, QuerySet

from benchmarks.models import Benchmark
from leaderboard.models import Board, Entry
from leaderboard.models.submissions import BASELINE_KEY


def default_boards(slug: str) -> dict[str, Board]:
    """The board to show first for each language of the newest version that has boards, English first."""
    boards = default_boards_of(Benchmark.objects.filter(slug=slug))
    return {board.language: board for board in boards}


def default_boards_of(benchmarks: QuerySet[Benchmark]) -> list[Board]:
    """The default boards of many benchmarks, in two queries at most."""
    live = Board.objects.filter(version__benchmark__in=benchmarks, state=Board.State.LIVE)
    boards = list(live.select_related("version__benchmark", "judge").order_by("version__number", "pk"))

    boards_by_benchmark = defaultdict(list)
    for board in boards:
        boards_by_benchmark[board.version.benchmark_id].append(board)

    # Only where a benchmark has live boards of several versions is there a choice to make.
    if len({board.version_id for board in boards}) == len(boards_by_benchmark):
        return boards

    model_counts = count_ranked_models(boards)
    return [board for own in boards_by_benchmark.values() for board in _in_front(own, model_counts)]


def _in_front(boards: Sequence[Board], model_counts: Mapping[int, int]) -> list[Board]:
    """From a benchmark's oldest version to its newest, each board may take over from the one in front."""
    in_front: dict[str, Board] = {}
    for board in boards:
        previous = in_front.get(board.language)
        if previous is None or board.put_in_front or 2 * model_counts[board.pk] >= model_counts[previous.pk]:
            in_front[board.language] = board

    return [in_front[board.language] for board in boards if board.version_id == boards[-1].version_id]


def count_ranked_models(boards: list[Board]) -> dict[int, int]:
    """How many models each board ranks, by the board's primary key. The baseline does not count."""
    entries = Entry.objects.published().filter(board__in=boards, standing__isnull=False)
    entries = entries.exclude(submission__editor__key=BASELINE_KEY)
    counts = entries.values_list("board").annotate(models=Count("submission__editor", distinct=True))
    return {board.pk: 0 for board in boards} | dict(counts)


def is_starter(benchmark: Benchmark) -> bool:
    """Tell the demo that a new site comes with from real benchmarks.

    An admin may reword it, or give its slug to a real benchmark. Its sample zip is what marks it.
    """
    return benchmark.slug == "starter" and "starter-sample" in str(benchmark.sample_outputs)
