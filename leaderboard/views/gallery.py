"""The gallery of a board's cases, and the page that shows one case across all of the board's models."""

from functools import partial
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from benchmarks.models import Case
from benchmarks.services.disclosure import shows_reasons
from judging.services import explanations
from leaderboard.forms.filters import CaseFilter, Filter
from leaderboard.models import Entry, Output
from leaderboard.standings import gallery
from leaderboard.standings.results import Status, case_results
from leaderboard.views.access import viewer_of
from leaderboard.views.board_state import BoardState
from leaderboard.views.common import parse_id
from leaderboard.views.scope import CASES_A_PAGE

MODELS_A_PAGE = 24


def cases(request: HttpRequest, pk: int) -> HttpResponse:
    """Show a page of a board's cases, each with the models' mean score."""
    return BoardState.of(request, pk).page("boards/gallery.html", _gallery_context)


def _gallery_context(state: BoardState) -> dict[str, Any]:
    benchmark = state.board.version.benchmark
    grid = gallery.score_grid(state.board)
    leader = next((row.entry for row in grid.rows if row.place), None)

    form = CaseFilter(state.request.GET)
    page = Paginator(_matching_case_ids(state, form), CASES_A_PAGE).get_page(state.request.GET.get("page"))
    case_ids = list(page)

    # Where the sources are not public, the leader's outputs stand in for them.
    covers = {}
    if leader and not benchmark.shows_sources:
        outputs = Output.objects.filter(submission=leader.submission_id, case__in=case_ids)
        # Where a case has several outputs, the first slot comes last and so is the one that stays.
        covers = {output.case_id: output for output in outputs.order_by("-slot")}

    cards = []
    for case in gallery.sorted_cases(case_ids):
        mean_score = grid.means[grid.columns[case.pk]]
        cards.append((case, mean_score, covers.get(case.pk)))

    return {"title": f"Cases of {benchmark.name}", "form": form, "page": page, "cases": cards, "leader": leader}


def _matching_case_ids(state: BoardState, form: CaseFilter) -> list[int]:
    """Return the cases that pass the gallery's filters, in the order that it asks for."""
    cases = state.scope.cases()
    text = form.value("q") or ""

    # Where the instructions are not public, only ids are searched. Repeated searches could spell an instruction out.
    if not state.board.version.benchmark.shows_instructions:
        cases = cases.filter(key__icontains=text.strip())
        text = ""

    grid = gallery.score_grid(state.board)
    return grid.choose(cases, text, form.value("least"), form.value("most"), form.value("order") or "")


def case(request: HttpRequest, pk: int, case: int) -> HttpResponse:
    """Show every model's output for one case. One entry is in focus: the one that `?entry=` names, or the best."""
    state = BoardState.of(request, pk)
    focus = _requested_entry(state)
    return state.page("boards/case.html", partial(_case_context, case, focus))


def _requested_entry(state: BoardState) -> Entry | None:
    text = state.request.GET.get("entry")
    if not text:
        return None

    entry_id = parse_id(text)
    if entry_id is None:
        raise Http404

    visible = state.board.entries.all().visible_to(viewer_of(state.request))
    return get_object_or_404(visible.select_related("submission__editor"), pk=entry_id)


def _case_context(case_id: int, focus: Entry | None, state: BoardState) -> dict[str, Any]:
    board = state.board
    query = state.request.GET
    case = get_object_or_404(board.version.cases_in(board.language), pk=case_id)
    gallery_case_ids = _matching_case_ids(state, CaseFilter(query))

    name_filter = Filter({"q": query.get("model", "")})
    scored_rows = gallery.score_grid(board).models_on(case)
    scored_entries = [(row.entry, score) for row, score in scored_rows if name_filter.matches_search(row.name)]
    entry_ids = [entry.pk for entry, _ in scored_entries]
    if focus is None and scored_entries:
        focus, _ = scored_entries[0]

    # Unless the address names a page, show the one with the entry in focus.
    default_page = 1
    if focus and focus.pk in entry_ids:
        default_page = entry_ids.index(focus.pk) // MODELS_A_PAGE + 1
    page = Paginator(scored_entries, MODELS_A_PAGE).get_page(query.get("page", default_page))

    outputs = Output.objects.filter(case=case, submission__in=[entry.submission_id for entry, _ in page])
    first_outputs = {output.submission_id: output for output in outputs.order_by("-slot")}

    context = {
        "title": f"Case {case.key} of {board.version.benchmark.name}",
        "case": case,
        "near_cases": _neighbours(gallery_case_ids, case.pk),
        "page": page,
        "models": [(entry, first_outputs.get(entry.submission_id), score) for entry, score in page],
    }
    if focus:
        context |= _focus_context(state, case, focus.pk, entry_ids)
    return context


def _focus_context(state: BoardState, case: Case, entry_id: int, listed_entry_ids: list[int]) -> dict[str, Any]:
    """The scores of the entry in focus, and the judge's reasons for them."""
    entry = get_object_or_404(Entry.objects.for_display(), pk=entry_id)
    [result] = case_results(entry.run, [case], entry.submission.outputs.filter(case=case))

    reasons = []
    can_ask = False
    if shows_reasons(state.board.version.benchmark, state.protocol):
        reasons = explanations.reasons(entry.run, case)
        can_ask = not reasons and result.status == Status.OK and explanations.can_explain(state.board.judge)

    return {
        "entry": entry,
        "result": result,
        "reasons": reasons,
        "doubt": explanations.score_std(entry.run, case),
        "can_ask": can_ask,
        "near_entries": _neighbours(listed_entry_ids, entry.pk),
        # An entry that is not listed, such as a private one, can change while the board does not.
        "changing": entry.pk not in listed_entry_ids,
    }


def _neighbours(ids: list[int], current_id: int) -> dict[str, int | None]:
    """Describe the "previous" and "next" links of an item in a list. An item that is not in it gets none."""
    if current_id not in ids:
        return {}

    index = ids.index(current_id)
    return {
        "previous": ids[index - 1] if index > 0 else None,
        "next": ids[index + 1] if index + 1 < len(ids) else None,
        "number": index + 1,
        "count": len(ids),
    }
