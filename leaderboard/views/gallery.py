"""A board's cases, and one case across all of its models."""

from functools import partial
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from benchmarks.services.disclosure import shows_reasons
from judging.services import explanations
from leaderboard.forms.filters import CaseFilter, Filter
from leaderboard.models import Entry, Output
from leaderboard.standings import gallery
from leaderboard.standings.results import Status, case_results
from leaderboard.views.board_state import BoardState
from leaderboard.views.common import CASES_A_PAGE, viewer_of

MODELS_A_PAGE = 24


def cases(request: HttpRequest, pk: int) -> HttpResponse:
    return BoardState.of(request, pk).page("boards/gallery.html", _cases)


def _chosen(state: BoardState) -> tuple[CaseFilter, list[int]]:
    form = CaseFilter(state.request.GET)
    bounds = (form.given("least"), form.given("most"), form.given("order") or "")
    cases = state.scope.cases()
    text = form.given("q") or ""
    if not state.board.version.benchmark.shows_instructions:  # or a search would spell them out
        cases = cases.filter(key__icontains=text.strip())
        text = ""
    return form, gallery.score_grid(state.board).choose(cases, text, *bounds)


def _cases(state: BoardState) -> dict[str, Any]:
    (form, pks), grid = _chosen(state), gallery.score_grid(state.board)
    page = Paginator(pks, CASES_A_PAGE).get_page(state.request.GET.get("page"))
    benchmark = state.board.version.benchmark
    leader = next((row.entry for row in grid.rows if row.place), None)

    # Where the sources are not public, the leader's outputs stand in for them.
    covers = {}
    if leader and not benchmark.shows_sources:
        outputs = Output.objects.filter(submission=leader.submission_id, case__in=list(page)).order_by("-slot")
        covers = {output.case_id: output for output in outputs}

    shown = [
        (case, grid.means[grid.columns[case.pk]], covers.get(case.pk)) for case in gallery.sorted_cases(list(page))
    ]
    return {"title": f"Cases of {benchmark.name}", "form": form, "page": page, "cases": shown, "leader": leader}


def case(request: HttpRequest, pk: int, case: int) -> HttpResponse:
    state, focus = BoardState.of(request, pk), None
    if wanted := request.GET.get("entry"):
        if not wanted.isdecimal() or len(wanted) > 18:
            raise Http404
        focus = get_object_or_404(
            state.board.entries.all().visible_to(viewer_of(request)).select_related("submission__editor"), pk=wanted
        )
    return state.page("boards/case.html", partial(_case, case, focus))


def _case(pk: int, focus: Entry | None, state: BoardState) -> dict[str, Any]:
    board, query = state.board, state.request.GET
    case = get_object_or_404(board.version.cases_in(board.language), pk=pk)
    _, pks = _chosen(state)
    search = Filter({"q": query.get("model", "")})
    models = [(row.entry, score) for row, score in gallery.score_grid(board).models_on(case) if search.holds(row.name)]
    entries = [entry.pk for entry, _ in models]
    focus = focus or (models[0][0] if models else None)
    home = entries.index(focus.pk) // MODELS_A_PAGE + 1 if focus and focus.pk in entries else 1
    page = Paginator(models, MODELS_A_PAGE).get_page(query.get("page", home))
    outputs = Output.objects.filter(case=case, submission__in=[entry.submission_id for entry, _ in page]).order_by(
        "-slot"
    )
    pictures = {one.submission_id: one for one in outputs}
    context = {
        "title": f"Case {case.key} of {board.version.benchmark.name}",
        "case": case,
        "near_cases": _neighbours(pks, case.pk),
        "page": page,
        "models": [(entry, pictures.get(entry.submission_id), score) for entry, score in page],
    }
    if focus:
        entry = get_object_or_404(Entry.objects.for_display(), pk=focus.pk)
        [result] = case_results(entry.run, [case], entry.submission.outputs.filter(case=case))
        shown = shows_reasons(board.version.benchmark, state.protocol)
        said = explanations.reasons(entry.run, case) if shown else []
        context |= {"entry": entry, "result": result, "reasons": said}
        context |= {
            "doubt": explanations.score_std(entry.run, case),
            "can_ask": shown and not said and result.status == Status.OK and explanations.can_explain(board.judge),
        }
        context |= {"near_entries": _neighbours(entries, entry.pk), "changing": entry.pk not in entries}
    return context


def _neighbours(pks: list[int], pk: int) -> dict[str, int | None]:
    if pk not in pks:
        return {}
    at = pks.index(pk)
    return {
        "previous": pks[at - 1] if at else None,
        "next": next(iter(pks[at + 1 :]), None),
        "number": at + 1,
        "count": len(pks),
    }
