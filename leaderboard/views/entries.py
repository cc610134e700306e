from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django_htmx.http import HttpResponseClientRefresh

from benchmarks.flash import showing_refusals
from benchmarks.services.disclosure import shows_reasons
from judging.models import Run
from judging.queue.progress import run_progress
from judging.services import explanations
from judging.services.report_cards import report_card
from leaderboard.accounts.rate_limits import count_request
from leaderboard.accounts.rights import rights_over
from leaderboard.boards.entries import entry_cases_needing_outputs
from leaderboard.models import Board, Entry, Viewer
from leaderboard.standings import tables
from leaderboard.standings.figures import by_category
from leaderboard.standings.ranking.metrics import metrics
from leaderboard.standings.results import case_results
from leaderboard.views.common import REVIEW_KEYS, Scope, viewer_of, visible_entry

MOST_REVIEW_KEYS = 50


def entry(request: HttpRequest, pk: int) -> HttpResponse:
    may_need_account = "from_mail" in request.GET and not request.user.is_authenticated
    if may_need_account and not Entry.objects.visible_to(viewer_of(request)).filter(pk=pk).exists():
        return redirect_to_login(request.path)

    entry = visible_entry(request, pk)
    board, submission = entry.board, entry.submission
    scope, standing = Scope(request, board.version, board.language), entry.standing
    page, subset = scope.page(), scope.keys[1]
    cases, lacking = list(page), entry_cases_needing_outputs(entry)
    outputs = submission.outputs.filter(case__version=board.version)
    others = submission.entries.exclude(board__state=Board.State.RETIRED).exclude(pk=entry.pk).for_display()
    figures = by_category(board.version.protocol, [entry.standing_id], subset)
    context = {
        "submission": submission,
        "board": board,
        "benchmark": board.version.benchmark,
        "protocol": board.version.protocol,
        "metrics": metrics(board.version.protocol),
        "scope": scope,
        "page": page,
        "results": case_results(entry.run, cases, outputs.filter(case__in=cases), lacking),
        "owed": lacking,
        "flagged": outputs.exclude(warning="").count(),
        "figures": figures.get((entry.standing_id or 0, "")),
        "authors": standing and (standing.subsets[subset] if subset else standing),
        "position": tables.position(entry, subset),
        "by_category": [(one, figures[standing.pk, one.key]) for one in scope.categories if standing],
        "card": report_card(board.judge),
        "other": others.filter(board__version__number__gte=board.version.number).order_by("-pk").first(),
        "rights": rights_over(submission, request.user),
        "current": board.version == board.version.benchmark.latest_version(),
    }
    return render(request, "entries/detail.html", context | _progress(entry))


@never_cache
def review(request: HttpRequest, key: str) -> HttpResponse:
    """The browser keeps the key, so that the entry's other pages and its pictures open too."""
    newest = Entry.objects.visible_to(Viewer(request.user, (key,))).filter(submission__review_key=key).order_by("pk")
    if not (found := newest.exclude(standing=None).last() or newest.last()):
        raise Http404
    if key not in (keys := request.session.get(REVIEW_KEYS, [])):
        request.session[REVIEW_KEYS] = [*keys, key][-MOST_REVIEW_KEYS:]
    return entry(request, found.pk)


def progress(request: HttpRequest, pk: int) -> HttpResponse:
    entry = visible_entry(request, pk)
    if entry.run.state != Run.State.OPEN:
        return HttpResponseClientRefresh()
    return render(request, "entries/progress.html", _progress(entry))


def _progress(entry: Entry) -> dict[str, Any]:
    if entry.run.state == Run.State.DONE:
        return {"entry": entry}
    return {"entry": entry, "progress": run_progress(entry.run)}


def explanation(request: HttpRequest, pk: int, case: int) -> HttpResponse:
    """Anyone may read one. Asking for one takes the judge's time, and so an account."""
    entry = visible_entry(request, pk)
    found = get_object_or_404(entry.board.version.cases_in(entry.board.language), pk=case)
    if not shows_reasons(entry.board.version.benchmark, entry.board.version.protocol):
        raise Http404
    if request.method == "POST" and explanations.can_explain(entry.board.judge):
        if not request.user.is_authenticated:
            return redirect_to_login(request.path)
        with showing_refusals(request):
            count_request(request, "explain")
            explanations.request_explanation(entry.run, found)
        return redirect(request.path)
    context = {"entry": entry, "case": found, "board": entry.board, "protocol": entry.board.version.protocol}
    state = {"waiting": explanations.is_waiting(entry.run, found), "reasons": explanations.reasons(entry.run, found)}
    return render(
        request, "entries/explanation.html", context | state | {"can_ask": explanations.can_explain(entry.board.judge)}
    )
