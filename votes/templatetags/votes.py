"""Showing a board's votes, on their own page and on the judge's."""

from django import template

from leaderboard.models import Board
from votes.services.results import Results

register = template.Library()


@register.simple_tag
def vote_results(board: Board) -> Results:
    return Results(board)


@register.filter
def percent(share: float) -> str:
    return f"{share:.0%}"
