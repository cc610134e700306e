"""Importing a known benchmark, or a zip of cases with a preview."""

from typing import Any, cast

from django import forms
from django.contrib import admin
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern

from benchmarks.admin.base import ReadOnlyAdmin, curate_url, log, page, require, route
from benchmarks.errors import RefusalError
from benchmarks.flash import showing_refusals
from benchmarks.importers import all_importers
from benchmarks.models import Asset, Benchmark
from leaderboard.admin import removal
from leaderboard.curation import case_imports
from leaderboard.models import CaseImport, User
from leaderboard.views.media import preview

ADD, VIEW = "leaderboard.add_caseimport", "leaderboard.view_caseimport"


class KnownForm(forms.Form):
    name = forms.ChoiceField(
        label="Benchmark", choices=lambda: [(name, f"{name} ({one.repo})") for name, one in all_importers().items()]
    )


class ZipForm(forms.Form):
    file = forms.FileField(label="Zip of cases", allow_empty_file=True)


@admin.register(CaseImport)
class CaseImportAdmin(ReadOnlyAdmin):
    list_display = ["source", "benchmark", "state", "owner", "created_at"]

    def get_urls(self) -> list[URLPattern]:
        return [
            route("known/", import_known, "import-known", ADD),
            route("zip/<int:pk>/", import_zip, "import-zip", ADD),
            route("<int:pk>/change/", show_import, "import", VIEW),
            route("<int:pk>/sources/<slug:sha256>.jpg", staged_source, "import-source", VIEW),
            route("remove-benchmark/<int:pk>/", removal.remove, "remove-benchmark", removal.PERMISSION),
            *super().get_urls(),
        ]


def import_known(request: HttpRequest) -> HttpResponse:
    form = KnownForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        job = case_imports.start_download(form.cleaned_data["name"], cast(User, request.user))
        admin.site.get_model_admin(CaseImport).log_addition(request, job, f"Started to import {job}.")
        return redirect("admin:import", job.pk)
    return page(request, "import_form", "Import a known benchmark", None, form=form)


def import_zip(request: HttpRequest, pk: int) -> HttpResponse:
    benchmark = get_object_or_404(Benchmark, pk=pk)
    form = ZipForm(request.POST, request.FILES) if request.method == "POST" else ZipForm()
    if form.is_valid():
        try:
            job = case_imports.receive_zip(benchmark, form.cleaned_data["file"], cast(User, request.user))
        except RefusalError as error:
            form.add_error("file", str(error))
        else:
            return redirect("admin:import", job.pk)
    version = benchmark.draft() or benchmark.latest_version()
    return page(request, "import_form", "Import cases from a zip", benchmark, form=form, version=version)


def show_import(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(CaseImport, pk=pk)
    if request.method == "POST":
        require(request, ADD)
        return _act(request, job)
    context: dict[str, Any] = {}
    if job.state == CaseImport.State.READY:
        try:
            context["comparison"], context["effects"] = case_imports.preview_with_effects(job)
        except RefusalError as error:
            context["refusal"] = str(error)
    return page(request, "import", f"Import of {job}", job.benchmark, job=job, **context)


def _act(request: HttpRequest, job: CaseImport) -> HttpResponse:
    if "discard" in request.POST:
        case_imports.discard(job)
        return redirect(curate_url(job.benchmark) if job.benchmark else "admin:benchmarks_benchmark_changelist")
    if "retry" in request.POST:
        case_imports.retry(job)
    elif job.benchmark:
        with showing_refusals(request):
            change = case_imports.apply(job)
            log(request, job.benchmark, f"Imported {job}: {len(change.added)} added, {len(change.changed)} changed.")
            return redirect(curate_url(job.benchmark))
    return redirect(request.path)


def staged_source(request: HttpRequest, pk: int, sha256: str) -> HttpResponseBase:
    if not CaseImport.objects.filter(pk=pk, cases__icontains=f'"{sha256}"').exists():
        raise Http404
    return preview(request, get_object_or_404(Asset, pk=sha256), "small")
