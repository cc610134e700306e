from bisect import bisect_left
from collections.abc import Sequence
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
from leaderboard.standings.figures import by_category
from leaderboard.standings.paper_rows import paper_rows
from leaderboard.standings.ranking.metrics import OVERALL, STRICT
from leaderboard.standings.ranking.resampling import MIN_CASES, THIN_CASES
from leaderboard.views import charts
from leaderboard.views.board_state import BoardState
from leaderboard.views.common import check_visible, latest_cases

ROWS_A_PAGE = 25
SHADES = 6


def current_board(request: HttpRequest, slug: str) -> HttpResponse:
    front = default_boards(slug)
    if not (found := front.get(request.GET.get("language", "en")) or front.get(latest_cases(request, slug)[1])):
        return redirect("benchmark", slug)
    if "shown" in request.GET:  # an earlier version's page asks whether it is still in front
        check_visible(request, found.version.benchmark)
        return HttpResponse(status=204) if request.GET["shown"] == str(found.pk) else HttpResponseClientRefresh()
    return BoardState(request, found).page("boards/detail.html", _context)


def board(request: HttpRequest, pk: int) -> HttpResponse:
    return BoardState.of(request, pk).page("boards/detail.html", _context)


def _context(state: BoardState) -> dict[str, Any]:
    board, version, query, table = state.board, state.board.version, state.request.GET, state.table
    sort = "model" if query.get("sort") == "model" else state.view.metric
    rows = sorted(state.rows, key=lambda row: row.name.casefold()) if sort == "model" else state.rows
    order = query["order"] if query.get("order") in ("asc", "desc") else _first_order(sort)
    page = Paginator(rows if order == _first_order(sort) else rows[::-1], ROWS_A_PAGE).get_page(query.get("page"))
    from_paper = paper_rows(board, state.view)
    paper_lines = [row for row in from_paper.rows if state.filter.keeps_name(row.model)] if from_paper else []
    present = set(table.rows[0].figures.scores if table.rows else ())
    present.update(key for row in paper_lines for key in row.scores)
    metrics = {key: label for key, label in state.metrics.items() if key in present}

    outdated = version != version.benchmark.latest_version()
    unranked = [] if state.view.at else tables.unranked_entries(board)
    arriving = 0 if outdated or state.view.at else submissions_to_carry_over(board).count()
    live = {one.language: one for one in version.boards.filter(state=Board.State.LIVE)}
    return _findings(state) | {
        "title": f"{version.benchmark.name} leaderboard"
        + (f": {state.scope.category.name}" if state.scope.category else ""),
        "languages": [(code, live[code].get_absolute_url()) for code in version.languages() if code in live],
        "page": page,
        "rows": list(page),
        "metrics": metrics,
        "from_paper": from_paper,
        "paper_lines": [(row.model, row.printed(metrics)) for row in paper_lines],
        "columns": [_column(key, label, sort, order) for key, label in ({"model": "Model"} | metrics).items()],
        "heat": _heat_map(state, list(page)),
        "chart": charts.bars(list(page), state.protocol),
        "unranked": unranked[:ROWS_A_PAGE],
        "unserved": any(one.run.state == Run.State.OPEN for one in unranked) and not workers_by_judge()[board.judge_id],
        "more_unranked": len(unranked[ROWS_A_PAGE:]),
        "arriving": arriving,
        "hidden": hidden_entries(board),
        "changing": arriving or any(entry.run.state in (Run.State.OPEN, Run.State.FAILED) for entry in unranked),
        "successor": board.siblings().exclude(pk=board.pk).exclude(state=Board.State.RETIRED).first(),
        "outdated": outdated,
        "newest": live_boards(version.benchmark).filter(language=board.language).first() if outdated else None,
    }


def _findings(state: BoardState) -> dict[str, Any]:
    """What the sentences above the table say."""
    ranked, baseline, metric = state.table.ranked, state.table.baseline, state.view.metric
    cases = ranked[0].figures.cases if ranked else 0
    found = {
        "label": state.metrics[metric],
        "leader": ranked[0] if len(ranked) > 1 else None,
        "rivals": [row for row in ranked[1:] if row.best == 1],
        "cases": cases,
        "thin": 0 < cases < THIN_CASES,
        "too_thin": 0 < cases < MIN_CASES,
        "gone": state.table.models - len(ranked),
        "baseline": baseline,
    }
    if baseline:
        for key in (OVERALL, STRICT):
            found[f"beaten_{key}"] = sum(
                row.figures.scores[key].value < baseline.figures.scores[key].value for row in ranked
            )
    return found


def _heat_map(state: BoardState, rows: Sequence[tables.Row]) -> dict[str, Any] | None:
    """The leaves of the category that is chosen, or all."""
    scope, metric = state.scope, state.view.metric
    parents = {one.parent_id for one in scope.categories}
    figures = by_category(state.protocol, [row.standing for row in rows], state.view.subset)
    columns, cells = [], []
    for category in scope.inner or [one for one in scope.categories if one.pk not in parents]:
        found = [figures.get((row.standing, category.key)) for row in rows]
        if (values := [one.scores[metric].value for one in found if one and metric in one.scores]) and len(
            values
        ) == len(rows):
            ranked = sorted(value for value, row in zip(values, rows, strict=True) if row.place)
            cells.append([_cell(value, ranked if row.place else []) for value, row in zip(values, rows, strict=True)])
            columns.append((category, found[0] and found[0].cases))
    return (
        {"columns": columns, "rows": list(zip(rows, zip(*cells, strict=True), strict=True))}
        if len(columns) > 1
        else None
    )


def _cell(value: float, ranked: list[float]) -> tuple[str, int, bool]:
    """Shaded by its place, so that one poor model does not make the others look alike."""
    shade = round((SHADES - 1) * bisect_left(ranked, value) / max(1, len(ranked) - 1))
    return f"{value:.2f}", shade, ranked[-1:] == [value]


def _first_order(column: str) -> str:
    return "asc" if column == "model" else "desc"


def _column(key: str, label: str, sort: str, order: str) -> dict[str, str]:
    if key != sort:
        return {"key": key, "label": label, "sorted": "", "next": _first_order(key)}
    state, following = ("ascending", "desc") if order == "asc" else ("descending", "asc")
    return {"key": key, "label": label, "sorted": state, "next": following}
