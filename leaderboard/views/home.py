from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from benchmarks.models import Benchmark
from leaderboard.services import tables
from leaderboard.services.boards import live_boards


def home(request: HttpRequest) -> HttpResponse:
    cards = []
    for benchmark in Benchmark.objects.all():
        if version := benchmark.latest_version():
            board = live_boards(benchmark).first()
            rows = tables.ranked_rows(board) if board else []
            cases = version.cases_in(board.language) if board else version.cases.all()
            cards.append(
                {
                    "benchmark": benchmark,
                    "version": version,
                    "board": board,
                    "rows": rows,
                    "waiting": len(tables.unranked_entries(board)) if board else 0,
                    "case_count": cases.count(),
                    "covers": cases[:4],
                }
            )
    return render(request, "home.html", {"cards": cards})
