"""The page on which a voter or a study's rater answers, and the outputs that it shows."""

from typing import Any

from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django_htmx.http import HttpResponseClientRedirect

from editrank.errors import RefusalError
from editrank.media.facts import Kind
from editrank.protocols.details import REFERENCE
from leaderboard.accounts.rate_limits import RateLimitError, count_request
from leaderboard.models import Board, Submission
from leaderboard.views.access import check_visible
from leaderboard.views.files import serve_file
from leaderboard.votes.models import NO_OPINION, Study, Vote, Voter
from leaderboard.votes.services import answering, blind_media, offering, studies
from leaderboard.votes.views.access import rater_of, remember_rater, start_rating, start_voting, visible_board, voter_of


@never_cache
def vote(request: HttpRequest, pk: int) -> HttpResponse:
    board = visible_board(request, pk)
    if not offering.takes_votes(board):
        ranks = reverse("board-votes", args=[board.pk])
        return HttpResponseClientRedirect(ranks) if "HX-Request" in request.headers else redirect(ranks)

    votes = Vote.objects.filter(poll__version=board.version, poll__language=board.language)
    refusal = None
    if request.method == "POST":
        try:
            _take_vote(request, votes)
        except RefusalError as error:
            refusal = error
        else:
            return redirect(request.path)

    context: dict[str, Any] = {}
    if voter := voter_of(request):
        context = {"open_votes": offering.open_votes(board, voter)} | _last_answer(votes, voter)
    return _page(request, board, voter, refusal, context)


def _take_vote(request: HttpRequest, votes: QuerySet[Vote]) -> None:
    """A pair that is gone, such as a withdrawn entry's, is passed over."""
    voter = voter_of(request)
    if "start" in request.POST:
        start_voting(request)
    elif undone := _own_vote(votes, voter, request.POST.get("undo", "")):
        answering.undo(undone)
    elif answered := _own_vote(votes, voter, request.POST.get("vote", "")):
        count_request(request, "vote")
        count_request(request, "votes-a-day")
        answering.answer(answered, request.POST.get("answer", ""))


@never_cache
def rate(request: HttpRequest, key: str) -> HttpResponse:
    """A study's link lets anyone answer its items. It never shows a model's name."""
    study = Study.objects.select_related("board__version__benchmark", "owner").filter(key=key).first()
    if study is None:
        return render(request, "votes/closed.html", status=_shown_status(request, 404))

    total = len(studies.items_of(study))
    if not total or not studies.takes_answers(study):
        return render(request, "votes/closed.html")

    refusal = None
    if request.method == "POST":
        try:
            _take_rating(request, study)
        except RefusalError as error:
            refusal = error
        else:
            return redirect(request.path)

    context: dict[str, Any] = {"study": study, "total": total, "is_someone_else": "new" in request.GET}
    rater = None if context["is_someone_else"] else rater_of(request, study)
    if rater is None:
        return _page(request, study.board, None, refusal, context)

    context["open_votes"], context["done"], context["total"] = studies.open_items(rater)
    context |= _last_answer(study.votes.all(), rater.voter)
    response = _page(request, study.board, rater.voter, refusal, context)
    remember_rater(response, rater)
    return response


def _take_rating(request: HttpRequest, study: Study) -> None:
    """Answers have no rate limit, since a study has a fixed size, and a lab's raters often share one address."""
    if "start" in request.POST:
        start_rating(request, study, as_someone_else=request.POST["start"] == "new")
    elif rater := rater_of(request, study):
        if undone := _own_vote(study.votes.all(), rater.voter, request.POST.get("undo", "")):
            answering.undo(undone)
        elif answered := _own_vote(study.votes.all(), rater.voter, request.POST.get("vote", "")):
            studies.answer_item(rater, answered, request.POST.get("answer", ""))


def _own_vote(votes: QuerySet[Vote], voter: Voter | None, key: str) -> Vote | None:
    return votes.filter(voter=voter, key=key).first() if voter and _is_key(key) else None


def _is_key(text: str) -> bool:
    return text.replace("-", "").replace("_", "").isalnum() and text.isascii()


def _last_answer(votes: QuerySet[Vote], voter: Voter) -> dict[str, Any]:
    """What the page says of the pair that was answered last. Only a public vote reveals its models."""
    last = _own_vote(votes, voter, voter.last_answered)
    if last is None:
        return {}

    context: dict[str, Any] = {"last": last, "can_undo": answering.can_be_undone(last)}
    if last.study_id or last.answer in NO_OPINION:
        return context

    public = Submission.objects.published().select_related("editor").in_bulk([last.first_id, last.second_id])
    if len(public) == 2:
        first = (public[last.first_id].name, last.answer == Vote.Answer.FIRST)
        second = (public[last.second_id].name, last.answer == Vote.Answer.SECOND)
        context["revealed"] = [first, second] if last.first_is_left else [second, first]
    return context


def _page(
    request: HttpRequest, board: Board, voter: Voter | None, refusal: RefusalError | None, context: dict[str, Any]
) -> HttpResponse:
    protocol = board.version.protocol
    context |= {"board": board, "benchmark": board.version.benchmark, "protocol": protocol}
    context |= {"voter": voter, "refusal": refusal, "is_video": protocol.medium == Kind.VIDEO}
    if context.get("open_votes"):
        pictures = context["open_votes"][0].case.pictures
        context["references"] = [f"picture-{index}" for index, (role, _) in enumerate(pictures) if role == REFERENCE]

    status = 200
    if refusal:
        status = _shown_status(request, 429 if isinstance(refusal, RateLimitError) else 400)
    return render(request, "votes/vote.html", context, status=status)


def _shown_status(request: HttpRequest, status: int) -> int:
    """htmx would not show a page with an error's status."""
    return 200 if "HX-Request" in request.headers else status


def media(request: HttpRequest, key: str, side: str) -> HttpResponseBase:
    """Send the source, a reference, or the left or right output, to the voter who was offered them."""
    offered = get_object_or_404(Vote.objects.select_related("case__version__benchmark", "study"), key=key)
    _check_shown(request, offered)

    shown = blind_media.shown_on(offered, side)
    if shown is None:
        raise Http404

    response = serve_file(request, f"{key}-{side}", shown.content_type, shown.open)
    del response["Content-Disposition"]  # It has the stored file's name, and so the output's hash.
    return response


def _check_shown(request: HttpRequest, offered: Vote) -> None:
    if offered.study:
        rater = rater_of(request, offered.study)
        voter = rater.voter if rater else None
        is_allowed = not offered.answer and studies.takes_answers(offered.study)
        submissions = studies.shown_submissions(offered.study)
    else:
        benchmark = offered.case.version.benchmark
        check_visible(request, benchmark)
        voter = voter_of(request)
        is_allowed = benchmark.shows_sources
        submissions = Submission.objects.published()

    if voter is None or voter.pk != offered.voter_id or not is_allowed:
        raise Http404

    wanted = {offered.first_id, offered.second_id}
    if submissions.filter(pk__in=wanted).count() < len(wanted):
        raise Http404
