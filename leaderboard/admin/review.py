"""The admin's pages for visitors' reports, and for the cases that need a curator's look."""

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, reverse
from django.utils import timezone

from benchmarks.admin.base import ReadOnlyAdmin, benchmark_by_pk, case_names, log, page, require, route
from benchmarks.models import Benchmark
from benchmarks.services.comparison import near_duplicates
from leaderboard.curation import review
from leaderboard.models import CaseReport
from leaderboard.views.common import parse_id

_VIEW_PERMISSION = "leaderboard.view_casereport"
_CLOSE_PERMISSION = "leaderboard.change_casereport"


@admin.register(CaseReport)
class CaseReportAdmin(ReadOnlyAdmin):
    list_display = ["case", "text", "reporter", "created_at", "closed_at"]
    list_filter = [("closed_at", admin.EmptyFieldListFilter), "case__version__benchmark"]

    def get_urls(self) -> list[URLPattern]:
        return [
            route("review/<int:pk>/", review_cases, "review", _VIEW_PERMISSION, benchmark_by_pk),
            route("<int:pk>/change/", show_report, "report", _VIEW_PERMISSION),
            *super().get_urls(),
        ]


def show_report(request: HttpRequest, pk: int) -> HttpResponse:
    """Show one report beside its case. A POST closes the report, and leads to those that are still open."""
    report = get_object_or_404(CaseReport, pk=pk)
    if request.method == "POST":
        require(request, _CLOSE_PERMISSION)
        _close(request, report)
        list_url = reverse("admin:leaderboard_casereport_changelist")
        return redirect(f"{list_url}?closed_at__isempty=1")

    case = report.case
    return page(
        request,
        "report",
        f"Report on {case_names([case])}",
        case.version.benchmark,
        report=report,
        case=case,
        protocol=case.version.protocol,
        for_curator=True,
    )


def review_cases(request: HttpRequest, pk: int) -> HttpResponse:
    """List a benchmark's reported cases, its near-duplicates, and the cases that every model fails or passes.

    A POST closes the report that its `close` field names.
    """
    benchmark = get_object_or_404(Benchmark, pk=pk)
    reports = review.open_reports(benchmark)

    if request.method == "POST":
        require(request, _CLOSE_PERMISSION, benchmark)
        report_id = parse_id(request.POST.get("close", ""))
        report = reports.filter(pk=report_id).first() if report_id else None
        if report:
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


def _close(request: HttpRequest, report: CaseReport) -> None:
    """Close a report. If two curators do so at once, only one of them is logged."""
    was_open = CaseReport.objects.filter(pk=report.pk, closed_at=None).update(closed_at=timezone.now())
    if was_open:
        log(request, report.case.version.benchmark, f"Closed a report on {case_names([report.case])}.")
