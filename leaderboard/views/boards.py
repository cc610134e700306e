from collections.abc import Sequence
from html import escape
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from benchmarks.protocols.base import Dimension, Scale
from judging.models import Run
from judging.services.cards import report_card
from leaderboard.models import Board
from leaderboard.services import tables
from leaderboard.services.carry_over import waiting_for
from leaderboard.services.moderation import hidden_on
from leaderboard.views.common import Scope, latest_cases

CHART_MODELS = 12


def current_board(request: HttpRequest, slug: str) -> HttpResponse:
    version, language = latest_cases(request, slug)
    live = version.boards.filter(language=language, state=Board.State.LIVE).first()
    return _show(request, live) if live else redirect("benchmark", slug)


def board(request: HttpRequest, pk: int) -> HttpResponse:
    return _show(request, get_object_or_404(Board, pk=pk))


def _show(request: HttpRequest, board: Board) -> HttpResponse:
    version, protocol = board.version, board.version.protocol
    scope = Scope(request, version, board.language)
    rows, outdated = tables.ranked_rows(board, *scope.keys), version != version.benchmark.latest_version()
    dimensions = [one for one in protocol.dimensions if rows and one.key in rows[0].figures.dimensions]
    labels = {"model": "Model", "overall": "Overall"} | {one.key: one.label for one in dimensions}
    labels |= {"accuracy": "Accuracy"} if protocol.arithmetic.accuracy_among else {}
    sort = request.GET.get("sort", "")
    sort = sort if sort in labels else "overall"
    order = request.GET.get("order", "")
    order = order if order in ("asc", "desc") else _first_order(sort)
    unranked, arriving = tables.unranked_entries(board), 0 if outdated else waiting_for(board).count()
    live = {one.language: one for one in version.boards.filter(state=Board.State.LIVE)}
    context = {
        "board": board,
        "benchmark": version.benchmark,
        "protocol": protocol,
        "scope": scope,
        "dimensions": dimensions,
        "languages": [(code, live[code].get_absolute_url()) for code in version.languages() if code in live],
        "rows": tables.sort_rows(rows, sort, descending=order == "desc"),
        "columns": [_column(key, label, sort, order) for key, label in labels.items()],
        "chart": _chart(rows[:CHART_MODELS], dimensions, protocol.total_scale),
        "card": report_card(board.judge),
        "unranked": unranked,
        "arriving": arriving,
        "hidden": hidden_on(board),
        "changing": arriving or any(entry.run.state == Run.State.OPEN for entry in unranked),
        "successor": board.siblings().exclude(pk=board.pk).exclude(state=Board.State.RETIRED).first(),
        "outdated": outdated,
    }
    return render(request, "boards/detail.html", context)


def _first_order(column: str) -> str:
    return "asc" if column == "model" else "desc"


def _column(key: str, label: str, sort: str, order: str) -> dict[str, str]:
    if key != sort:
        return {"key": key, "label": label, "sorted": "", "next": _first_order(key)}
    state, following = ("ascending", "desc") if order == "asc" else ("descending", "asc")
    return {"key": key, "label": label, "sorted": state, "next": following}


def _chart(rows: Sequence[tables.Row], dimensions: Sequence[Dimension], scale: Scale) -> dict[str, Any]:
    return {
        "models": [escape(row.name, quote=False) for row in rows],  # Plotly reads tags in its labels
        "range": [scale.low, scale.high],
        "series": [
            {"name": one.label, "values": [row.figures.dimensions[one.key] for row in rows]} for one in dimensions
        ],
    }
