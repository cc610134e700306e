"""A benchmark's page, its downloads, and the figures that its paper printed."""

from collections import defaultdict
from collections.abc import Iterable

from django.http import FileResponse, Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render

from benchmarks import storage
from benchmarks.models import Case
from benchmarks.published import PAPERS, paper_of
from benchmarks.services import download as downloads
from leaderboard.boards.default_boards import default_boards
from leaderboard.boards.opening import protocol_with_board_prompts
from leaderboard.models import Board
from leaderboard.views.access import visible_benchmark
from leaderboard.views.downloads import attachment, too_many_downloads
from leaderboard.views.scope import Scope, latest_cases

#: How many files the example of an upload's layout lists in each folder.
FILES_SHOWN = 3


def benchmark(request: HttpRequest, slug: str) -> HttpResponse:
    """Show a benchmark's latest version: its cases, how they are scored, and how to lay out an upload."""
    version, language = latest_cases(request, slug)
    scope = Scope(request, version, language)
    protocol = version.protocol
    cases = list(version.cases_in(language))

    stems_by_folder = _file_stems_by_folder(cases)
    tree = [
        (folder, stems[:FILES_SHOWN], len(stems[FILES_SHOWN:])) for folder, stems in sorted(stems_by_folder.items())
    ]
    first_folder, first_stems = next(iter(stems_by_folder.items()))
    authors_path = protocol.authors_layout.format(folder=first_folder, language=language, stem=first_stems[0])

    boards = Board.objects.filter(version__benchmark=version.benchmark).select_related("version", "judge")
    context = {
        "benchmark": version.benchmark,
        "version": version,
        "protocol": protocol,
        "language": language,
        "languages": [(code, f"?language={code}") for code in version.languages()],
        "scope": scope,
        "page": scope.page(),
        "case_count": len(cases),
        "tree": tree,
        "authors_path": authors_path,
        "boards": boards.order_by("-pk"),
        "board": default_boards(version.benchmark.slug).get(language),
        "rubric": protocol_with_board_prompts(version, language),
        "paper": paper_of(version.benchmark.url, version.protocol_key),
    }
    return render(request, "benchmarks/detail.html", context)


def _file_stems_by_folder(cases: Iterable[Case]) -> dict[str, list[str]]:
    """List the files that an upload should hold, without their extensions."""
    stems_by_folder: dict[str, list[str]] = defaultdict(list)
    for case in cases:
        for slot in case.slots:
            stems_by_folder[case.category.folder].append(case.key + slot)
    return stems_by_folder


def expected_paths(request: HttpRequest, slug: str) -> HttpResponse:
    """Send the path of every file that an upload should hold, as plain text."""
    version, language = latest_cases(request, slug)
    paths = downloads.expected_paths(version, language)
    return HttpResponse(paths, content_type="text/plain; charset=utf-8")


def download(request: HttpRequest, slug: str) -> HttpResponseBase:
    """Send the latest version's cases as a zip, if the benchmark offers a download."""
    version, _ = latest_cases(request, slug)
    if not version.benchmark.shows_instructions:
        raise Http404
    if refusal := too_many_downloads(request):
        return refusal

    archive = downloads.download(version)
    headers = {"Content-Length": str(len(archive))}
    response = StreamingHttpResponse(archive, content_type="application/zip", headers=headers)
    return attachment(response, f"{slug}-v{version.number}.zip")


def sample(request: HttpRequest, slug: str) -> HttpResponseBase:
    """Send the benchmark's zip of sample outputs, which a visitor can upload to try the site."""
    outputs = visible_benchmark(request, slug).sample_outputs
    if not outputs:
        raise Http404
    if refusal := too_many_downloads(request):
        return refusal

    file = storage.open_file(str(outputs.name))
    return FileResponse(file, as_attachment=True, filename=f"{slug}-sample.zip")


def published(request: HttpRequest, slug: str) -> HttpResponse:
    """Show the tables of a benchmark's paper. This site need not have imported the benchmark."""
    for paper in PAPERS:
        if paper.slug == slug:
            return render(request, "benchmarks/published.html", {"paper": paper})
    raise Http404
