from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from benchmarks.models import Case
from judging.models import Run
from judging.services.cards import report_card
from judging.services.progress import run_progress
from judging.services.runs import retry_run
from leaderboard.models import Board, Entry, Submission
from leaderboard.services import tables
from leaderboard.services.entries import owed
from leaderboard.services.results import case_results
from leaderboard.views.common import Scope


def entry(request: HttpRequest, pk: int) -> HttpResponse:
    entry = _visible_entry(request, pk)
    board, submission = entry.board, entry.submission
    scope, standing = Scope(request, board.version, board.language), entry.standing
    page, subset = scope.page(), scope.keys[1]
    cases, lacking = list(page), _owed_cases(entry)
    outputs = list(submission.outputs.filter(case__in=cases))
    rows = tables.ranked_rows(board, None, subset)
    ranked = next((row for row in rows if row.entry.submission.editor_id == submission.editor_id), None)
    others = submission.entries.exclude(board__state=Board.State.RETIRED).exclude(pk=entry.pk).for_display()
    context = {
        "board": board,
        "benchmark": board.version.benchmark,
        "protocol": board.version.protocol,
        "dimensions": board.version.protocol.dimensions,
        "scope": scope,
        "page": page,
        "results": case_results(entry.run, cases, outputs, lacking),
        "owed": lacking,
        "figures": standing and tables.figures(standing, None, subset),
        "ranked": ranked,
        "model_count": len(rows),
        "by_category": [(one, tables.figures(standing, one.key, subset)) for one in scope.categories if standing],
        "card": report_card(board.judge),
        "other": others.filter(board__version__number__gte=board.version.number).order_by("-pk").first(),
        "manages": _manages(request, entry),
        "current": board.version == board.version.benchmark.latest_version(),
    }
    return render(request, "entries/detail.html", context | _progress(entry))


def progress(request: HttpRequest, pk: int) -> HttpResponse:
    entry = _visible_entry(request, pk)
    if entry.run.state != Run.State.OPEN:
        return HttpResponseClientRefresh()
    return render(request, "entries/progress.html", _progress(entry))


@require_POST
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    entry = _visible_entry(request, pk)
    if not _manages(request, entry):
        raise Http404
    if entry.run.state == Run.State.FAILED:
        retry_run(entry.run)
    return redirect(entry)


def _visible_entry(request: HttpRequest, pk: int) -> Entry:
    return get_object_or_404(Entry.objects.visible_to(request.user).for_display(), pk=pk)


def _owed_cases(entry: Entry) -> list[Case]:
    if not entry.owed:
        return []
    version, submission = entry.board.version, entry.submission
    outputs = list(submission.outputs.filter(case__version=version))
    return owed(submission, list(version.cases_in(entry.board.language)), outputs)


def _manages(request: HttpRequest, entry: Entry) -> bool:
    return Submission.objects.managed_by(request.user).filter(pk=entry.submission_id).exists()


def _progress(entry: Entry) -> dict[str, Any]:
    if entry.run.state == Run.State.DONE:
        return {"entry": entry}
    return {"entry": entry, "progress": run_progress(entry.run)}
