"""People's ranks on a board, and the download of its votes."""

from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.http import content_disposition_header

from editrank.results.votes.ratings import FEWEST_VOTES
from leaderboard.views.files import too_many_downloads
from leaderboard.votes.services import counting, offering
from leaderboard.votes.services.export import votes_archive
from leaderboard.votes.services.results import Results
from leaderboard.votes.views.access import visible_board


def peoples_ranks(request: HttpRequest, pk: int) -> HttpResponse:
    board = visible_board(request, pk)
    key = request.GET.get("category", "")
    category = next((one for one in board.version.categories.all() if one.key == key), None)
    if key and category is None:
        raise Http404

    results = Results(board)
    ranking = results.ranking(category)
    context = {
        "board": board,
        "benchmark": board.version.benchmark,
        "protocol": board.version.protocol,
        "category": category,
        "results": results,
        "counted": results.of(category),
        "ranking": ranking,
        "has_ranks": any(one.voted.rank for one in ranking),
        "takes_votes": offering.takes_votes(board),
        "fewest_votes": FEWEST_VOTES,
        "fewest_voters": counting.FEWEST_VOTERS,
    }
    return render(request, "votes/ranks.html", context)


def download(request: HttpRequest, pk: int) -> HttpResponseBase:
    board = visible_board(request, pk)
    benchmark = board.version.benchmark
    if not benchmark.shows_sources:
        raise Http404
    if refusal := too_many_downloads(request):
        return refusal

    headers = {"Content-Disposition": content_disposition_header(True, f"{benchmark.slug}-votes.zip")}
    return StreamingHttpResponse(votes_archive(board), content_type="application/zip", headers=headers)
