"""An entry's page, its progress while it is judged, and the judge's explanation of one case."""

from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django_htmx.http import HttpResponseClientRefresh

from benchmarks.flash import showing_refusals
from editrank.protocols.arithmetic import OVERALL, metrics
from judging.models import Run
from judging.queue.runs import run_progress
from judging.services import explanations
from judging.services.report_cards import report_card
from leaderboard.accounts.rate_limits import count_request
from leaderboard.accounts.rights import Rights, rights_over
from leaderboard.boards.entries import entry_cases_needing_outputs
from leaderboard.models import Board, Entry, Standing, Viewer
from leaderboard.operations.worker_tokens import out_of_scope_notice
from leaderboard.standings import tables
from leaderboard.standings.failures import failures_of
from leaderboard.standings.figures import by_category
from leaderboard.standings.reasons import PublicReasons
from leaderboard.standings.results import entry_results
from leaderboard.views.access import REVIEW_KEYS, viewer_of, visible_entry
from leaderboard.views.scope import Scope

#: A session remembers this many reviewers' links, and forgets the oldest.
MOST_REVIEW_KEYS = 50


def entry(request: HttpRequest, pk: int) -> HttpResponse:
    """Show an entry's totals and a page of its cases."""
    # An owner who follows the link in a mail may be signed out, and should get the sign-in page instead of a 404.
    may_need_account = "from_mail" in request.GET and not request.user.is_authenticated
    if may_need_account and not Entry.objects.visible_to(viewer_of(request)).filter(pk=pk).exists():
        return redirect_to_login(request.path)

    entry = visible_entry(request, pk)
    return _entry_page(request, entry, rights_over(entry.submission, request.user))


def _entry_page(request: HttpRequest, entry: Entry, rights: Rights) -> HttpResponse:
    board = entry.board
    version = board.version
    scope = Scope(request, version, board.language)

    context = {
        "submission": entry.submission,
        "board": board,
        "benchmark": version.benchmark,
        "protocol": version.protocol,
        "metrics": _headline_first(board),
        "scope": scope,
        "card": report_card(board.judge),
        "other": _newest_other_entry(entry),
        "rights": rights,
        "current": version == version.benchmark.latest_version(),
    }
    context |= _cases_context(entry, scope)
    context |= _progress_context(entry)
    if entry.standing:
        context |= _totals_context(entry, entry.standing, scope)
    return render(request, "entries/detail.html", context)


def _headline_first(board: Board) -> dict[str, str]:
    """The label of each of a board's metrics, starting with the one that it ranks by."""
    labels = metrics(board.version.protocol) | {OVERALL: "Overall score"}
    return {board.headline: labels[board.headline]} | labels


def _newest_other_entry(entry: Entry) -> Entry | None:
    """Find the same submission on another board that is in use, of this version or a later one."""
    others = entry.submission.entries.exclude(board__state=Board.State.RETIRED).exclude(pk=entry.pk).for_display()
    return others.filter(board__version__number__gte=entry.board.version.number).order_by("-pk").first()


def _cases_context(entry: Entry, scope: Scope) -> dict[str, Any]:
    page = scope.page()
    needing_outputs = entry_cases_needing_outputs(entry)
    outputs = entry.submission.outputs.filter(case__version=entry.board.version, case__hidden=False)
    return {
        "page": page,
        "results": entry_results(entry, list(page), needing_outputs),
        "owed": needing_outputs,
        # Copies of the source are counted under what goes wrong.
        "flagged": outputs.exclude(warning="").exclude(unchanged=True).count(),
    }


def _totals_context(entry: Entry, standing: Standing, scope: Scope) -> dict[str, Any]:
    """The entry's scores and rank on the selected subset."""
    _, subset = scope.keys
    figures = by_category(entry.board.version.protocol, [standing.pk], subset)
    return {
        "figures": figures.get((standing.pk, "")),
        # The page reads from this the total as the benchmark's authors would count it.
        "authors": standing.subsets[subset] if subset else standing,
        "position": tables.position(entry, subset, entry.board.headline),
        "failures": failures_of(entry, scope.subset, scope.categories),
        "by_category": [(category, figures[standing.pk, category.key]) for category in scope.categories],
    }


def _progress_context(entry: Entry) -> dict[str, Any]:
    if entry.run.state == Run.State.DONE:
        return {"entry": entry}

    progress = run_progress(entry.run)
    out_of_scope = "" if progress.served else out_of_scope_notice(Run.objects.filter(pk=entry.run_id))
    return {"entry": entry, "progress": progress, "out_of_scope": out_of_scope}


@never_cache
def review(request: HttpRequest, key: str) -> HttpResponse:
    """Show the entry behind a reviewers' link: its submission's newest scored entry, or else its newest one."""
    viewer = Viewer(request.user, (key,))
    entries = Entry.objects.visible_to(viewer).filter(submission__review_key=key).order_by("pk")
    newest = entries.exclude(standing=None).last() or entries.last()
    if newest is None:
        raise Http404

    # The session keeps the key, so that the entry's other pages and its pictures open too.
    keys = request.session.get(REVIEW_KEYS, [])
    if key not in keys:
        request.session[REVIEW_KEYS] = [*keys, key][-MOST_REVIEW_KEYS:]

    # Whoever opens it sees what a reviewer sees, also once the entry is published.
    return _entry_page(request, visible_entry(request, newest.pk), Rights())


def progress(request: HttpRequest, pk: int) -> HttpResponse:
    """Answer the entry page's polling. Once the judging has stopped, tell the page to reload."""
    entry = visible_entry(request, pk)
    if entry.run.state != Run.State.OPEN:
        return HttpResponseClientRefresh()
    return render(request, "entries/progress.html", _progress_context(entry))


def explanation(request: HttpRequest, pk: int, case: int) -> HttpResponse:
    """Show the judge's reasons for its scores on one case. A POST asks the judge to write them.

    Anyone may read them. Asking takes the judge's time, and so needs an account.
    """
    entry = visible_entry(request, pk)
    board = entry.board
    explained_case = get_object_or_404(board.version.cases_in(board.language), pk=case)
    public_reasons = PublicReasons(board, [explained_case])
    if public_reasons.are_withheld:
        raise Http404

    can_ask = explanations.can_explain(board.judge) and not entry.submission.pictures_deleted
    if request.method == "POST" and can_ask:
        if not request.user.is_authenticated:
            return redirect_to_login(request.path)
        with showing_refusals(request):
            count_request(request, "explain")
            explanations.request_explanation(entry.run, explained_case)
        return redirect(request.path)

    [reasons] = public_reasons.of(entry)
    context = {
        "entry": entry,
        "case": explained_case,
        "board": board,
        "protocol": board.version.protocol,
        "waiting": explanations.is_waiting(entry.run, explained_case),
        "reasons": explanations.labelled(reasons, board.version.protocol),
        "can_ask": can_ask,
    }
    return render(request, "entries/explanation.html", context)
