"""Showing a board's votes, on their own page and on the judge's."""

from django import template

from leaderboard.models import Board
from votes.models import Tally
from votes.services.results import Results

register = template.Library()


@register.simple_tag
def vote_results(board: Board) -> Results:
    return Results(board)


@register.filter
def with_votes(boards: list[tuple[Board, str]] | None) -> list[Board]:
    """Those of a judge's boards whose votes have been counted. A judge's page pairs each board with a warning."""
    counted_ids = set(Tally.objects.values_list("board", flat=True))
    return [board for board, _ in boards or [] if board.pk in counted_ids]


@register.filter
def percent(share: float) -> str:
    return f"{share:.0%}"
