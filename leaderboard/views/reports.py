"""The form with which a visitor reports a faulty case to the curators."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from benchmarks.errors import RefusalError
from benchmarks.models import Case
from leaderboard.accounts.rate_limits import count_request
from leaderboard.curation.review import report_case
from leaderboard.forms.reports import ReportForm
from leaderboard.models import Entry
from leaderboard.views.access import check_visible, visible_entry
from leaderboard.views.common import parse_id, posted_data


def report(request: HttpRequest, pk: int) -> HttpResponse:
    """Take a report on a case. It needs no account."""
    case = get_object_or_404(Case, pk=pk, version__frozen_at__isnull=False)
    benchmark = case.version.benchmark
    check_visible(request, benchmark)
    entry = _reported_entry(request, case)

    form = ReportForm(posted_data(request))
    if form.is_valid():
        reporter = request.user if request.user.is_authenticated else None
        try:
            count_request(request, "report")
            report_case(case, form.cleaned_data["text"], reporter, entry)
        except RefusalError as error:
            form.add_error(None, str(error))
        else:
            messages.info(request, "Thank you. The curators will look at this case.")
            if entry:
                return redirect("board-case", entry.board_id, case.pk)
            return redirect("benchmark", benchmark.slug)

    context = {"case": case, "benchmark": benchmark, "protocol": case.version.protocol, "form": form, "entry": entry}
    return render(request, "benchmarks/report.html", context)


def _reported_entry(request: HttpRequest, case: Case) -> Entry | None:
    """Return the entry that `?entry=` names, if any. The case must be on that entry's board."""
    entry_id = parse_id(request.GET.get("entry", ""))
    if entry_id is None:
        return None

    entry = visible_entry(request, entry_id)
    if entry.board.version_id != case.version_id or entry.board.language != case.language:
        raise Http404
    return entry
