from collections.abc import Sequence
from html import escape
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from benchmarks.protocols.base import Protocol
from judging.services.cards import report_card
from leaderboard.models import Board
from leaderboard.services import tables
from leaderboard.views.common import categories_of, latest_cases

CHART_MODELS = 12


def current_board(request: HttpRequest, slug: str) -> HttpResponse:
    version, language = latest_cases(request, slug)
    live = version.boards.filter(language=language, state=Board.State.LIVE).first()
    return _show(request, live) if live else redirect("benchmark", slug)


def board(request: HttpRequest, pk: int) -> HttpResponse:
    return _show(request, get_object_or_404(Board, pk=pk))


def _show(request: HttpRequest, board: Board) -> HttpResponse:
    version, protocol = board.version, board.version.protocol
    categories, category = categories_of(request, version, board.language)
    rows = tables.ranked_rows(board, category.key if category else None)
    sort = request.GET.get("sort", "")
    sort = sort if sort in ("model", *protocol.keys) else "overall"
    order = request.GET.get("order", "")
    order = order if order in ("asc", "desc") else _first_order(sort)
    labels = {"model": "Model", "overall": "Overall"} | {one.key: one.label for one in protocol.dimensions}
    context = {
        "board": board,
        "benchmark": version.benchmark,
        "protocol": protocol,
        "categories": categories,
        "category": category,
        "rows": tables.sort_rows(rows, sort, descending=order == "desc"),
        "columns": [_column(key, label, sort, order) for key, label in labels.items()],
        "chart": _chart(rows[:CHART_MODELS], protocol),
        "card": report_card(board.judge),
        "unranked": tables.unranked_entries(board),
        "successor": board.siblings().exclude(pk=board.pk).exclude(state=Board.State.RETIRED).first(),
        "outdated": version != version.benchmark.latest_version(),
    }
    return render(request, "boards/detail.html", context)


def _first_order(column: str) -> str:
    return "asc" if column == "model" else "desc"


def _column(key: str, label: str, sort: str, order: str) -> dict[str, str]:
    if key != sort:
        return {"key": key, "label": label, "sorted": "", "next": _first_order(key)}
    state, following = ("ascending", "desc") if order == "asc" else ("descending", "asc")
    return {"key": key, "label": label, "sorted": state, "next": following}


def _chart(rows: Sequence[tables.Row], protocol: Protocol) -> dict[str, Any]:
    return {
        "models": [escape(row.name, quote=False) for row in rows],  # Plotly reads tags in its labels
        "range": [protocol.scale.low, protocol.scale.high],
        "series": [
            {"name": one.label, "values": [row.figures.dimensions[one.key] for row in rows]}
            for one in protocol.dimensions
        ],
    }
