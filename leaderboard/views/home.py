"""The home page, the list of all leaderboards, and the answer to an address that does not exist."""

from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.defaults import page_not_found

from editrank.known.published import papers_with_figures
from leaderboard.standings import tables
from leaderboard.standings.findings import findings
from leaderboard.standings.gallery import sample_edits
from leaderboard.standings.overview import Overview, overviews
from leaderboard.views.common import is_api_request

MODELS_SHOWN = 5
EDITS_SHOWN = 3
OTHER_BOARDS_SHOWN = 6


def home(request: HttpRequest) -> HttpResponse:
    """Show the top of the fullest leaderboard with a few of its leader's edits, and then the next leaderboards."""
    listed = overviews(request.user)
    others = listed[1:]

    context: dict[str, Any] = {
        "others": others[:OTHER_BOARDS_SHOWN],
        "has_more": len(others) > OTHER_BOARDS_SHOWN,
        "papers": papers_with_figures(),
    }
    if listed:
        context |= _featured_context(listed[0])
    return render(request, "home.html", context)


def _featured_context(featured: Overview) -> dict[str, Any]:
    board = featured.board
    context: dict[str, Any] = {
        "featured": featured,
        "benchmark": featured.benchmark,
        "board": board,
        "protocol": featured.version.protocol,
    }

    if board is None or not featured.models:
        return context

    table = tables.table(board, tables.View(metric=board.headline))
    rows = tables.with_gaps(table.ranked, table.gaps)[:MODELS_SHOWN]
    context |= {
        "rows": rows,
        "findings": findings(table, board.headline),
        "second_judge_note": table.second_judge_note,
        "has_intervals": any(row.figures.scores[board.headline].margin is not None for row in table.ranked),
    }
    if isinstance(rows[0], tables.Row):
        context["edits"] = sample_edits(board, rows[0].entry, EDITS_SHOWN)
    return context


def leaderboards(request: HttpRequest) -> HttpResponse:
    """List the leaderboard of every benchmark that the visitor may see."""
    return render(
        request, "benchmarks/list.html", {"overviews": overviews(request.user), "papers": papers_with_figures()}
    )


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Answer a 404 in JSON for the API, and with a page elsewhere."""
    if is_api_request(request):
        return JsonResponse({"detail": "There is no such route. /api/v1/docs/ lists them."}, status=404)
    return page_not_found(request, exception)
