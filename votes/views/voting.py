"""The page on which a voter or a study's rater answers, and the outputs that it shows."""

from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django_htmx.http import HttpResponseClientRedirect

from benchmarks.errors import RefusalError
from benchmarks.media.facts import Kind
from benchmarks.protocols.details import REFERENCE
from leaderboard.accounts.rate_limits import RateLimitError, count_request
from leaderboard.models import Board, Submission
from leaderboard.views.access import check_visible
from leaderboard.views.file_responses import serve_file
from votes.models import Study, Vote, Voter
from votes.services import answering, blind_media, offering, studies
from votes.views.access import start_voting, visible_board, voter_of


@never_cache
def vote(request: HttpRequest, pk: int) -> HttpResponse:
    board = visible_board(request, pk)
    if not offering.takes_votes(board):
        ranks = reverse("board-votes", args=[board.pk])
        return HttpResponseClientRedirect(ranks) if "HX-Request" in request.headers else redirect(ranks)

    votes = Vote.objects.filter(poll__version=board.version, poll__language=board.language)
    refusal = _take_post(request, votes)
    if request.method == "POST" and not refusal:
        return _redirect_after(request)

    context: dict[str, Any] = {}
    if voter := voter_of(request):
        context = {"open_votes": offering.open_votes(board, voter), "last": _last_vote(request, votes, voter)}
    return _page(request, board, voter, refusal, context)


@never_cache
def rate(request: HttpRequest, key: str) -> HttpResponse:
    """A study's link lets anyone answer its items. It never shows a model's name."""
    study = get_object_or_404(Study.objects.select_related("board__version__benchmark", "owner"), key=key)
    if not studies.takes_answers(study):
        return render(request, "votes/closed.html", {"study": study})

    refusal = _take_post(request, study.votes.all())
    if request.method == "POST" and not refusal:
        return redirect(request.path)

    context: dict[str, Any] = {"study": study, "total": len(studies.items_of(study))}
    if voter := voter_of(request):
        context["open_votes"], context["done"], context["total"] = studies.open_items(study, voter)
    return _page(request, study.board, voter, refusal, context)


def _take_post(request: HttpRequest, votes: QuerySet[Vote]) -> RefusalError | None:
    """Start a voter, or take their answer. A pair that is gone, such as a withdrawn entry's, is passed over."""
    if request.method != "POST":
        return None

    try:
        if "start" in request.POST:
            start_voting(request)
        elif answered := _own_vote(votes, voter_of(request), request.POST.get("vote", "")):
            if answered.poll_id:  # A study has a fixed size, and a lab's raters often share one address.
                count_request(request, "vote")
                count_request(request, "votes-a-day")
            answering.answer(answered, request.POST.get("answer", ""))
    except RefusalError as error:
        return error
    return None


def _own_vote(votes: QuerySet[Vote], voter: Voter | None, key: str) -> Vote | None:
    return votes.filter(voter=voter, key=key).first() if voter and _is_key(key) else None


def _is_key(text: str) -> bool:
    return text.replace("-", "").replace("_", "").isalnum() and text.isascii()


def _redirect_after(request: HttpRequest) -> HttpResponse:
    key = request.POST.get("vote", "")
    return redirect(f"{request.path}?after={key}" if _is_key(key) else request.path)


def _last_vote(request: HttpRequest, votes: QuerySet[Vote], voter: Voter) -> dict[str, Any] | None:
    """What the page reveals of the pair that was just answered."""
    public = Submission.objects.published()
    answered = votes.exclude(answer="").filter(first__in=public, second__in=public)
    last = _own_vote(answered.select_related("first__editor", "second__editor"), voter, request.GET.get("after", ""))
    if last is None:
        return None

    sides = [(last.first.name, last.answer == Vote.Answer.FIRST), (last.second.name, last.answer == Vote.Answer.SECOND)]
    return {"is_check": last.is_check, "sides": sides if last.first_is_left else sides[::-1]}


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
    if refusal and "HX-Request" not in request.headers:  # htmx would not show a page with an error's status.
        status = 429 if isinstance(refusal, RateLimitError) else 400
    return render(request, "votes/vote.html", context, status=status)


def media(request: HttpRequest, key: str, side: str) -> HttpResponseBase:
    """Send the source, a reference, or the left or right output, to the voter who was offered them."""
    offered = _own_vote(Vote.objects.select_related("case__version__benchmark", "study"), voter_of(request), key)
    if offered is None:
        raise Http404
    _check_still_shown(request, offered)

    case = offered.case
    is_video = case.version.protocol.medium == Kind.VIDEO
    inputs = {f"picture-{index}": sha256 for index, (role, sha256) in enumerate(case.pictures) if role == REFERENCE}
    inputs["source"] = case.source_id

    asset, is_broken = inputs.get(side), False
    if side in ("left", "right"):
        asset, is_broken = blind_media.shown_asset(offered, side, is_video=is_video)
    if asset is None:
        raise Http404

    if is_video:
        return serve_file(request, f"{key}-{side}", "video/mp4", partial(blind_media.open_clip, asset))
    open_file = partial(blind_media.open_picture, asset, key, is_broken=is_broken)
    return serve_file(request, f"{key}-{side}", "image/jpeg", open_file)


def _check_still_shown(request: HttpRequest, offered: Vote) -> None:
    benchmark = offered.case.version.benchmark
    if offered.study:
        is_allowed = studies.takes_answers(offered.study)
        submissions = studies.shown_submissions(offered.study)
    else:
        check_visible(request, benchmark)
        is_allowed = benchmark.shows_sources
        submissions = Submission.objects.published()

    wanted = {offered.first_id, offered.second_id}
    if not is_allowed or submissions.filter(pk__in=wanted).count() < len(wanted):
        raise Http404
