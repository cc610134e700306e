"""The list of cases that need a look."""

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, reverse
from django.utils import timezone

from benchmarks.admin.base import ReadOnlyAdmin, case_names, log, page, require, route
from benchmarks.models import Benchmark
from benchmarks.services.duplicates import near_duplicates
from leaderboard.curation import review
from leaderboard.models import CaseReport


@admin.register(CaseReport)
class CaseReportAdmin(ReadOnlyAdmin):
    list_display = ["case", "text", "reporter", "created_at", "closed_at"]
    list_filter = [("closed_at", admin.EmptyFieldListFilter), "case__version__benchmark"]

    def get_urls(self) -> list[URLPattern]:
        return [
            route("review/<int:pk>/", review_cases, "review", "leaderboard.view_casereport"),
            route("<int:pk>/change/", show_report, "report", "leaderboard.view_casereport"),
            *super().get_urls(),
        ]


def show_report(request: HttpRequest, pk: int) -> HttpResponse:
    report = get_object_or_404(CaseReport, pk=pk)
    if request.method == "POST":
        _close(request, report)
        return redirect(f"{reverse('admin:leaderboard_casereport_changelist')}?closed_at__isempty=1")
    version = report.case.version
    context = {"report": report, "case": report.case, "protocol": version.protocol, "for_curator": True}
    return page(request, "report", f"Report on {case_names([report.case])}", version.benchmark, **context)


def _close(request: HttpRequest, report: CaseReport) -> None:
    require(request, "leaderboard.change_casereport")
    if CaseReport.objects.filter(pk=report.pk, closed_at=None).update(closed_at=timezone.now()):
        log(request, report.case.version.benchmark, f"Closed a report on {case_names([report.case])}.")


def review_cases(request: HttpRequest, pk: int) -> HttpResponse:
    benchmark = get_object_or_404(Benchmark, pk=pk)
    reports = review.open_reports(benchmark)
    if request.method == "POST":
        require(request, "leaderboard.change_casereport")
        if (wanted := request.POST.get("close", "")).isdecimal() and (report := reports.filter(pk=int(wanted)).first()):
            _close(request, report)
        return redirect(request.path)
    version = benchmark.draft() or benchmark.latest_version()
    return page(
        request,
        "review",
        "Needs a look",
        benchmark,
        version=version,
        reports=reports,
        duplicates=near_duplicates(version) if version else [],
        boards=review.unanimous_cases(benchmark),
        fewest=review.MIN_MODELS,
    )
