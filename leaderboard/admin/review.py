"""The admin's pages for checking a benchmark: visitors' reports, cases that need a look, and trials of a rubric."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, reverse
from django.utils import timezone

from benchmarks.admin.base import ReadOnlyAdmin, benchmark_by_pk, case_names, curate_url, log, page, require, route
from benchmarks.models import Asset, Benchmark
from benchmarks.services.comparison import near_duplicates
from judging.models import Job, Run
from judging.queue.runs import run_progress
from judging.services.report_cards import report_card
from leaderboard.accounts.rate_limits import count_request
from leaderboard.curation import review, rubric_trials
from leaderboard.models import CaseReport, RubricTrial
from leaderboard.views.common import parse_id, refusals_as_errors
from leaderboard.views.media import preview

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


class TrialForm(forms.Form):
    file = forms.FileField(
        label="A zip of outputs",
        required=False,
        help_text="Optional. Without one, a case gets a published output, or else its target, or else its own source.",
    )


def trial(request: HttpRequest, pk: int) -> HttpResponse:
    benchmark = get_object_or_404(Benchmark, pk=pk)
    draft = benchmark.draft()
    if draft is None:
        return redirect(curate_url(benchmark))

    form = TrialForm(request.POST, request.FILES) if request.method == "POST" else TrialForm()
    if form.is_valid():
        file = form.cleaned_data["file"]
        with refusals_as_errors(form):
            count_request(request, "trial")
            rubric_trials.start_trial(draft, file, file.name if file else "")
            return redirect(request.path)

    last_trial = RubricTrial.objects.filter(version=draft).first()
    context = _trial_context(last_trial) if last_trial else {}
    return page(request, "trial", "Try the rubric", benchmark, form=form, count=rubric_trials.CASES, **context)


def _trial_context(trial: RubricTrial) -> dict[str, Any]:
    if rubric_trials.is_outdated(trial):
        return {"is_outdated": True}

    cases = rubric_trials.tried_cases(trial)
    return {
        "judge": trial.run.judge,
        "card": report_card(trial.run.judge),
        "protocol": trial.version.protocol,
        "cases": cases,
        "progress": run_progress(trial.run),
        "is_working": trial.run.state == Run.State.OPEN or any(case.is_explaining for case in cases),
    }


def tried_output(request: HttpRequest, pk: int, sha256: str) -> HttpResponseBase:
    """Send a preview of an output, if this benchmark's trial has it."""
    outputs = Job.objects.filter(run__trial__version__benchmark=pk).values_list("outputs", flat=True)
    if not any(sha256 in hashes for hashes in outputs):
        raise Http404
    return preview(request, get_object_or_404(Asset, pk=sha256), "small")
