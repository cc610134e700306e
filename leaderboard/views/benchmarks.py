from collections import defaultdict

from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from benchmarks import storage
from benchmarks.errors import RefusalError
from benchmarks.models import Case
from benchmarks.published import PAPERS, paper_of
from benchmarks.services import download as downloads
from leaderboard.accounts.rate_limits import count_request
from leaderboard.boards.default_boards import default_boards
from leaderboard.boards.opening import protocol_with_board_prompts
from leaderboard.curation.review import report_case
from leaderboard.forms.reports import ReportForm
from leaderboard.models import Board
from leaderboard.views.common import (
    Scope,
    attachment,
    check_visible,
    latest_cases,
    too_many_downloads,
    visible_benchmark,
    visible_entry,
)

FILES_SHOWN = 3


def benchmark(request: HttpRequest, slug: str) -> HttpResponse:
    version, language = latest_cases(request, slug)
    scope, protocol = Scope(request, version, language), version.protocol
    tree: dict[str, list[str]] = defaultdict(list)
    for case in (cases := list(version.cases_in(language))):
        tree[case.category.folder] += (case.key + slot for slot in case.slots)
    folder, stems = next(iter(tree.items()))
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
        "tree": [(name, files[:FILES_SHOWN], len(files[FILES_SHOWN:])) for name, files in sorted(tree.items())],
        "authors_path": protocol.authors_layout.format(folder=folder, language=language, stem=stems[0]),
        "boards": boards.order_by("-pk"),
        "board": default_boards(version.benchmark.slug).get(language),
        "rubric": protocol_with_board_prompts(version, language),
        "paper": paper_of(version.benchmark.url, version.protocol_key),
    }
    return render(request, "benchmarks/detail.html", context)


def expected_paths(request: HttpRequest, slug: str) -> HttpResponse:
    return HttpResponse(
        downloads.expected_paths(*latest_cases(request, slug)), content_type="text/plain; charset=utf-8"
    )


def download(request: HttpRequest, slug: str) -> HttpResponseBase:
    version, _ = latest_cases(request, slug)
    if not version.benchmark.shows_instructions:
        raise Http404
    if refusal := too_many_downloads(request):
        return refusal
    archive, name = downloads.download(version), f"{slug}-v{version.number}.zip"
    headers = {"Content-Length": str(len(archive))}
    return attachment(StreamingHttpResponse(archive, content_type="application/zip", headers=headers), name)


def published(request: HttpRequest, slug: str) -> HttpResponse:
    """Also for a benchmark that this site has not imported."""
    if not (paper := next((one for one in PAPERS if one.slug == slug), None)):
        raise Http404
    return render(request, "benchmarks/published.html", {"paper": paper})


def sample(request: HttpRequest, slug: str) -> HttpResponseBase:
    outputs = visible_benchmark(request, slug).sample_outputs
    if not outputs:
        raise Http404
    if refusal := too_many_downloads(request):
        return refusal
    return FileResponse(storage.open_file(str(outputs.name)), as_attachment=True, filename=f"{slug}-sample.zip")


def report(request: HttpRequest, pk: int) -> HttpResponse:
    case = get_object_or_404(Case, pk=pk, version__frozen_at__isnull=False)
    check_visible(request, case.version.benchmark)
    entry = (
        visible_entry(request, int(wanted))
        if (wanted := request.GET.get("entry", "")).isdecimal() and len(wanted) < 19
        else None
    )
    if entry and (entry.board.version_id, entry.board.language) != (case.version_id, case.language):
        raise Http404
    form = ReportForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            count_request(request, "report")
            report_case(case, form.cleaned_data["text"], request.user if request.user.is_authenticated else None, entry)
        except RefusalError as error:
            form.add_error(None, str(error))
        else:
            messages.info(request, "Thank you. The curators will look at this case.")
            if entry:
                return redirect("board-case", entry.board_id, case.pk)
            return redirect("benchmark", case.version.benchmark.slug)
    version = case.version
    context = {"case": case, "benchmark": version.benchmark, "protocol": version.protocol, "form": form, "entry": entry}
    return render(request, "benchmarks/report.html", context)
