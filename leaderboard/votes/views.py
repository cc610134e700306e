"""The pages for votes and studies: answering pairs, people's ranks on a board, and an owner's studies."""

from datetime import timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache
from django_htmx.http import HttpResponseClientRedirect

from editrank.errors import RefusalError
from editrank.media.facts import Kind
from editrank.protocols.base import REFERENCE
from editrank.results.spreadsheets import csv_lines
from editrank.results.votes.ratings import FEWEST_VOTES
from leaderboard.accounts.rate_limits import RateLimitError, count_request
from leaderboard.models import Board, Submission, User
from leaderboard.views.access import check_visible
from leaderboard.views.common import posted_data, refusals_as_errors, signed_in_user
from leaderboard.views.files import attachment, serve_file
from leaderboard.votes.models import LINK_DAYS, NO_OPINION, Rater, Study, Vote, Voter
from leaderboard.votes.services import blind_media, counting, offering, studies, voters
from leaderboard.votes.services.counting import Results
from leaderboard.votes.services.export import votes_archive
from leaderboard.votes.services.study_results import results_of

USUAL_CASES = 20
_SESSION_KEY = "voter"


def _visible_board(request: HttpRequest, pk: int) -> Board:
    board = get_object_or_404(Board.objects.select_related("version__benchmark", "judge"), pk=pk)
    check_visible(request, board.version.benchmark)
    return board


def _voter_of(request: HttpRequest) -> Voter | None:
    """It is None until the visitor has been told what happens to votes, and has chosen to start."""
    return voters.find_voter(request.user, request.session.get(_SESSION_KEY))


def _rater_of(request: HttpRequest, study: Study) -> Rater | None:
    """The rater who last started in this browser, or else the account's. It is None until one has started."""
    # A rater who was stored without a voter of their own is known by the browser's public voter.
    voter_id = request.session.get(_rater_key(study), request.session.get(_SESSION_KEY, 0))
    rater = study.raters.filter(voter=voter_id).first()
    if rater is None and (seed := request.get_signed_cookie(_rater_key(study), None)):
        rater = study.raters.filter(seed=seed).first()
    if rater is None and isinstance(request.user, User):
        rater = study.raters.filter(user=request.user).first()
    return rater


def _remember_rater(response: HttpResponse, rater: Rater) -> None:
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


def _start_rating(request: HttpRequest, study: Study, *, as_someone_else: bool) -> None:
    """Someone else is not taken for the browser's last rater, nor for the account that is signed in."""
    if _rater_of(request, study) and not as_someone_else:
        return

    count_request(request, "rater")
    user = request.user if isinstance(request.user, User) and not as_someone_else else None
    request.session[_rater_key(study)] = studies.new_rater(study, user).voter_id


def _rater_key(study: Study) -> str:
    return f"rater-{study.pk}"


@never_cache
def vote(request: HttpRequest, pk: int) -> HttpResponse:
    board = _visible_board(request, pk)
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
    if voter := _voter_of(request):
        context = {"open_votes": offering.open_votes(board, voter)} | _last_answer(votes, voter)
    return _page(request, board, voter, refusal, context)


def _take_vote(request: HttpRequest, votes: QuerySet[Vote]) -> None:
    """A pair that is gone, such as a withdrawn entry's, is passed over."""
    voter = _voter_of(request)
    if "start" in request.POST:
        if voter is None:
            count_request(request, "voter")
            request.session[_SESSION_KEY] = voters.new_voter(request.user).pk
    elif undone := _own_vote(votes, voter, request.POST.get("undo", "")):
        voters.undo(undone)
    elif answered := _own_vote(votes, voter, request.POST.get("vote", "")):
        count_request(request, "vote")
        count_request(request, "votes-a-day")
        voters.answer(answered, request.POST.get("answer", ""))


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
    rater = None if context["is_someone_else"] else _rater_of(request, study)
    if rater is None:
        return _page(request, study.board, None, refusal, context)

    context["open_votes"], context["done"], context["total"] = studies.open_items(rater)
    context |= _last_answer(study.votes.all(), rater.voter)
    response = _page(request, study.board, rater.voter, refusal, context)
    _remember_rater(response, rater)
    return response


def _take_rating(request: HttpRequest, study: Study) -> None:
    """Answers have no rate limit, since a study has a fixed size, and a lab's raters often share one address."""
    if "start" in request.POST:
        _start_rating(request, study, as_someone_else=request.POST["start"] == "new")
    elif rater := _rater_of(request, study):
        if undone := _own_vote(study.votes.all(), rater.voter, request.POST.get("undo", "")):
            voters.undo(undone)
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

    context: dict[str, Any] = {"last": last, "can_undo": voters.can_be_undone(last)}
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
        rater = _rater_of(request, offered.study)
        voter = rater.voter if rater else None
        is_allowed = not offered.answer and studies.takes_answers(offered.study)
        submissions = studies.shown_submissions(offered.study)
    else:
        benchmark = offered.case.version.benchmark
        check_visible(request, benchmark)
        voter = _voter_of(request)
        is_allowed = benchmark.shows_sources
        submissions = Submission.objects.published()

    if voter is None or voter.pk != offered.voter_id or not is_allowed:
        raise Http404

    wanted = {offered.first_id, offered.second_id}
    if submissions.filter(pk__in=wanted).count() < len(wanted):
        raise Http404


def peoples_ranks(request: HttpRequest, pk: int) -> HttpResponse:
    board = _visible_board(request, pk)
    key = request.GET.get("category", "")
    category = next((one for one in board.version.categories.all() if one.key == key), None)
    if key and category is None:
        raise Http404

    results = Results(board)
    ranking = results.ranking(category)
    context = {
        "board": board,
        "benchmark": board.version.benchmark,
        "protocol": board.version.protocol,
        "category": category,
        "results": results,
        "counted": results.of(category),
        "ranking": ranking,
        "has_ranks": any(one.voted.rank for one in ranking),
        "takes_votes": offering.takes_votes(board),
        "fewest_votes": FEWEST_VOTES,
        "fewest_voters": counting.FEWEST_VOTERS,
    }
    return render(request, "votes/ranks.html", context)


def download(request: HttpRequest, pk: int) -> HttpResponseBase:
    board = _visible_board(request, pk)
    benchmark = board.version.benchmark
    if not benchmark.shows_sources:
        raise Http404
    count_request(request, "export")

    return attachment(votes_archive(board), f"{benchmark.slug}-votes.zip")


class EntriesField(forms.ModelMultipleChoiceField[Submission]):
    def label_from_instance(self, obj: Submission) -> str:
        return f"{obj.name}, {obj.created_at:%d %b %Y, %H:%M}" + ("" if obj.published_at else " (private)")


class StudyForm(forms.ModelForm[Study]):
    entries = EntriesField(Submission.objects.none(), widget=forms.CheckboxSelectMultiple)
    case_count = forms.IntegerField(
        label="Number of cases",
        min_value=1,
        max_value=studies.MAX_ITEMS,
        help_text="They are drawn evenly from the categories. Every rater gets each pair or entry on each of them.",
    )

    class Meta:
        model = Study
        fields = ["name", "kind", "question"]

    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data, instance=study)
        self.fields["entries"].queryset = studies.selectable(study.board, study.owner)  # type: ignore[attr-defined]
        cases = study.board.version.cases_in(study.board.language)
        self.fields["case_count"].initial = min(USUAL_CASES, cases.count())


@login_required
def board_studies(request: HttpRequest, pk: int) -> HttpResponse:
    """List the user's studies on a board, and start another."""
    board = _visible_board(request, pk)
    user = signed_in_user(request)
    form = StudyForm(posted_data(request), Study(board=board, owner=user))
    if form.is_valid():
        with refusals_as_errors(form):
            studies.create_study(form.instance, form.cleaned_data["entries"], form.cleaned_data["case_count"])
            return redirect(form.instance)

    own_studies = Study.objects.filter(owner=user, board__version__benchmark=board.version.benchmark).order_by("-pk")
    context = {"board": board, "form": form, "studies": own_studies, "refusal": studies.why_not_allowed(board, user)}
    return render(request, "votes/studies.html", context)


@login_required
def study(request: HttpRequest, pk: int) -> HttpResponse:
    own = _own_study(request, pk)
    if request.method == "POST":
        if "delete" in request.POST:
            own.delete()
            return redirect("board-studies", own.board_id)
        _change(own, request.POST)
        return redirect(own)

    link = request.build_absolute_uri(reverse("study-link", args=[own.key]))
    context = {"study": own, "results": results_of(own), "link": link, "link_days": LINK_DAYS}
    context["refusal"] = studies.why_not_allowed(own.board, own.owner)
    return render(request, "votes/study.html", context)


def _change(own: Study, posted: QueryDict) -> None:
    if "close" in posted:
        studies.close(own)
    elif "open" in posted:
        studies.renew_link(own)
    elif "replace" in posted:
        studies.replace_link(own)

    for rater_id in own.raters.values_list("pk", flat=True):
        if choice := posted.get(f"rater-{rater_id}"):
            studies.set_counted(own, rater_id, is_counted=choice == "count")


@login_required
def study_file(request: HttpRequest, pk: int, name: str) -> HttpResponse:
    results = results_of(_own_study(request, pk))
    if name == "answers.csv":
        content, content_type = "".join(csv_lines(results.answer_rows())), "text/csv; charset=utf-8"
    elif name == "table.tex" and results.table:
        content, content_type = results.latex(), "text/plain; charset=utf-8"
    else:
        raise Http404
    headers = {"Content-Disposition": content_disposition_header(True, f"study-{pk}-{name}")}
    return HttpResponse(content, content_type=content_type, headers=headers)


def _own_study(request: HttpRequest, pk: int) -> Study:
    own = get_object_or_404(Study, pk=pk, owner=signed_in_user(request))
    check_visible(request, own.board.version.benchmark)
    return own
