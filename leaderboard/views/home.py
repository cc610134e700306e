"""The home page, and the answer to an address that does not exist."""

from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.defaults import page_not_found

from benchmarks.models import Benchmark, Version
from benchmarks.published import PAPERS
from leaderboard.boards.default_boards import default_boards
from leaderboard.standings import tables
from leaderboard.views.common import is_api_request

_LEADERS_A_CARD = 3
_COVERS_A_CARD = 4


def home(request: HttpRequest) -> HttpResponse:
    """Show a card for each benchmark that has a frozen version."""
    cards = []
    for benchmark in Benchmark.objects.visible_to(request.user):
        if version := benchmark.latest_version():
            cards.append(_benchmark_card(benchmark, version))
    return render(request, "home.html", {"cards": cards, "papers": PAPERS})


def _benchmark_card(benchmark: Benchmark, latest_version: Version) -> dict[str, Any]:
    """Sum up the benchmark's first default board, or its latest version if it has no board."""
    boards = default_boards(benchmark.slug).values()
    board = next(iter(boards), None)
    if board:
        version = board.version
        cases = version.cases_in(board.language)
        rows = tables.ranked_rows(board)
        waiting = len(tables.unranked_entries(board))
    else:
        version = latest_version
        cases = version.cases.all()
        rows = []
        waiting = 0

    return {
        "benchmark": benchmark,
        "version": version,
        "board": board,
        "rows": rows[:_LEADERS_A_CARD],
        "models": len(rows),
        "waiting": waiting,
        "case_count": cases.count(),
        "covers": cases[:_COVERS_A_CARD],
    }


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Answer a 404 in JSON for the API, and with a page elsewhere."""
    if is_api_request(request):
        return JsonResponse({"detail": "There is no such route. /api/v1/docs/ lists them."}, status=404)
    return page_not_found(request, exception)
