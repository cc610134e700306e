"""The leaderboard page: a board's table, and the notices around it."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django_htmx.http import HttpResponseClientRefresh

from leaderboard.boards.default_boards import default_boards
from leaderboard.standings import tables
from leaderboard.standings.paper_rows import paper_rows
from leaderboard.views.access import check_visible
from leaderboard.views.board_columns import MODEL, columns, default_order
from leaderboard.views.board_state import BoardState
from leaderboard.views.board_surroundings import surroundings
from leaderboard.views.heat_map import heat_map
from leaderboard.views.scope import latest_cases
from leaderboard.views.trade_off import trade_off_plot

ROWS_A_PAGE = 25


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
    return {"title": title} | _table_context(state) | surroundings(state.board, shows_past)


def _table_context(state: BoardState) -> dict[str, Any]:
    """One page of the table with its plot and heat map, and the rows that the benchmark's paper printed."""
    query = state.request.GET
    sort = MODEL if query.get("sort") == MODEL else state.view.metric
    order = query.get("order", "")
    if order not in ("asc", "desc"):
        order = default_order(sort)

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

    return {
        "page": page,
        "rows": rows,
        "metrics": metrics,
        "from_paper": from_paper,
        "paper_lines": [(row.model, row.printed(metrics)) for row in rows_from_paper],
        "columns": columns(state, metrics, sort, order),
        "heat": heat_map(state, rows),
        "plot": trade_off_plot(state.protocol, _plotted_rows(state, rows)),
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
    if order != default_order(sort):
        lines.reverse()
    return lines
