"""Which of a benchmark's boards visitors see first.

A new version's board starts empty when every entry owes an output. The last one stays in front until the new one
ranks half as many models.
"""

from django.db.models import Count

from leaderboard.models import Board, Entry
from leaderboard.models.submissions import BASELINE_KEY


def default_boards(slug: str) -> dict[str, Board]:
    """The board to show first for each language of the newest version that has boards, English first."""
    live = Board.objects.filter(version__benchmark__slug=slug, state=Board.State.LIVE)
    boards = list(live.select_related("version__benchmark", "judge").order_by("version__number", "pk"))

    newest_boards = [board for board in boards if board.version_id == boards[-1].version_id]
    if len(newest_boards) == len(boards):
        return {board.language: board for board in newest_boards}

    # From the oldest version to the newest, each board may take over from the one in front.
    model_counts = count_ranked_models(boards)
    in_front: dict[str, Board] = {}
    for board in boards:
        previous = in_front.get(board.language)
        if previous is None or board.put_in_front or 2 * model_counts[board.pk] >= model_counts[previous.pk]:
            in_front[board.language] = board

    return {board.language: in_front[board.language] for board in newest_boards}


def count_ranked_models(boards: list[Board]) -> dict[int, int]:
    """How many models each board ranks, by the board's primary key. The baseline does not count."""
    entries = Entry.objects.published().filter(board__in=boards, standing__isnull=False)
    entries = entries.exclude(submission__editor__key=BASELINE_KEY)
    counts = entries.values_list("board").annotate(models=Count("submission__editor", distinct=True))
    return {board.pk: 0 for board in boards} | dict(counts)
