"""An owner's pages for their studies."""

from typing import Any

from django import forms
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header

from editrank.errors import RefusalError
from editrank.results.spreadsheets import csv_lines
from leaderboard.models import Submission
from leaderboard.views.access import check_visible
from leaderboard.views.common import posted_data, signed_in_user
from leaderboard.votes.models import LINK_DAYS, Study
from leaderboard.votes.services import studies
from leaderboard.votes.services.study_results import results_of
from leaderboard.votes.views.access import visible_board

USUAL_CASES = 20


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
    board = visible_board(request, pk)
    user = signed_in_user(request)
    form = StudyForm(posted_data(request), Study(board=board, owner=user))
    if form.is_valid():
        try:
            studies.create_study(form.instance, form.cleaned_data["entries"], form.cleaned_data["case_count"])
        except RefusalError as error:
            form.add_error(None, str(error))
        else:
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
