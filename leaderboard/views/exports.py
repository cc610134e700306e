"""Downloads of results: a board as CSV, JSON, LaTeX or BibTeX, and an entry's outputs as a zip."""

from collections.abc import Iterable, Iterator
from itertools import islice

from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase

from leaderboard.accounts.rights import rights_over
from leaderboard.standings import exports
from leaderboard.standings.outputs_archive import outputs_zip
from leaderboard.standings.paper_rows import paper_rows
from leaderboard.views.access import visible_entry
from leaderboard.views.board_state import BoardState
from leaderboard.views.downloads import attachment, too_many_downloads

#: For each file extension, the function that writes the format, and its content type.
_FORMATS = {
    "csv": (exports.as_csv, "text/csv; charset=utf-8"),
    "json": (exports.as_json, "application/json"),
}
_PLAIN_TEXT = "text/plain; charset=utf-8"
_LINES_A_BLOCK = 500


def board_file(request: HttpRequest, pk: int, name: str) -> HttpResponseBase:
    """Export a board, narrowed and sorted by the same query parameters as its page."""
    state = BoardState.of(request, pk)
    export = exports.Export(state.board, state.view, state.rows, state.moment, state.permanent_link)

    if name == "standings.tex":
        from_paper = paper_rows(state.board, state.view) if request.GET.get("paper") else None
        return HttpResponse(export.latex(from_paper), content_type=_PLAIN_TEXT)
    if name == "citation.bib":
        return HttpResponse(export.bibtex(), content_type=_PLAIN_TEXT)
    return _data_file(state, export, name)


def _data_file(state: BoardState, export: exports.Export, name: str) -> HttpResponseBase:
    """Stream the standings, or every model's scores on every case, as CSV or JSON."""
    stem, _, extension = name.partition(".")
    if stem not in ("standings", "cases") or extension not in _FORMATS:
        raise Http404

    per_case = stem == "cases"
    if per_case:
        if refusal := too_many_downloads(state.request):
            return refusal
        case_ids = set(state.scope.cases().values_list("pk", flat=True))
        records = export.cases(case_ids)
    else:
        records = export.standings()

    write, content_type = _FORMATS[extension]
    lines = write(export.about(per_case=per_case), records)
    response = StreamingHttpResponse(_in_blocks(lines), content_type=content_type)

    version = state.board.version
    return attachment(response, f"{version.benchmark.slug}-v{version.number}-{state.board.language}-{name}")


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
    if not rights_over(entry.submission, request.user).sees_details:
        raise Http404
    if refusal := too_many_downloads(request):
        return refusal

    archive = outputs_zip(entry)
    headers = {"Content-Length": str(len(archive))}
    response = StreamingHttpResponse(archive, content_type="application/zip", headers=headers)
    return attachment(response, f"entry-{entry.pk}-outputs.zip")
