"""Which of a benchmark's boards visitors see first.

A new version's board starts empty when every entry owes an output. The last one stays in front until the new one
ranks half as many models.
"""

from django.db.models import Count

from leaderboard.models import Board, Entry
from leaderboard.models.submissions import BASELINE_KEY


def default_boards(slug: str) -> dict[str, Board]:
    """For each language of the newest version that has boards, English first."""
    live = Board.objects.filter(version__benchmark__slug=slug, state=Board.State.LIVE)
    boards = list(live.select_related("version__benchmark", "judge").order_by("version__number", "pk"))
    newest = [board for board in boards if board.version_id == boards[-1].version_id]
    if len(newest) == len(boards):
        return {board.language: board for board in newest}

    ranked = count_ranked_models(boards)
    front: dict[str, Board] = {}
    for board in boards:
        present = front.get(board.language)
        if present is None or board.put_in_front or 2 * ranked[board.pk] >= ranked[present.pk]:
            front[board.language] = board
    return {board.language: front[board.language] for board in newest}


def count_ranked_models(boards: list[Board]) -> dict[int, int]:
    """How many models each board ranks, by its primary key."""
    entries = Entry.objects.published().filter(board__in=boards, standing__isnull=False)
    entries = entries.exclude(submission__editor__key=BASELINE_KEY)
    counts = entries.values_list("board").annotate(models=Count("submission__editor", distinct=True))
    return {board.pk: 0 for board in boards} | dict(counts)
