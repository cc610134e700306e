"""Results for use elsewhere: a board as CSV, JSON, LaTeX, BibTeX, static pages or a frame, and an entry's outputs."""

from collections.abc import Iterable, Iterator
from itertools import islice

from csp.decorators import csp_replace
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.views.decorators.clickjacking import xframe_options_exempt
from zipstream import ZipStream

from benchmarks.models import Category
from editrank.cases.languages import DEFAULT_LANGUAGE
from leaderboard.accounts.rate_limits import count_request
from leaderboard.accounts.rights import rights_over
from leaderboard.boards.default_boards import default_boards
from leaderboard.models import Entry
from leaderboard.standings import exports, static_site, tables
from leaderboard.standings.papers import paper_rows
from leaderboard.views.access import visible_entry
from leaderboard.views.board_state import BoardState
from leaderboard.views.common import parse_id
from leaderboard.views.files import PLAIN_TEXT, attachment, zip_attachment

_LINES_A_BLOCK = 500


def board_file(request: HttpRequest, pk: int, name: str) -> HttpResponseBase:
    """Export a board, narrowed and sorted by the same query parameters as its page."""
    state = BoardState.of(request, pk, for_a_program=True)
    if name == "pages.zip":
        count_request(request, "export")
        return _static_pages(state)

    table, rows = _table_and_rows(state)
    filters = state.filter.in_words()
    export = exports.Export(state.board, state.view, table, rows, state.moment, state.permanent_link, filters)

    if name == "standings.tex":
        return HttpResponse(_latex(state, export), content_type=PLAIN_TEXT)
    if name == "citation.bib":
        return HttpResponse(export.bibtex(), content_type=PLAIN_TEXT)
    return _data_file(state, export, name)


def _latex(state: BoardState, export: exports.Export) -> str:
    if not state.request.GET.get("paper"):
        return export.latex()
    if from_paper := paper_rows(state.board, state.view):
        return export.latex(from_paper)
    return f"% The paper's rows are left out, since it has none for these cases under this judge.\n{export.latex()}"


def _static_pages(state: BoardState) -> HttpResponseBase:
    archive = ZipStream(sized=True)
    site_url = state.request.build_absolute_uri("/").rstrip("/")
    for name, text in static_site.site_files(state.board, site_url, state.view.at).items():
        archive.add(text.encode(), name)

    return zip_attachment(archive, f"{state.board.version.benchmark.slug}-pages.zip")


def _table_and_rows(state: BoardState) -> tuple[tables.Table, list[tables.Row]]:
    """The page's rows. Each `?include=` adds an entry of the visitor's own, ranked as if it were published."""
    own_entries = _included_entries(state)
    if not own_entries:
        return state.table, state.rows

    table = tables.table_with(state.board, state.view, own_entries)
    return table, [row for row in table.rows if row.entry in own_entries or state.filter.keeps(row.entry.submission)]


def _included_entries(state: BoardState) -> list[Entry]:
    """An entry that is not the visitor's own, not on this board or not scored yet is a 404."""
    entry_ids = {parse_id(text) for text in state.request.GET.getlist("include")}
    if not entry_ids:
        return []

    owned = state.board.entries.filter(submission__editor__owners=state.request.user.pk or 0, submission__hidden=False)
    entries = list(owned.filter(pk__in=entry_ids, standing__isnull=False).select_related("submission__editor"))
    if len(entries) < len(entry_ids):
        raise Http404
    return entries


def _data_file(state: BoardState, export: exports.Export, name: str) -> HttpResponseBase:
    """Stream the standings, or every model's scores on every case, as CSV or JSON."""
    stem, _, extension = name.partition(".")
    if stem not in ("standings", "cases") or extension not in ("csv", "json"):
        raise Http404

    if stem == "cases":
        count_request(state.request, "export")
        case_ids = set(state.scope.cases().values_list("pk", flat=True))
        lines = export.cases_file(extension, case_ids)
    else:
        lines = export.standings_file(extension)

    version = state.board.version
    return attachment(_in_blocks(lines), f"{version.benchmark.slug}-v{version.number}-{state.board.language}-{name}")


def _in_blocks(lines: Iterable[str]) -> Iterator[str]:
    """Join lines into blocks, so that the server does not send each line by itself."""
    remaining = iter(lines)
    while block := "".join(islice(remaining, _LINES_A_BLOCK)):
        yield block


def outputs(request: HttpRequest, pk: int) -> HttpResponseBase:
    """Send an entry's outputs as a zip. Reviewers do not get it, since a file's metadata can tell who made it."""
    entry = visible_entry(request, pk)

    # The baseline's outputs are the benchmark's sources.
    if entry.submission.editor.is_baseline and not entry.board.version.benchmark.shows_sources:
        raise Http404
    if entry.submission.pictures_deleted or not rights_over(entry.submission, request.user).sees_details:
        raise Http404
    count_request(request, "export")

    return zip_attachment(exports.outputs_zip(entry), f"entry-{entry.pk}-outputs.zip")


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
