"""The template tags that tell how far to trust a board's judge, and whether it waits."""

from django import template

from judging.services.metering import is_at_daily_cap
from judging.services.report_cards import ReportCard
from leaderboard.models import Board
from leaderboard.standings.caveats import BoardTrust, board_trust, difference_from_paper

register = template.Library()
register.filter(is_at_daily_cap)


@register.simple_tag
def trust_in(board: Board, card: object = None) -> BoardTrust:
    """Assess the board's judge. A page that has the judge's report card passes it, which saves loading it again."""
    return board_trust(board, card if isinstance(card, ReportCard) else None)


@register.simple_tag
def difference_from_its_paper(board: Board) -> str:
    return difference_from_paper(board.version, board.language)
