"""Finding the board, the voter and the rater of a request."""

from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from leaderboard.accounts.rate_limits import count_request
from leaderboard.models import Board, User
from leaderboard.views.access import check_visible
from leaderboard.votes.models import LINK_DAYS, Rater, Study, Voter
from leaderboard.votes.services import studies, voters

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
    if rater is None and (seed := request.get_signed_cookie(_rater_key(study), None)):
        rater = study.raters.filter(seed=seed).first()
    if rater is None and isinstance(request.user, User):
        rater = study.raters.filter(user=request.user).first()
    return rater


def remember_rater(response: HttpResponse, rater: Rater) -> None:
    """A session ends when anyone signs out, so a rater without an account also gets a cookie of their own."""
    if rater.user_id is None:
        response.set_signed_cookie(
            _rater_key(rater.study),
            rater.seed,  # Unlike an id, it is not given out again after a backup is restored.
            max_age=timedelta(days=LINK_DAYS),
            secure=settings.SESSION_COOKIE_SECURE,
            httponly=True,
            samesite="Lax",
        )


def start_rating(request: HttpRequest, study: Study, *, as_someone_else: bool) -> None:
    """Someone else is not taken for the browser's last rater, nor for the account that is signed in."""
    if rater_of(request, study) and not as_someone_else:
        return

    count_request(request, "rater")
    user = request.user if isinstance(request.user, User) and not as_someone_else else None
    request.session[_rater_key(study)] = studies.new_rater(study, user).voter_id


def _rater_key(study: Study) -> str:
    return f"rater-{study.pk}"
