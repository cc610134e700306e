"""Finding the board, the voter and the rater of a request."""

from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from leaderboard.accounts.rate_limits import count_request
from leaderboard.models import Board, User
from leaderboard.views.access import check_visible
from votes.models import Rater, Study, Voter
from votes.services import studies, voters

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


def rater_of(request: HttpRequest, study: Study) -> Rater | None:
    """The rater who last started in this browser, or else the account's. It is None until one has started."""
    # A rater who was stored without a voter of their own is known by the browser's public voter.
    voter_id = request.session.get(_rater_key(study), request.session.get(_SESSION_KEY, 0))
    rater = study.raters.filter(voter=voter_id).first()
    if rater is None and isinstance(request.user, User):
        return study.raters.filter(user=request.user).first()
    return rater


def start_rating(request: HttpRequest, study: Study, *, as_someone_else: bool) -> None:
    """Someone else is not taken for the browser's last rater, nor for the account that is signed in."""
    if rater_of(request, study) and not as_someone_else:
        return

    count_request(request, "rater")
    user = request.user if isinstance(request.user, User) and not as_someone_else else None
    request.session[_rater_key(study)] = studies.new_rater(study, user).voter_id


def _rater_key(study: Study) -> str:
    return f"rater-{study.pk}"
