from itertools import groupby

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from benchmarks.models import Benchmark
from leaderboard.models import Board
from leaderboard.services.outputs import targets_of
from leaderboard.views.common import categories_of, latest_cases, page_of_cases


def benchmark(request: HttpRequest, slug: str) -> HttpResponse:
    version, language = latest_cases(request, slug)
    categories, category = categories_of(request, version, language)
    targets = sorted(targets_of(version, language), key=lambda target: target.category)
    boards = Board.objects.filter(version__benchmark=version.benchmark).select_related("version", "judge")
    context = {
        "benchmark": version.benchmark,
        "version": version,
        "language": language,
        "languages": version.languages(),
        "categories": categories,
        "category": category,
        "page": page_of_cases(request, version, language, category),
        "case_count": version.cases_in(language).count(),
        "tree": [(name, list(files)) for name, files in groupby(targets, lambda target: target.category)],
        "boards": boards.order_by("-pk"),
    }
    return render(request, "benchmarks/detail.html", context)


def expected_paths(request: HttpRequest, slug: str) -> HttpResponse:
    targets = targets_of(*latest_cases(request, slug))
    lines = (f"outputs/<MODEL>/images/{target.category}/{target.stem}.png\n" for target in targets)
    return HttpResponse("".join(lines), content_type="text/plain; charset=utf-8")


def sample(request: HttpRequest, slug: str) -> FileResponse:
    outputs = get_object_or_404(Benchmark, slug=slug).sample_outputs
    if not outputs:
        raise Http404
    return FileResponse(outputs.open("rb"), as_attachment=True, filename=f"{slug}-sample.zip")
