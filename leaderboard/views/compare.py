"""The page that compares a few entries of one board with the first of them."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from benchmarks.models import Case, Category
from leaderboard.models import Entry, Output
from leaderboard.standings.comparisons import MAX_ENTRIES, MIN_ENTRIES, Comparison, ComparisonRow
from leaderboard.standings.ranking.metrics import ACCURACY, OVERALL
from leaderboard.standings.ranking.pairs import TIE
from leaderboard.standings.ranking.resampling import THIN_CASES
from leaderboard.submissions.model_names import name_key
from leaderboard.views import charts
from leaderboard.views.access import viewer_of
from leaderboard.views.board_state import BoardState
from leaderboard.views.common import parse_id

#: How many of the board's models are offered in the field that adds one.
SUGGESTIONS = 100
#: A radar chart with fewer spokes has no area.
_MIN_SPOKES = 3


def compare(request: HttpRequest, pk: int) -> HttpResponse:
    """Compare the entries that `?entry=` names. `?add=` names one more model to join them."""
    state = BoardState.of(request, pk)
    parsed_ids = [parse_id(text) for text in request.GET.getlist("entry")]
    entry_ids = _without_repeats(entry_id for entry_id in parsed_ids if entry_id is not None)

    if "add" in request.GET or len(entry_ids) < MIN_ENTRIES:
        completed_ids = _complete_selection(state, entry_ids)
        if completed_ids != entry_ids:
            return _redirect_to_entries(request, completed_ids)

    entries = _visible_entries(state, entry_ids[:MAX_ENTRIES])
    too_many = len(entry_ids) > MAX_ENTRIES

    # A private entry can change while the board does not, so the cache key names what is shown of each entry.
    shown = [(entry.standing_id, entry.submission.editor.name) for entry in entries]
    return state.page("boards/compare.html", partial(_context, entries, too_many), shown)


def _without_repeats(ids: Iterable[int]) -> list[int]:
    return list(dict.fromkeys(ids))


def _complete_selection(state: BoardState, entry_ids: list[int]) -> list[int]:
    """Add the model that `?add=` names, and then the board's best until there are enough to compare."""
    rows = state.table.rows
    added_name = name_key(state.request.GET.get("add", ""))
    added_ids = [row.entry.pk for row in rows if name_key(row.name) == added_name]
    selection = _without_repeats(entry_ids + added_ids)

    for row in rows:
        if len(selection) >= MIN_ENTRIES:
            break
        if row.entry.pk not in selection:
            selection.append(row.entry.pk)
    return selection


def _redirect_to_entries(request: HttpRequest, entry_ids: list[int]) -> HttpResponse:
    query = request.GET.copy()
    query.setlist("entry", [str(entry_id) for entry_id in entry_ids])
    query.pop("add", None)
    return redirect(f"{request.path}?{query.urlencode()}")


def _visible_entries(state: BoardState, entry_ids: list[int]) -> list[Entry]:
    """Load the entries in the given order. Each must be visible, on this board and scored, or this is a 404."""
    visible = state.board.entries.all().visible_to(viewer_of(state.request)).filter(standing__isnull=False)
    entries_by_id = visible.select_related("submission__editor").in_bulk(entry_ids)
    if len(entries_by_id) < len(entry_ids):
        raise Http404
    return [entries_by_id[entry_id] for entry_id in entry_ids]


def _context(entries: Sequence[Entry], too_many: bool, state: BoardState) -> dict[str, Any]:
    entry_ids = [entry.pk for entry in entries]
    names = [entry.submission.editor.name for entry in entries]
    subject = " against ".join(names) or "Compare"

    # Each entry has two links: one removes it from the comparison, and one puts it first.
    entries_with_links = []
    for entry in entries:
        other_ids = [entry_id for entry_id in entry_ids if entry_id != entry.pk]
        entries_with_links.append((entry, other_ids, [entry.pk, *other_ids]))

    suggestions = []
    if len(entries) < MAX_ENTRIES:
        suggestions = [row.name for row in state.table.rows[:SUGGESTIONS] if row.entry.pk not in entry_ids]

    context = {
        "title": f"{subject} on {state.board.version.benchmark.name}",
        "entries": entries_with_links,
        "too_many": too_many,
        # A name that added a model has led to a redirect, so any name that is left added none.
        "unknown": state.request.GET.get("add", ""),
        "suggestions": suggestions,
    }
    if len(entries) < MIN_ENTRIES:
        return context
    return context | _comparison_context(state, entries, names)


def _comparison_context(state: BoardState, entries: Sequence[Entry], names: list[str]) -> dict[str, Any]:
    """The differences between the entries: by metric, by category and case by case."""
    metric = state.view.metric
    comparison = Comparison(state.board, entries, state.view.subset)

    by_metric = {}
    for key, label in state.metrics.items():
        if line := comparison.line(label, state.view.category, key):
            by_metric[key] = line
    headline = by_metric.get(metric) or by_metric[OVERALL]

    by_category = []
    for category in state.scope.categories:
        if line := comparison.line(category.name, category.key, metric):
            by_category.append((category, line))

    case_ids = list(state.scope.cases().values_list("pk", flat=True))
    case_metric = OVERALL if metric == ACCURACY else metric
    wins_ties_losses, most_different = comparison.case_by_case(case_ids, case_metric)

    spokes = _radar_spokes(by_category, state.scope.top, by_metric)
    scale = state.protocol.scale
    return {
        "first": entries[0],
        "headline": headline,
        "duels": list(zip(entries[1:], headline.differences, wins_ties_losses, strict=True)),
        "by_metric": by_metric,
        "by_category": by_category,
        "thin_cases": THIN_CASES,
        "tie": TIE * (scale.high - scale.low),
        "chart": charts.radar(names, spokes, state.protocol),
        "telling": _with_outputs(most_different, entries),
    }


def _radar_spokes(
    by_category: list[tuple[Category, ComparisonRow]], top: Category | None, by_metric: dict[str, ComparisonRow]
) -> list[ComparisonRow]:
    """Take the first of these that is long enough: the categories right under `top`, all categories, the metrics."""
    under_top = [line for category, line in by_category if category.parent == top]
    if len(under_top) >= _MIN_SPOKES:
        return under_top
    if len(by_category) >= _MIN_SPOKES:
        return [line for _, line in by_category]
    return list(by_metric.values())


def _with_outputs(
    scored_cases: list[tuple[Case, list[float]]], entries: Sequence[Entry]
) -> list[tuple[Case, list[tuple[Entry, Output | None, float]]]]:
    """Give each case every entry's output and score."""
    cases = [case for case, _ in scored_cases]
    outputs = Output.objects.filter(submission__entries__in=[entry.pk for entry in entries], case__in=cases)
    # Where a case has several outputs, the first slot comes last and so is the one that stays.
    first_outputs = {(output.submission_id, output.case_id): output for output in outputs.order_by("-slot")}

    rows = []
    for case, scores in scored_cases:
        cells = [
            (entry, first_outputs.get((entry.submission_id, case.pk)), score)
            for entry, score in zip(entries, scores, strict=True)
        ]
        rows.append((case, cells))
    return rows
