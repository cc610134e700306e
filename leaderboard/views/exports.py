from collections.abc import Iterable, Iterator
from itertools import islice

from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase

from leaderboard.accounts.rights import rights_over
from leaderboard.standings import exports
from leaderboard.standings.paper_rows import paper_rows
from leaderboard.views.board_state import BoardState
from leaderboard.views.common import attachment, too_many_downloads, visible_entry

_WRITERS = {"csv": (exports.as_csv, "text/csv; charset=utf-8"), "json": (exports.as_json, "application/json")}
_TEXT = "text/plain; charset=utf-8"


def board_file(request: HttpRequest, pk: int, name: str) -> HttpResponseBase:
    """Of the view that the address names."""
    state, (stem, _, suffix) = BoardState.of(request, pk), name.partition(".")
    export = exports.Export(state.board, state.view, state.rows, state.moment, state.permanent_link)
    if name == "standings.tex":
        from_paper = paper_rows(state.board, state.view) if request.GET.get("paper") else None
        return HttpResponse(export.latex(from_paper), content_type=_TEXT)
    if name == "citation.bib":
        return HttpResponse(export.bibtex(), content_type=_TEXT)
    if stem not in ("standings", "cases") or suffix not in _WRITERS:
        raise Http404
    if stem == "cases" and (refusal := too_many_downloads(request)):
        return refusal
    write, kind = _WRITERS[suffix]
    records = (
        export.standings()
        if stem == "standings"
        else export.cases(set(state.scope.cases().values_list("pk", flat=True)))
    )
    version = state.board.version
    response = StreamingHttpResponse(
        _in_blocks(write(export.about(per_case=stem == "cases"), records)), content_type=kind
    )
    return attachment(response, f"{version.benchmark.slug}-v{version.number}-{state.board.language}-{name}")


def outputs(request: HttpRequest, pk: int) -> HttpResponseBase:
    """Not for reviewers, since a file's metadata can tell who made it."""
    entry = visible_entry(request, pk)
    withheld = entry.submission.editor.is_baseline and not entry.board.version.benchmark.shows_sources
    if withheld or not rights_over(entry.submission, request.user).sees_details:
        raise Http404
    if refusal := too_many_downloads(request):
        return refusal
    archive = exports.outputs_zip(entry)
    response = StreamingHttpResponse(
        archive, content_type="application/zip", headers={"Content-Length": str(len(archive))}
    )
    return attachment(response, f"entry-{entry.pk}-outputs.zip")


def _in_blocks(lines: Iterable[str]) -> Iterator[str]:
    rest = iter(lines)
    while block := "".join(islice(rest, 500)):
        yield block
