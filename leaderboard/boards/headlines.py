"""A board's headline: the score that its pages rank by until the visitor chooses another."""

from django.db import transaction

from benchmarks.models import Version
from editrank.known.published import usual_headline
from leaderboard.models import Board


def initial_headline(version: Version, language: str) -> str:
    """The headline of a board that is being opened.

    It is that of the benchmark's latest board, in the same language if there is one.
    """
    boards = Board.objects.filter(version__benchmark=version.benchmark_id).exclude(state=Board.State.RETIRED)

    def closeness(board: Board) -> tuple[bool, int, int]:
        return board.language == language, board.version.number, board.pk

    if closest_board := max(boards.select_related("version"), key=closeness, default=None):
        return closest_board.headline

    return usual_headline(version.protocol_key, version.benchmark.url)


@transaction.atomic
def choose_headline(board: Board, headline: str) -> None:
    """Set the headline of a board, and of the board that is filling to replace it."""
    board.version.benchmark.check_not_sealed()
    affected_boards = [board]
    if board.state == Board.State.LIVE:
        affected_boards += board.siblings().filter(state=Board.State.FILLING)

    for affected_board in affected_boards:
        affected_board.headline = headline
        affected_board.save(update_fields=["headline"])
