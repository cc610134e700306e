"""A benchmark's page, its downloads, and the figures that its paper printed."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render

from benchmarks import storage
from benchmarks.models import Case
from benchmarks.services import disclosure
from editrank.cases.languages import DEFAULT_LANGUAGE
from editrank.known.published import MODEL, Order, Paper, choose_order, paper_of, papers_with_figures, sorted_tables
from leaderboard.accounts.rate_limits import count_request
from leaderboard.boards.default_boards import default_boards
from leaderboard.boards.opening import protocol_with_board_prompts
from leaderboard.models import Board
from leaderboard.standings.papers import PaperExport
from leaderboard.views.access import visible_benchmark
from leaderboard.views.files import PLAIN_TEXT, attachment, zip_attachment
from leaderboard.views.scope import Scope, latest_cases

#: How many files the example of an upload's layout lists in each folder.
FILES_SHOWN = 3


def benchmark(request: HttpRequest, slug: str) -> HttpResponse:
    """Show a benchmark's latest version: its cases, how they are scored, and how to lay out an upload."""
    version, language = latest_cases(request, slug)
    scope = Scope(request, version, language)
    protocol = version.protocol
    cases = list(version.cases_to_answer(language).defer("extras"))

    stems_by_folder = _file_stems_by_folder(cases)
    tree = [
        (folder, stems[:FILES_SHOWN], len(stems[FILES_SHOWN:])) for folder, stems in sorted(stems_by_folder.items())
    ]
    first_folder, first_stems = next(iter(stems_by_folder.items()))
    authors_path = protocol.authors_layout.format(folder=first_folder, language=language, stem=first_stems[0])

    paper = paper_of(version.benchmark.url, version.protocol_key)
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
        "hidden_count": sum(case.hidden for case in cases),
        "has_turns": any(case.turns for case in cases),
        "tree": tree,
        "authors_path": authors_path,
        "boards": boards.order_by("-pk"),
        "board": default_boards(version.benchmark.slug).get(language),
        "rubric": protocol_with_board_prompts(version, language),
    }
    if paper:
        context |= _paper_context(request, paper, language)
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
    paths = disclosure.expected_paths(version, language)
    return HttpResponse(paths, content_type=PLAIN_TEXT)


def download(request: HttpRequest, slug: str) -> HttpResponseBase:
    """Send the latest version's cases as a zip, if the benchmark offers a download."""
    version, _ = latest_cases(request, slug)
    if not version.benchmark.shows_instructions:
        raise Http404
    count_request(request, "export")

    return zip_attachment(disclosure.download(version), f"{slug}-v{version.number}.zip")


def sample(request: HttpRequest, slug: str) -> HttpResponseBase:
    """Send the benchmark's zip of sample outputs, which a visitor can upload to try the site."""
    outputs = visible_benchmark(request, slug).sample_outputs
    if not outputs:
        raise Http404
    count_request(request, "export")

    file = storage.open_file(str(outputs.name))
    return FileResponse(file, as_attachment=True, filename=f"{slug}-sample.zip")


def published(request: HttpRequest, slug: str) -> HttpResponse:
    """Show the tables of a benchmark's paper. This site need not have imported the benchmark."""
    context = _paper_context(request, _paper_named(slug), DEFAULT_LANGUAGE)
    return render(request, "benchmarks/published.html", context)


def published_file(request: HttpRequest, slug: str, table: str, extension: str) -> HttpResponseBase:
    """Export one of a paper's tables, sorted by the same query parameters as its page."""
    paper = _paper_named(slug)
    tables = sorted_tables(paper, _requested_order(request, paper))
    table_by_key = {candidate.key: candidate for candidate in tables}
    if table not in table_by_key:
        raise Http404

    export = PaperExport(paper, table_by_key[table])
    if extension == "tex":
        return HttpResponse(export.latex(), content_type=PLAIN_TEXT)
    if extension == "csv":
        return attachment(export.csv(), f"{slug}-paper-{table}.csv")
    if extension == "json":
        return attachment(export.json(), f"{slug}-paper-{table}.json")
    raise Http404


def _paper_named(slug: str) -> Paper:
    for paper in papers_with_figures():
        if paper.slug == slug:
            return paper
    raise Http404


def _requested_order(request: HttpRequest, paper: Paper) -> Order:
    """Read `?by=` and `?order=`. It is not `?sort=`, which a benchmark's tabs would carry over to its board."""
    return choose_order(paper, request.GET.get("by", ""), request.GET.get("order", ""))


def _paper_context(request: HttpRequest, paper: Paper, language: str) -> dict[str, Any]:
    """What `paper_tables.html` takes. The table that `?table=` names is open, or else the first in this language."""
    order = _requested_order(request, paper)
    tables = sorted_tables(paper, order)

    requested = [table for table in tables if table.key == request.GET.get("table")]
    in_language = [table for table in tables if table.language == language]
    open_table = (requested or in_language or tables)[0]

    labels = {MODEL: "Model", **paper.score_columns}
    return {
        "paper": paper,
        "paper_tables": tables,
        "paper_order": order,
        "paper_columns": [(label, order.after_choosing(column)) for column, label in labels.items()],
        "open_table": open_table.key,
    }
