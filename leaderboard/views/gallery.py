"""The gallery of a board's cases, the page of one case across all models, and the form that reports a faulty case."""

from functools import cached_property, partial
from itertools import zip_longest
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from benchmarks.models import Case
from editrank.protocols.arithmetic import metric_in_a_sentence, metric_values
from editrank.results.failure_modes import FailureMode
from editrank.text import format_score
from judging.services import explanations
from leaderboard.accounts.rate_limits import count_request
from leaderboard.curation.review import report_case
from leaderboard.models import CaseReport, Entry, Output
from leaderboard.standings import failures, gallery, tables
from leaderboard.standings.reasons import Match, PublicReasons, Search, has_public_reasons
from leaderboard.standings.results import EntryCaseResult, entry_results
from leaderboard.views.access import check_visible, visible_entry
from leaderboard.views.board_state import BoardState, Filter
from leaderboard.views.common import parse_id, posted_data, refusals_as_errors
from leaderboard.views.scope import CASES_A_PAGE

MODELS_A_PAGE = 24
#: Unless one entry is chosen, a search reads the reasons of this many, from the top of the table.
SEARCHED_ENTRIES = 20

#: An entry, a case, and the entry's score on that case.
_Scored = tuple[Entry, Case, float | None]


class CaseFilter(Filter):
    """Narrows and orders the gallery's cases. The bounds apply to the models' mean score on a case."""

    least = forms.FloatField(required=False, label="Score from")
    most = forms.FloatField(required=False, label="to")
    order = forms.ChoiceField(required=False, choices=gallery.ORDERS.items())
    reasons = forms.CharField(required=False, max_length=200, label="The judge's reasons")


class _Selection:
    """The cases that pass the gallery's filters, and whose edits those are about."""

    def __init__(self, state: BoardState, chosen: Entry | None) -> None:
        self.state = state
        self.grid = _grid(state)
        self.form = CaseFilter(state.request.GET)
        self.search = Search.of(self.form.value("reasons") or "")
        self.ranked_rows = [row for row in self.grid.rows if row.place]
        self.ways_to_fail = failures.ways_to_fail(state.protocol)

        # A way to fail is that of one entry, which is the leader unless another is chosen.
        if chosen is None and self.failure and self.ranked_rows:
            chosen = self.ranked_rows[0].entry
        self.chosen = chosen

    @cached_property
    def failure(self) -> FailureMode | None:
        """The way to fail that `?failure=` names. Like an unknown category, an unknown one is a 404."""
        key = self.state.request.GET.get("failure")
        mode = next((mode for mode in self.ways_to_fail if mode.key == key), None)
        if key and mode is None:
            raise Http404
        return mode

    @property
    def searched_entries(self) -> list[Entry]:
        return [self.chosen] if self.chosen else [row.entry for row in self.ranked_rows[:SEARCHED_ENTRIES]]

    @property
    def has_reasons(self) -> bool:
        return has_public_reasons(self.state.board, self.searched_entries)

    @cached_property
    def case_ids(self) -> list[int]:
        """The cases, in the order that is asked for."""
        if self.search.words:
            return [pk for pk in self._filtered_ids if pk in self.matches]
        return self._filtered_ids

    @cached_property
    def matches(self) -> dict[int, Match]:
        """For each case that a search of the reasons finds, by its primary key: the best entry that has the words."""
        if not self.search.words:
            return {}

        reasons = PublicReasons(self.state.board, gallery.sorted_cases(self._filtered_ids))
        matches: dict[int, Match] = {}
        for entry in self.searched_entries:
            for case, match in self.search.matches(reasons, entry, list(matches)):
                # In a view of the past, the judge may have words about an output that the entry did not have yet.
                if not self.grid.lacks_output(entry, case):
                    matches[case.pk] = match
        return matches

    @cached_property
    def _filtered_ids(self) -> list[int]:
        """The cases that pass every filter but the search of the reasons."""
        form = self.form
        cases = self.state.scope.cases()
        text = form.value("q") or ""

        # Where the instructions are not public, only ids are searched. Repeated searches could spell one out.
        if not self.state.board.version.benchmark.shows_instructions:
            cases = cases.filter(key__icontains=text.strip())
            text = ""

        case_ids = self.grid.choose(cases, text, form.value("least"), form.value("most"), form.value("order") or "")
        if self.failure is None:
            return case_ids

        standing_id = self.grid.standing_of(self.chosen) if self.chosen else None
        failing_ids = failures.failing_case_ids(self.state.board, standing_id, self.failure.key)
        return [pk for pk in case_ids if pk in failing_ids]


class _ShownEdit(NamedTuple):
    """An entry's edit of a case, as a card shows it. `output` is None if the entry has none for the case."""

    entry: Entry
    output: Output | None
    #: None until the judge has answered.
    score: float | None


def cases(request: HttpRequest, pk: int) -> HttpResponse:
    """Show a page of a board's cases, each with one model's edit and the models' mean score."""
    state = BoardState.of(request, pk)
    return state.page("boards/gallery.html", partial(_gallery_context, _requested_entry(state)))


def _grid(state: BoardState) -> gallery.ScoreGrid:
    return gallery.score_grid(state.board, state.view.metric, state.view.at)


def _score_context(state: BoardState) -> dict[str, Any]:
    """What the pages need in order to say which score they show."""
    metric = _grid(state).metric
    return {"metric": metric, "score_name": metric_in_a_sentence(state.protocol, metric)}


def _gallery_context(chosen: Entry | None, state: BoardState) -> dict[str, Any]:
    query = state.request.GET
    selection = _Selection(state, chosen)
    grid = selection.grid
    ranked_rows = selection.ranked_rows
    chosen_row = next((row for row in ranked_rows if row.entry == selection.chosen), None)
    unlisted = None if chosen_row else chosen

    page = Paginator(selection.case_ids, CASES_A_PAGE).get_page(query.get("page"))
    page_cases = gallery.sorted_cases(list(page))
    shown_rows = [chosen_row] if chosen_row else ranked_rows
    if unlisted:
        values = metric_values(state.protocol, [result.scores for result in entry_results(unlisted, page_cases)])
        scored = [(unlisted, case, one.get(grid.metric)) for case, one in zip(page_cases, values, strict=True)]
    elif selection.matches:
        matching_entries = [(selection.matches[case.pk].entry, case) for case in page_cases]
        scored = [(entry, case, grid.score_of(entry, case)) for entry, case in matching_entries]
    else:
        scored = _first_to_edit(grid, page_cases, shown_rows)

    # A board without models has no edits.
    edits = _shown_edits(grid, scored)
    cards = [(case, grid.means[grid.columns[case.pk]], edit) for case, edit in zip_longest(page_cases, edits)]

    return _score_context(state) | {
        "title": f"Gallery of {state.board.version.benchmark.name}",
        "form": selection.form,
        "selection": selection,
        "page": page,
        "cases": cards,
        "excerpts": {pk: selection.search.excerpt(selection.matches[pk].text) for pk in page if selection.matches},
        "ranked_rows": ranked_rows,
        "chosen_row": chosen_row,
        "unlisted": unlisted,
        # An entry that is not listed, such as a private one, can change while the board does not.
        "changing": unlisted is not None,
    }


def _first_to_edit(grid: gallery.ScoreGrid, cases: list[Case], rows: list[tables.Row]) -> list[_Scored]:
    """Choose each case's entry: the first of `rows` that edited it, or else the first of all."""
    if not rows:
        return []

    scored: list[_Scored] = []
    for case in cases:
        entry = next((row.entry for row in rows if grid.has_edit(row.entry, case)), rows[0].entry)
        scored.append((entry, case, grid.score_of(entry, case)))
    return scored


def _shown_edits(grid: gallery.ScoreGrid, scored: list[_Scored]) -> list[_ShownEdit]:
    """Load the output that stands for each entry on its case. It is None where the grid's score is not of an output."""
    submission_ids = {entry.submission_id for entry, _, _ in scored}
    case_ids = {case.pk for _, case, _ in scored}
    outputs = Output.objects.filter(submission__in=submission_ids, case__in=case_ids)
    stored = {(output.submission_id, output.case_id, output.slot): output for output in outputs}

    edits = []
    for entry, case, score in scored:
        slot = case.slots[-1] if case.turns else case.slots[0]  # Of several turns, the last shows the result.
        output = None if grid.lacks_output(entry, case) else stored.get((entry.submission_id, case.pk, slot))
        edits.append(_ShownEdit(entry, output, score))
    return edits


def case(request: HttpRequest, pk: int, case: int) -> HttpResponse:
    """Show every model's output for one case. One entry is in focus: the one that is named, or the best edit."""
    state = BoardState.of(request, pk)
    focus = _requested_entry(state)
    return state.page("boards/case.html", partial(_case_context, case, focus))


def _requested_entry(state: BoardState) -> Entry | None:
    """The entry that `?entry=` names, if any. Text that is no id matches none, and is a 404 too."""
    text = state.request.GET.get("entry")
    return get_object_or_404(state.visible_entries(), pk=parse_id(text)) if text else None


def _case_context(case_id: int, focus: Entry | None, state: BoardState) -> dict[str, Any]:
    board = state.board
    query = state.request.GET
    case = get_object_or_404(board.version.cases_in(board.language), pk=case_id)
    gallery_case_ids = _Selection(state, focus).case_ids

    grid = _grid(state)
    name_filter = Filter({"q": query.get("model", "")})
    scored_entries = [(row.entry, score) for row, score in grid.models_on(case) if name_filter.matches_search(row.name)]
    # The baseline goes last, whatever it scored.
    scored_entries.sort(key=lambda scored: scored[0].submission.editor.is_baseline)

    entries = [entry for entry, _ in scored_entries]
    entry_ids = [entry.pk for entry in entries]
    if focus is None:
        focus = _default_focus(grid, case, entries, name_filter.value("q") or "")

    # Unless the address names a page, show the one with the entry in focus.
    default_page = 1
    if focus and focus.pk in entry_ids:
        default_page = entry_ids.index(focus.pk) // MODELS_A_PAGE + 1
    page = Paginator(scored_entries, MODELS_A_PAGE).get_page(query.get("page", default_page))

    context = _score_context(state) | {
        "title": f"Case {case.key} of {board.version.benchmark.name}",
        "case": case,
        "near_cases": _neighbours(gallery_case_ids, case.pk),
        "page": page,
        "models": _shown_edits(grid, [(entry, case, score) for entry, score in page]),
    }
    if focus:
        context |= _focus_context(state, case, focus.pk, entry_ids)
    return context


def _default_focus(grid: gallery.ScoreGrid, case: Case, entries: list[Entry], searched_name: str) -> Entry | None:
    """Choose whom a case opens on, among the entries that are listed, when `?entry=` names none.

    A model with the very name that was searched for comes first. Then comes the best one that edited the source.
    The baseline is chosen only if a search found nothing else.
    """
    for entry in entries:
        if entry.submission.name.casefold() == searched_name.casefold():
            return entry

    models = [entry for entry in entries if not entry.submission.editor.is_baseline]
    if models:
        return next((entry for entry in models if grid.has_edit(entry, case)), models[0])
    if searched_name and entries:
        return entries[0]
    return None


def _focus_context(state: BoardState, case: Case, entry_id: int, listed_entry_ids: list[int]) -> dict[str, Any]:
    """The scores of the entry in focus, and the judge's reasons for them."""
    entry = get_object_or_404(Entry.objects.for_display(), pk=entry_id)
    grid = _grid(state)
    result = gallery.result_on(entry, case, state.view)

    reasons: dict[str, str] = {}
    can_ask = False
    public_reasons = PublicReasons(state.board, [case])
    # In a view of the past, the judge may have words about an output that the entry did not have yet.
    if not result.lacks_output and not public_reasons.are_withheld:
        [reasons] = public_reasons.of(entry)
        can_ask = not reasons and result.status == "ok" and explanations.can_explain(state.board.judge)

    return {
        "entry": entry,
        "result": result,
        "reasons": explanations.labelled(reasons, state.protocol),
        "case_score": result.values.get(grid.metric),
        "score_stds": {} if result.lacks_output else explanations.score_std(entry.run, case),
        "is_in_table": any(row.entry == entry for row in grid.rows),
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


class ReportForm(forms.ModelForm[CaseReport]):
    class Meta:
        model = CaseReport
        fields = ["text"]
        help_texts = {
            "text": "Such as an unclear instruction, a wrong original or an unfair score. Only the curators read this."
        }
        widgets = {"text": forms.Textarea(attrs={"rows": 5})}

    def text_about(self, entry: Entry, result: EntryCaseResult) -> str:
        """The visitor's text, followed by a line that says which output they saw, and with which scores.

        The line stays true if the entry gets another output later. It does not name a model that is not public.
        """
        subject = f"entry {entry.pk}"
        if entry.submission.visibility == "published":
            subject = f"{entry.submission.name} ({subject})"

        if result.status == "ok":
            dimensions = [item for item in entry.board.version.protocol.dimensions if item.key in result.scores]
            scores = [f"{dimension.label} {format_score(result.scores[dimension.key])}" for dimension in dimensions]
            outcome = f"It was scored: {', '.join(scores)}."
        elif result.scores:
            outcome = "It was missing or could not be used."
        else:
            outcome = "It had no score yet."

        return f"{self.cleaned_data['text']}\n\nAbout the output of {subject}. {outcome}"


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
        with refusals_as_errors(form):
            count_request(request, "report")
            report_case(case, text, reporter, entry)
            messages.info(request, "Thank you. The curators will look at this case.")
            if entry:
                return redirect(context["case_address"])
            return redirect("benchmark", benchmark.slug)

    return render(request, "benchmarks/report.html", context | {"form": form})


def _output_context(request: HttpRequest, entry: Entry, case: Case) -> dict[str, Any]:
    """The entry's result as the case's page showed it, and the address that leads back to that page."""
    state = BoardState(request, entry.board)
    result = gallery.result_on(entry, case, state.view)

    case_path = reverse("board-case", args=[entry.board_id, case.pk])
    query = {key: request.GET[key] for key in ("entry", "at", "sort") if request.GET.get(key)}

    return _score_context(state) | {
        "result": result,
        "case_score": result.values.get(_grid(state).metric),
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
