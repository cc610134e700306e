"""The leaderboard page: a board's table, and the notices around it."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django_htmx.http import HttpResponseClientRefresh

from judging.models import Run
from judging.queue.processes import workers_by_judge
from leaderboard.boards.default_boards import default_boards
from leaderboard.boards.opening import live_boards
from leaderboard.curation.carry_over import submissions_to_carry_over
from leaderboard.lifecycle.moderation import hidden_entries
from leaderboard.models import Board
from leaderboard.standings import tables
from leaderboard.standings.paper_rows import paper_rows
from leaderboard.standings.ranking.metrics import OVERALL, STRICT
from leaderboard.standings.ranking.resampling import MIN_CASES, THIN_CASES
from leaderboard.views.access import check_visible
from leaderboard.views.board_columns import MODEL, columns, default_order
from leaderboard.views.board_state import BoardState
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

    live_by_language = {board.language: board for board in version.boards.filter(state=Board.State.LIVE)}
    language_links = [
        (code, live_by_language[code].get_absolute_url()) for code in version.languages() if code in live_by_language
    ]

    context = {"title": title, "languages": language_links}
    return context | _table_context(state) | _findings_context(state) | _notices_context(state)


def _table_context(state: BoardState) -> dict[str, Any]:
    """One page of the table with its charts, and the rows that the benchmark's paper printed."""
    query = state.request.GET
    sort = MODEL if query.get("sort") == MODEL else state.view.metric
    order = query.get("order", "")
    if order not in ("asc", "desc"):
        order = default_order(sort)

    page = Paginator(_sorted_rows(state.rows, sort, order), ROWS_A_PAGE).get_page(query.get("page"))
    rows = list(page)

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


def _sorted_rows(rows: list[tables.Row], sort: str, order: str) -> list[tables.Row]:
    """Put rows in the order asked for. They come sorted by the selected metric, best first."""
    if sort == MODEL:
        rows = sorted(rows, key=lambda row: row.name.casefold())
    if order != default_order(sort):
        rows = rows[::-1]
    return rows


def _findings_context(state: BoardState) -> dict[str, Any]:
    """What the sentences above the table say: who leads, how surely, and how many models lose to the baseline."""
    ranked = state.table.ranked
    baseline = state.table.baseline
    case_count = ranked[0].figures.cases if ranked else 0

    context = {
        "label": state.metrics[state.view.metric],
        "leader": ranked[0] if len(ranked) > 1 else None,
        # Models whose range of ranks reaches first place.
        "rivals": [row for row in ranked[1:] if row.best == 1],
        "cases": case_count,
        "thin": 0 < case_count < THIN_CASES,
        "too_thin": 0 < case_count < MIN_CASES,
        # Models that were public at the time shown, and are not public today.
        "gone": state.table.models - len(ranked),
        "baseline": baseline,
    }
    if baseline:
        context["beaten_overall"] = _count_below(ranked, baseline, OVERALL)
        context["beaten_strict"] = _count_below(ranked, baseline, STRICT)
    return context


def _count_below(rows: list[tables.Row], baseline: tables.Row, metric: str) -> int:
    return sum(1 for row in rows if row.figures.scores[metric].value < baseline.figures.scores[metric].value)


def _notices_context(state: BoardState) -> dict[str, Any]:
    """What the table leaves out: entries that have no rank, and boards that replace this one."""
    board = state.board
    benchmark = board.version.benchmark
    shows_past = state.view.at is not None
    outdated = board.version != benchmark.latest_version()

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
        "unranked": unranked[:ROWS_A_PAGE],
        "more_unranked": len(unranked[ROWS_A_PAGE:]),
        # Entries are waiting, and no worker runs their judge.
        "unserved": is_judging and not workers_by_judge()[board.judge_id],
        "arriving": arriving,
        "hidden": hidden_entries(board),
        "changing": arriving or is_judging or Run.State.FAILED in run_states,
        "successor": board.siblings().exclude(pk=board.pk).exclude(state=Board.State.RETIRED).first(),
        "outdated": outdated,
        "newest": newest,
    }
