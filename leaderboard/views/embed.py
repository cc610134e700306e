"""A board's table alone, for a frame on another site."""

from csp.decorators import csp_replace
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.clickjacking import xframe_options_exempt

from benchmarks.models import Category
from editrank.cases.languages import DEFAULT_LANGUAGE
from leaderboard.boards.default_boards import default_boards
from leaderboard.standings import static_site
from leaderboard.views.board_state import BoardState
from leaderboard.views.common import parse_id


@xframe_options_exempt
@csp_replace({"frame-ancestors": ["*"]})  # type: ignore[arg-type]  # Its types allow no arguments from the address.
def embed(request: HttpRequest, slug: str) -> HttpResponse:
    """Show a benchmark's default board. It takes the board's `category`, `subset` and `sort`, and `top` for its rows.

    Any site may frame this page, so it is the same for everyone, and a private benchmark has none.
    """
    boards_by_language = default_boards(slug)
    language = request.GET.get("language") or next(iter(boards_by_language), DEFAULT_LANGUAGE)
    board = boards_by_language.get(language)
    if board is None or board.version.benchmark.private:
        raise Http404

    def link_to(category: Category | None) -> str:
        query = request.GET.copy()
        query["category"] = category.key if category else ""
        return f"?{query.urlencode()}"

    site_url = request.build_absolute_uri("/").rstrip("/")
    most_rows = parse_id(request.GET.get("top", "")) or None
    context = static_site.page_context(board, BoardState(request, board).view, site_url, link_to, most_rows)
    return render(request, static_site.TEMPLATE, context)
