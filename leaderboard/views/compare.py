"""The page that compares a few entries of one board with the first of them, and its pictures as a figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render

from benchmarks.models import Case, Category
from editrank.protocols.arithmetic import ACCURACY, OVERALL, metric_in_a_sentence
from editrank.results.comparison import TIE
from editrank.results.figures.content import Figure
from editrank.results.figures.drawing import DPI, NoFontError, Style, draw
from editrank.results.intervals import THIN_CASES
from editrank.text import name_key
from leaderboard.accounts.rate_limits import count_request
from leaderboard.models import Entry, Output
from leaderboard.standings.comparisons import (
    MAX_ENTRIES,
    MIN_ENTRIES,
    ComparisonRow,
    StoredScores,
    distinct_names,
    standings_as_of,
)
from leaderboard.standings.figure_content import cases_within_limit, example_of
from leaderboard.views.board_state import BoardState
from leaderboard.views.common import parse_id
from leaderboard.views.files import attachment
from leaderboard.views.plots import radar

#: How many of the board's models are offered in the field that adds one.
SUGGESTIONS = 100
#: A radar chart with fewer spokes has no area.
_MIN_SPOKES = 3
#: The formats of the figure. At print resolution, a PNG would take over 10 MB and several seconds.
_FIGURE_DPI = {"pdf": DPI, "png": 200}


@dataclass(frozen=True)
class Compared:
    """One entry of the comparison, with the standing that is compared and a name that no other entry has."""

    entry: Entry
    standing_id: int
    name: str


@dataclass(frozen=True)
class Edit:
    """One entry's output for a case, and its score. The output is None if the entry had no usable one."""

    entry: Entry
    name: str
    output: Output | None
    score: float


@dataclass(frozen=True)
class CaseEdits:
    """Every compared entry's edit of one case."""

    edits: list[Edit]

    @property
    def gap(self) -> float:
        scores = [edit.score for edit in self.edits if edit.output]
        return max(scores, default=0) - min(scores, default=0)

    @property
    def best(self) -> Edit:
        """The edit that the case's page opens on. The unedited original gives way to any model."""
        return max(self.edits, key=_interest)


def _interest(edit: Edit) -> tuple[bool, bool, float]:
    return not edit.entry.submission.editor.is_baseline, edit.output is not None, edit.score


def compare(request: HttpRequest, pk: int) -> HttpResponse:
    """Compare the entries that `?entry=` names, as they stood at `?at=`. `?add=` names one more model to join them."""
    state = BoardState.of(request, pk)
    entry_ids = _entry_ids(request)

    if "add" in request.GET or len(entry_ids) < MIN_ENTRIES:
        completed_ids = _complete_selection(state, entry_ids)
        if completed_ids != entry_ids:
            return _redirect_to_entries(request, completed_ids)

    compared, too_new = _compared_entries(state, entry_ids)
    too_many = len(entry_ids) > MAX_ENTRIES

    # A private entry can change while the board does not, so the cache key names what is shown of each entry.
    shown = [(member.standing_id, member.name) for member in compared]
    return state.page("boards/compare.html", partial(_context, compared, too_new, too_many), shown, too_new)


def figure(request: HttpRequest, pk: int, extension: str) -> HttpResponseBase:
    """Send the cases and models that the page shows at the same query, as a figure for a paper."""
    state = BoardState.of(request, pk)
    compared, _ = _compared_entries(state, _entry_ids(request))
    if extension not in _FIGURE_DPI or len(compared) < MIN_ENTRIES:
        raise Http404
    count_request(request, "figure")

    shown = _comparison_context(state, compared)
    benchmark = state.board.version.benchmark
    examples = []
    for case, row in shown["most_different"][: shown["figure_cases"]]:
        entries = [edit.entry if edit.output else None for edit in row.edits]
        examples.append(example_of(case, entries, benchmark, state.protocol))
    if not examples:
        raise Http404

    style = Style(extension, dpi=_FIGURE_DPI[extension])
    try:
        drawing = draw(Figure(state.protocol, shown["names"], examples), style)
    except NoFontError as error:
        return render(request, "boards/no_figure.html", {"letters": error.letters}, status=422)
    return attachment([drawing.content], f"{benchmark.slug}-figure.{extension}")


def _entry_ids(request: HttpRequest) -> list[int]:
    parsed_ids = [parse_id(text) for text in request.GET.getlist("entry")]
    return [entry_id for entry_id in dict.fromkeys(parsed_ids) if entry_id is not None]


def _compared_entries(state: BoardState, entry_ids: list[int]) -> tuple[list[Compared], list[str]]:
    """The entries to compare, and the names of those that were not on the board at `?at=`."""
    entries = _requested_entries(state, entry_ids[:MAX_ENTRIES])
    standing_ids = standings_as_of(entries, state.table, state.view.at)

    compared = []
    too_new = []
    for entry, name in zip(entries, distinct_names(entries), strict=True):
        if entry.pk in standing_ids:
            compared.append(Compared(entry, standing_ids[entry.pk], name))
        else:
            too_new.append(name)
    return compared, too_new


def _complete_selection(state: BoardState, entry_ids: list[int]) -> list[int]:
    """Add the model that `?add=` names, and then the board's best until there are enough to compare."""
    named_ids = _entries_named(state, state.request.GET.get("add", ""))
    new_ids = [entry_id for entry_id in named_ids if entry_id not in entry_ids]
    selection = entry_ids + new_ids[:1]

    # The unedited original can have the best score, but it is picked only when no model is left.
    for row in sorted(state.table.public_rows, key=lambda row: not row.place):
        if len(selection) >= MIN_ENTRIES:
            break
        if row.entry.pk not in selection:
            selection.append(row.entry.pk)
    return selection


def _entries_named(state: BoardState, name: str) -> list[int]:
    """The ids of the entries that go by a name, with the closest match first.

    A model's name alone means its entry on the board. With a label, it can also mean another revision or checkpoint.
    """
    key = name_key(name)
    if not key:
        return []

    listed = [row.entry for row in state.table.public_rows]
    labelled = list(state.visible_entries().exclude(standing=None).exclude(submission__label="").order_by("-pk"))

    matches = [entry for entry in listed + labelled if entry.submission.name == name]
    for entry in listed + labelled:
        without_brackets = f"{entry.submission.editor.name} {entry.submission.label}"
        if key in (name_key(entry.submission.name), name_key(without_brackets)):
            matches.append(entry)
    matches += [entry for entry in listed if name_key(entry.submission.editor.name) == key]
    return [entry.pk for entry in matches]


def _redirect_to_entries(request: HttpRequest, entry_ids: list[int]) -> HttpResponse:
    query = request.GET.copy()
    query.setlist("entry", [str(entry_id) for entry_id in entry_ids])
    query.pop("add", None)
    return redirect(f"{request.path}?{query.urlencode()}")


def _requested_entries(state: BoardState, entry_ids: list[int]) -> list[Entry]:
    """Load the entries in the given order. Each must be visible, on this board and scored, or this is a 404."""
    entries_by_id = state.visible_entries().exclude(standing=None).in_bulk(entry_ids)
    if len(entries_by_id) < len(entry_ids):
        raise Http404
    return [entries_by_id[entry_id] for entry_id in entry_ids]


def _context(compared: list[Compared], too_new: list[str], too_many: bool, state: BoardState) -> dict[str, Any]:
    entry_ids = [member.entry.pk for member in compared]
    subject = " against ".join(member.name for member in compared) or "Compare"

    # Each entry has two links: one removes it from the comparison, and one puts it first.
    members_with_links = []
    for member in compared:
        other_ids = [entry_id for entry_id in entry_ids if entry_id != member.entry.pk]
        members_with_links.append((member, other_ids, [member.entry.pk, *other_ids]))

    suggestions = []
    if len(compared) < MAX_ENTRIES:
        suggestions = [row.name for row in state.table.public_rows[:SUGGESTIONS] if row.entry.pk not in entry_ids]

    context = {
        "title": f"{subject} on {state.board.version.benchmark.name}",
        "members": members_with_links,
        "too_new": too_new,
        "too_many": too_many,
        "gone": len(state.table.gaps) + sum(row.withdrawn for row in state.table.rows),
        # A name that added a model has led to a redirect, so any name that is left added none.
        "unknown": state.request.GET.get("add", ""),
        "suggestions": suggestions,
    }
    if len(compared) < MIN_ENTRIES:
        return context
    return context | _comparison_context(state, compared)


def _comparison_context(state: BoardState, compared: list[Compared]) -> dict[str, Any]:
    """The differences between the entries: by metric, by category and case by case."""
    metric = state.view.metric
    names = [member.name for member in compared]
    comparison = StoredScores(state.board, state.view, {member.standing_id: member.entry for member in compared})

    by_metric = {}
    for key, label in state.metrics.items():
        if line := comparison.line(label, state.view.category, key):
            by_metric[key] = line
    headline_metric = metric if metric in by_metric else OVERALL
    headline = by_metric[headline_metric]

    by_category = []
    for category in state.scope.categories:
        if line := comparison.line(category.name, category.key, headline_metric):
            by_category.append((category, line))

    case_ids = list(state.scope.cases().values_list("pk", flat=True))
    case_metric = OVERALL if headline_metric == ACCURACY else headline_metric
    wins_ties_losses, most_different = comparison.case_by_case(case_ids, case_metric)
    missing_counts = zip(names, comparison.missing_outputs(case_ids), strict=True)

    lines = [*by_metric.values(), *(line for _, line in by_category)]
    spokes = _radar_spokes(by_category, state.scope.top, by_metric)
    scale = state.protocol.scale
    duels = zip(
        compared[1:], headline.differences, wins_ties_losses, headline.values[1:], headline.more_cases, strict=True
    )
    return {
        "names": names,
        "first": compared[0],
        "headline": headline,
        "score_name": metric_in_a_sentence(state.protocol, headline_metric),
        "case_score_name": metric_in_a_sentence(state.protocol, case_metric),
        "duels": list(duels),
        "missing": [(name, count) for name, count in missing_counts if count],
        "by_metric": by_metric,
        "has_disputes": any(gap.is_disputed for line in lines for gap in line.differences),
        "by_category": by_category,
        "thin_cases": THIN_CASES,
        "tie": TIE * (scale.high - scale.low),
        "radar": radar(names, spokes, state.protocol.total_scale),
        "most_different": _with_edits(most_different, compared, comparison),
        "figure_cases": cases_within_limit([case for case, _ in most_different], state.protocol),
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


def _with_edits(
    scored_cases: list[tuple[Case, list[float]]], compared: Sequence[Compared], comparison: StoredScores
) -> list[tuple[Case, CaseEdits]]:
    """Give each case every entry's output and score."""
    cases = [case for case, _ in scored_cases]
    outputs = Output.objects.filter(submission__in=[member.entry.submission_id for member in compared], case__in=cases)
    # Where a case has several outputs, the first slot comes last and so is the one that stays.
    first_outputs = {(output.submission_id, output.case_id): output for output in outputs.order_by("-slot")}

    rows = []
    for case, scores in scored_cases:
        edits = []
        for member, score, has_output in zip(compared, scores, comparison.has_output(case), strict=True):
            # An output that was added after the standing was stored did not earn this score.
            output = first_outputs.get((member.entry.submission_id, case.pk)) if has_output else None
            edits.append(Edit(member.entry, member.name, output, score))
        rows.append((case, CaseEdits(edits)))
    return rows
