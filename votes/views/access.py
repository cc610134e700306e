"""Finding the board and the voter of a request."""

from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from leaderboard.accounts.rate_limits import count_request
from leaderboard.models import Board
from leaderboard.views.access import check_visible
from votes.models import Voter
from votes.services import voters

_SESSION_KEY = "voter"


def visible_board(request: HttpRequest, pk: int) -> Board:
    board = get_object_or_404(Board.objects.select_related("version__benchmark", "judge"), pk=pk)
    check_visible(request, board.version.benchmark)
    return board


def voter_of(request: HttpRequest) -> Voter | None:
    """It is None until the visitor has been told what happens to votes, and has chosen to start."""
    return voters.find_voter(request.user, request.session.get(_SESSION_KEY))


def start_voting(request: HttpRequest) -> None:
    if voter_of(request) is None:
        count_request(request, "voter")
        request.session[_SESSION_KEY] = voters.new_voter(request.user).pk
