"""Showing a board's votes, on their own page and on the judge's, and a user's studies."""

from django import template

from leaderboard.models import Board, User
from leaderboard.votes.models import Study, Tally
from leaderboard.votes.services.counting import Results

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
def own_studies(user: User) -> list[Study]:
    return list(Study.objects.filter(owner=user).order_by("-pk"))


@register.filter
def percent(share: float) -> str:
    return f"{share:.0%}"
