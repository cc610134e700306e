"""The form with which a visitor reports a faulty case to the curators."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from benchmarks.models import Case
from editrank.errors import RefusalError
from editrank.results.metrics import metric_in_a_sentence
from leaderboard.accounts.rate_limits import count_request
from leaderboard.curation.review import report_case
from leaderboard.forms.reports import ReportForm
from leaderboard.models import Entry
from leaderboard.standings import gallery
from leaderboard.views.access import check_visible, visible_entry
from leaderboard.views.board_state import BoardState
from leaderboard.views.common import parse_id, posted_data


def report(request: HttpRequest, pk: int) -> HttpResponse:
    """Take a report on a case, or on the output of the entry that `?entry=` names. It needs no account."""
    case = get_object_or_404(Case, pk=pk, version__frozen_at__isnull=False)
    benchmark = case.version.benchmark
    check_visible(request, benchmark)
    entry = _reported_entry(request, case)

    protocol = case.version.protocol
    context: dict[str, Any] = {"case": case, "benchmark": benchmark, "protocol": protocol, "entry": entry}
    if entry:
        context |= _output_context(request, entry, case)

    form = ReportForm(posted_data(request))
    if form.is_valid():
        reporter = request.user if request.user.is_authenticated else None
        text = form.text_about(entry, context["result"]) if entry else form.cleaned_data["text"]
        try:
            count_request(request, "report")
            report_case(case, text, reporter, entry)
        except RefusalError as error:
            form.add_error(None, str(error))
        else:
            messages.info(request, "Thank you. The curators will look at this case.")
            if entry:
                return redirect(context["case_address"])
            return redirect("benchmark", benchmark.slug)

    return render(request, "benchmarks/report.html", context | {"form": form})


def _output_context(request: HttpRequest, entry: Entry, case: Case) -> dict[str, Any]:
    """The entry's result as the case's page showed it, and the address that leads back to that page."""
    state = BoardState(request, entry.board)
    metric = gallery.score_grid(entry.board, state.view.metric, state.view.at).metric
    result = gallery.result_on(entry, case, state.view)

    case_path = reverse("board-case", args=[entry.board_id, case.pk])
    query = {key: request.GET[key] for key in ("entry", "at", "sort") if request.GET.get(key)}

    return {
        "result": result,
        "case_score": gallery.result_score(state.protocol, result, metric),
        "score_name": metric_in_a_sentence(state.protocol, metric),
        "case_address": f"{case_path}?{urlencode(query)}",
    }


def _reported_entry(request: HttpRequest, case: Case) -> Entry | None:
    """Return the entry that `?entry=` names, if any. The case must be on that entry's board."""
    entry_id = parse_id(request.GET.get("entry", ""))
    if entry_id is None:
        return None

    entry = visible_entry(request, entry_id)
    if entry.board.version_id != case.version_id or entry.board.language != case.language:
        raise Http404
    return entry
