from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from judging.models import Run
from judging.services.cards import report_card
from judging.services.progress import run_progress
from judging.services.runs import retry_run
from leaderboard.models import Board, Entry, Submission
from leaderboard.services import tables
from leaderboard.services.results import case_results
from leaderboard.views.common import categories_of, page_of_cases


def entry(request: HttpRequest, pk: int) -> HttpResponse:
    entry = _visible_entry(request, pk)
    board, submission = entry.board, entry.submission
    categories, category = categories_of(request, board.version, board.language)
    page = page_of_cases(request, board.version, board.language, category)
    cases = list(page)
    rows = tables.ranked_rows(board)
    ranked = next((row for row in rows if row.entry.submission.editor_id == submission.editor_id), None)
    current = submission.entries.exclude(board__state=Board.State.RETIRED).exclude(pk=entry.pk)
    context = {
        "board": board,
        "benchmark": board.version.benchmark,
        "protocol": board.version.protocol,
        "categories": categories,
        "category": category,
        "page": page,
        "results": case_results(entry.run, cases, submission.outputs.filter(case__in=cases)),
        "ranked": ranked,
        "model_count": len(rows),
        "by_category": [(one, tables.figures(entry.standing, one.key)) for one in categories if entry.standing],
        "card": report_card(board.judge),
        "rejudged": current.first(),
    }
    return render(request, "entries/detail.html", context | _progress(request, entry))


def progress(request: HttpRequest, pk: int) -> HttpResponse:
    entry = _visible_entry(request, pk)
    if entry.run.state != Run.State.OPEN:
        return HttpResponseClientRefresh()
    return render(request, "entries/progress.html", _progress(request, entry))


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


def _manages(request: HttpRequest, entry: Entry) -> bool:
    return Submission.objects.managed_by(request.user).filter(pk=entry.submission_id).exists()


def _progress(request: HttpRequest, entry: Entry) -> dict[str, Any]:
    if entry.run.state == Run.State.DONE:
        return {"entry": entry}
    return {"entry": entry, "progress": run_progress(entry.run), "manages": _manages(request, entry)}
