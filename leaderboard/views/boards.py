"""The leaderboard page: a board's table with its columns and heat map, and the notices around it."""

import time
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.text import Truncator
from django_htmx.http import HttpResponseClientRefresh

from benchmarks.models import Category
from editrank.protocols.arithmetic import ACCURACY, OVERALL, STRICT, metric_scale
from editrank.results.intervals import RANKED_DECIMALS
from editrank.text import format_score
from judging.models import Run
from judging.queue.processes import workers_by_judge
from judging.services.judges import blind_spot_notice
from leaderboard.boards.default_boards import default_boards
from leaderboard.boards.opening import live_boards
from leaderboard.curation.freezing import submissions_to_carry_over
from leaderboard.entries.moderation import hidden_entries
from leaderboard.models import Board, Slice
from leaderboard.standings import tables
from leaderboard.standings.papers import paper_rows
from leaderboard.standings.tables import Row, ahead_of_gaps
from leaderboard.views.access import check_visible
from leaderboard.views.board_state import BoardState
from leaderboard.views.cost_plot import cost_plot
from leaderboard.views.plots import trade_off
from leaderboard.views.scope import Scope, latest_cases

ROWS_A_PAGE = 25
SHADES = 6
_UNRANKED_LISTED = 25
#: Like a cached page, what was looked up is kept for an hour at most.
_KEPT_SECONDS = 3600

MODEL = "model"
_HEADINGS = {OVERALL: "Overall score", STRICT: "Strict score"}

#: A score as it is printed, its shade, and whether it is the best of its column.
Cell = tuple[str, int, bool]


def current_board(request: HttpRequest, slug: str) -> HttpResponse:
    """Show a benchmark's default board, in the language that the address asks for."""
    boards_by_language = default_boards(slug)
    board = boards_by_language.get(request.GET.get("language", "en"))
    if board is None:
        _, language = latest_cases(request, slug)
        board = boards_by_language.get(language)
    if board is None:
        return redirect("benchmark", slug)

    # The page of an earlier version polls with `?shown=<its board>`, and reloads once another board is the default.
    if "shown" in request.GET:
        check_visible(request, board.version.benchmark)
        if request.GET["shown"] == str(board.pk):
            return HttpResponse(status=204)
        return HttpResponseClientRefresh()

    return BoardState(request, board).page("boards/detail.html", _context)


def board(request: HttpRequest, pk: int) -> HttpResponse:
    return BoardState.of(request, pk).page("boards/detail.html", _context)


def _context(state: BoardState) -> dict[str, Any]:
    version = state.board.version
    title = f"{version.benchmark.name} leaderboard"
    if state.scope.category:
        title += f": {state.scope.category.name}"

    shows_past = state.view.at is not None
    return {"title": title} | _table_context(state) | _surroundings(state.board, shows_past)


def _table_context(state: BoardState) -> dict[str, Any]:
    """One page of the table with its plots and heat map, and the rows that the benchmark's paper printed."""
    query = state.request.GET
    sort = MODEL if query.get("sort") == MODEL else state.view.metric
    order = query.get("order", "")
    if order not in ("asc", "desc"):
        order = _default_order(sort)

    page = Paginator(_sorted_lines(state, sort, order), ROWS_A_PAGE).get_page(query.get("page"))
    rows = [line for line in page if isinstance(line, tables.Row)]

    from_paper = paper_rows(state.board, state.view)
    rows_from_paper = []
    if from_paper:
        rows_from_paper = [row for row in from_paper.rows if state.filter.keeps_name(row.model)]

    # A metric gets a column if our rows or the paper's have a score for it.
    scored_metrics: set[str] = set()
    if state.table.rows:
        scored_metrics.update(state.table.rows[0].figures.scores)
    for row in rows_from_paper:
        scored_metrics.update(row.scores)
    metrics = {key: label for key, label in state.metrics.items() if key in scored_metrics}

    # The metric that ranks the table comes first, where a phone shows it too.
    ranked_metric = state.view.metric
    metrics = {ranked_metric: state.metrics[ranked_metric]} | metrics
    ranked_label = _HEADINGS.get(ranked_metric, metrics[ranked_metric])
    ranked_scale = metric_scale(state.protocol, ranked_metric)

    return {
        "page": page,
        "rows": rows,
        "metrics": metrics,
        "from_paper": from_paper,
        "paper_lines": [(row, row.printed(metrics)) for row in rows_from_paper],
        "columns": _columns(state, metrics, sort, order),
        "has_sizes": any(row.entry.submission.size for row in state.table.rows),
        "heat": _heat_map(state, rows),
        "plot": trade_off(state.protocol, _plotted_rows(state, rows)),
        "cost_plot": cost_plot(state.rows, query.get("plot", ""), ranked_metric, ranked_label, ranked_scale),
    }


def _plotted_rows(state: BoardState, page_rows: list[tables.Row]) -> list[tables.Row]:
    """The rows of this page, and the leader and the baseline to measure them against."""
    if not page_rows:
        return []

    leader = next((row for row in state.rows if row.place), None)
    rows = [*page_rows, leader, state.table.baseline]
    return list({row.standing: row for row in rows if row}.values())


def _sorted_lines(state: BoardState, sort: str, order: str) -> list[tables.Line]:
    """Put the rows and the gaps in the order asked for. They come sorted by the selected metric, best first."""
    lines = tables.with_gaps(state.rows, state.table.gaps)
    if sort == MODEL:
        lines.sort(key=lambda line: (line.is_gap, line.name.casefold()))
    if order != _default_order(sort):
        lines.reverse()
    return lines


@dataclass(frozen=True)
class Column:
    """A column that the table can be sorted by."""

    label: str
    #: The address that sorts by this column, or reverses the order if the table is sorted by it.
    link: str
    #: "ascending" or "descending" if the table is sorted by this column, and otherwise empty.
    sorted: str
    #: What the column means, in a few words and in full.
    summary: str
    explanation: str


def _default_order(key: str) -> str:
    return "asc" if key == MODEL else "desc"


def _columns(state: BoardState, metrics: dict[str, str], sort: str, order: str) -> list[Column]:
    """Describe the column of names, and then one for each metric."""
    kept_query = [(name, values) for name, values in state.request.GET.lists() if name not in ("sort", "order", "page")]
    meanings = _meanings(state)

    described = []
    for key, label in ({MODEL: "Model"} | metrics).items():
        if key != sort:
            present_order, next_order = "", _default_order(key)
        elif order == "asc":
            present_order, next_order = "ascending", "desc"
        else:
            present_order, next_order = "descending", "asc"

        link = "?" + urlencode([*kept_query, ("sort", key), ("order", next_order)], doseq=True)
        summary, explanation = meanings.get(key, ("", ""))
        described.append(Column(_HEADINGS.get(key, label), link, present_order, summary, explanation))
    return described


def _meanings(state: BoardState) -> dict[str, tuple[str, str]]:
    """The summary and the explanation of each metric."""
    protocol = state.protocol
    own_total = "The benchmark's own total. " if protocol.arithmetic.headline == OVERALL else ""

    meanings = {
        OVERALL: (
            "Combines all the other measures",
            f"{own_total}{protocol.arithmetic.words} {protocol.caveat}",
        ),
        STRICT: (
            "Counts an edit only as far as it followed the instruction",
            "The overall score, but an edit counts only as far as it followed the instruction. "
            f"A good-looking {protocol.medium.noun} that ignores the instruction earns almost nothing.",
        ),
        ACCURACY: (
            "The share of flawless edits",
            "The share of edits that got the top score on every measure"
            + (", among the cases that ask for one output." if protocol.routes else "."),
        ),
    }
    for dimension in protocol.with_prompts(state.board.judge.prompts).as_worded:
        # An admin's own prompt can be pages long, and a heading has room for a sentence.
        summary = Truncator(dimension.asks).chars(111)
        meanings[dimension.key] = (summary, f"What the AI judge scores: {dimension.asks}")
    return meanings


class _CategoryScore(NamedTuple):
    value: float
    text: str
    cases: int


def _heat_map(state: BoardState, rows: Sequence[Row]) -> dict[str, Any] | None:
    """Lay out the rows' scores in each category. Return None if there would be fewer than two columns."""
    board, view = state.board, state.view
    standings = tuple(row.standing for row in rows)
    stored = _category_scores(standings, view.subset or "", view.metric, board.pk, board.changed_at)
    is_ranked = [bool(row.place) for row in rows]

    columns = []
    cells_by_column = []
    for category in _leaf_categories(state.scope):
        by_standing = stored.get(category.key, {})
        if not rows or len(by_standing) < len(rows):
            continue

        scores = [by_standing[standing] for standing in standings]
        columns.append((category, scores[0].cases))

        # Where a removed entry was ahead of all these rows, none of them is the best.
        has_best = True
        if state.table.gaps:
            has_best = not ahead_of_gaps(board, replace(view, category=category.key)).isdisjoint(standings)
        cells_by_column.append(_column_cells(scores, is_ranked, has_best=has_best))

    if len(columns) < 2:
        return None

    cells_by_row = zip(*cells_by_column, strict=True)
    return {"columns": columns, "rows": list(zip(rows, cells_by_row, strict=True))}


@lru_cache(maxsize=48)
def _category_scores(
    standings: tuple[int, ...], subset: str, metric: str, board_id: int, changed_at: datetime
) -> dict[str, dict[int, _CategoryScore]]:
    """One metric's scores, by category key and standing id. Like a table, they are cached until the board changes.

    `board_id` and `changed_at` are only there to be part of the cache's key.
    """
    slices = Slice.objects.filter(standing__in=standings, subset=subset)

    scores: dict[str, dict[int, _CategoryScore]] = {}
    for standing, category, figures in slices.values_list("standing", "category", "figures"):
        if metric in figures["metrics"]:
            exact_value, _margin, _freedom = figures["metrics"][metric]
            value = round(exact_value, RANKED_DECIMALS)
            scores.setdefault(category, {})[standing] = _CategoryScore(value, format_score(value), figures["cases"])
    return scores


def _leaf_categories(scope: Scope) -> list[Category]:
    """Return the subcategories of the selected category, or else every category that has none of its own."""
    if scope.inner:
        return scope.inner

    parent_ids = {category.parent_id for category in scope.categories}
    return [category for category in scope.categories if category.pk not in parent_ids]


def _column_cells(scores: list[_CategoryScore], is_ranked: list[bool], *, has_best: bool) -> list[Cell]:
    """Shade each score by its place in the column, so that one poor model does not make the others look alike."""
    ranked_scores = sorted(score.value for score in compress(scores, is_ranked))
    top_position = max(1, len(ranked_scores) - 1)

    cells = []
    for (value, text, _), ranked in zip(scores, is_ranked, strict=True):
        # The baseline has no place.
        position = bisect_left(ranked_scores, value) if ranked else 0
        shade = round((SHADES - 1) * position / top_position)
        is_best = ranked and has_best and value == ranked_scores[-1]
        cells.append((text, shade, is_best))
    return cells


def _surroundings(board: Board, shows_past: bool) -> dict[str, Any]:
    """What the page says around its table: other languages, waiting entries, and boards that replace this one.

    This is the same at every address of a board, so each process looks it up once after the board has changed.
    Callers share the result, and must not change it.
    """
    period = int(time.monotonic() // _KEPT_SECONDS)
    context = _cached_surroundings(board, shows_past, board.changed_at, period)

    # Work in progress moves on without the board being marked as changed.
    if context["changing"]:
        return _look_up_surroundings(board, shows_past)
    return context


@lru_cache(maxsize=48)
def _cached_surroundings(board: Board, shows_past: bool, changed_at: datetime, period: int) -> dict[str, Any]:
    """`changed_at` and `period` are only there to be part of the cache's key."""
    return _look_up_surroundings(board, shows_past)


def _look_up_surroundings(board: Board, shows_past: bool) -> dict[str, Any]:
    benchmark = board.version.benchmark
    outdated = not benchmark.sealed and board.version != benchmark.latest_version()

    unranked = [] if shows_past else tables.unranked_entries(board)
    run_states = {entry.run.state for entry in unranked}
    is_judging = Run.State.OPEN in run_states

    # Submissions to an earlier version that have yet to be carried over to this board.
    arriving = 0
    if not outdated and not shows_past:
        arriving = submissions_to_carry_over(board).count()

    newest = None
    if outdated:
        newest = live_boards(benchmark).filter(language=board.language).first()

    return {
        "languages": _language_links(board),
        "unranked": unranked[:_UNRANKED_LISTED],
        "more_unranked": len(unranked[_UNRANKED_LISTED:]),
        "is_judging": is_judging,
        # Entries are waiting, and no worker runs their judge.
        "unserved": is_judging and not workers_by_judge(board.version_id)[board.judge_id],
        "arriving": arriving,
        "hidden": hidden_entries(board),
        "changing": arriving or is_judging or Run.State.FAILED in run_states,
        "successor": board.siblings().exclude(pk=board.pk).exclude(state=Board.State.RETIRED).first(),
        "outdated": outdated,
        "newest": newest,
        "blind_spot": blind_spot_notice(board.judge.name, board.version),
        "hidden_count": board.version.cases_to_answer(board.language).filter(hidden=True).count(),
    }


def _language_links(board: Board) -> list[tuple[str, str]]:
    version = board.version
    live_by_language = {live.language: live for live in version.boards.filter(state=Board.State.LIVE)}
    return [
        (code, live_by_language[code].get_absolute_url()) for code in version.languages() if code in live_by_language
    ]
