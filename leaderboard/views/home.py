from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.defaults import page_not_found

from benchmarks.models import Benchmark
from benchmarks.published import PAPERS
from leaderboard.boards.default_boards import default_boards
from leaderboard.standings import tables


def home(request: HttpRequest) -> HttpResponse:
    cards = []
    for benchmark in Benchmark.objects.visible_to(request.user):
        if version := benchmark.latest_version():
            board = next(iter(default_boards(benchmark.slug).values()), None)
            version = board.version if board else version
            rows = tables.ranked_rows(board) if board else []
            cases = version.cases_in(board.language) if board else version.cases.all()
            cards.append(
                {
                    "benchmark": benchmark,
                    "version": version,
                    "board": board,
                    "rows": rows[:3],
                    "models": len(rows),
                    "waiting": len(tables.unranked_entries(board)) if board else 0,
                    "case_count": cases.count(),
                    "covers": cases[:4],
                }
            )
    return render(request, "home.html", {"cards": cards, "papers": PAPERS})


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": "There is no such route. /api/v1/docs/ lists them."}, status=404)
    return page_not_found(request, exception)
