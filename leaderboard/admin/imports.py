"""The admin's pages that import cases: a known benchmark, a zip of cases, or cases that a model proposes."""

import re
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path

from benchmarks.admin.base import (
    ReadOnlyAdmin,
    benchmark_by,
    benchmark_by_pk,
    curate_url,
    log,
    page,
    refusals_as_invalid,
    require,
    route,
)
from benchmarks.flash import showing_refusals
from benchmarks.models import Asset, Benchmark
from editrank.cases.languages import DEFAULT_LANGUAGE
from editrank.cases.options import MAX_MAPPING, TableOptions, as_pairs, parse_mapping
from editrank.cases.sources import all_importers
from editrank.cases.tables.decoding import find_encoding
from editrank.errors import RefusalError
from editrank.pipeline import propose
from editrank.pipeline.model import writing_models
from editrank.pipeline.propose import language_codes
from editrank.pipeline.taxonomy import taxonomy_from_text
from judging.services.judges import backend_options, known_judges
from leaderboard.accounts.rate_limits import count_request
from leaderboard.admin import hosting
from leaderboard.curation import case_imports
from leaderboard.curation.case_imports import MAX_PICTURES
from leaderboard.models import CaseImport
from leaderboard.views.common import posted_data, refusals_as_errors, signed_in_user
from leaderboard.views.media import preview

ADD_PERMISSION = "leaderboard.add_caseimport"
VIEW_PERMISSION = "leaderboard.view_caseimport"
_OWNER = benchmark_by("caseimport")


def _importer_choices() -> list[tuple[str, str]]:
    return [(name, f"{name} ({importer.repo})") for name, importer in all_importers().items()]


class KnownForm(forms.Form):
    """Picks one of the benchmarks that have an importer."""

    name = forms.ChoiceField(label="Benchmark", choices=_importer_choices)


class TableForm(forms.Form):
    """Says how to read the table in a zip. Messages call its fields by their names."""

    columns = forms.CharField(
        required=False,
        max_length=MAX_MAPPING,
        widget=forms.TextInput(attrs={"class": "vLargeTextField"}),
        help_text="Optional. For columns under other names, such as: instruction=prompt, source=image",
    )
    split = forms.CharField(required=False, max_length=100, help_text="Optional. Take only one split, such as: test")
    encoding = forms.CharField(
        required=False, max_length=40, help_text="Optional. For a table that is not UTF-8, such as: windows-1252 or gbk"
    )

    def clean_columns(self) -> dict[str, str]:
        """The command's flags can be pasted in too."""
        pairs = re.split(r",|--column\b", self.cleaned_data["columns"])
        with refusals_as_invalid():
            return parse_mapping(pair for pair in pairs if pair.strip())

    def clean_encoding(self) -> str:
        encoding: str = self.cleaned_data["encoding"]
        with refusals_as_invalid():
            find_encoding(encoding or "utf-8")
        return encoding

    def options(self) -> TableOptions:
        data = self.cleaned_data
        return TableOptions(data["columns"], data["split"], data["encoding"] or None)


class ZipForm(TableForm):
    file = forms.FileField(label="Zip of cases", allow_empty_file=True)
    field_order = ["file"]


@admin.register(CaseImport)
class CaseImportAdmin(ReadOnlyAdmin):
    list_display = ["source", "benchmark", "state", "owner", "created_at"]

    def get_urls(self) -> list[URLPattern]:
        return [
            route("known/", import_known, "import-known", ADD_PERMISSION),
            route("zip/<int:pk>/", import_zip, "import-zip", ADD_PERMISSION, benchmark_by_pk),
            route("propose/<int:pk>/", propose_cases, "propose-cases", ADD_PERMISSION, benchmark_by_pk),
            route("<int:pk>/change/", show_import, "import", VIEW_PERMISSION, _OWNER),
            route("<int:pk>/sources/<slug:sha256>.jpg", staged_source, "import-source", VIEW_PERMISSION, _OWNER),
            # The admin of benchmarks cannot serve this, since its app must not import boards and entries.
            path("remove-benchmark/<int:pk>/", hosting.remove, name="remove-benchmark"),
            *super().get_urls(),
        ]


def import_known(request: HttpRequest) -> HttpResponse:
    """Start to download and import a known benchmark in the background."""
    form = KnownForm(posted_data(request))
    if form.is_valid():
        job = case_imports.start_download(form.cleaned_data["name"], signed_in_user(request))
        admin.site.get_model_admin(CaseImport).log_addition(request, job, f"Started to import {job}.")
        return redirect("admin:import", job.pk)

    return page(request, "import_form", "Import a known benchmark", None, form=form)


def import_zip(request: HttpRequest, pk: int) -> HttpResponse:
    """Take a zip of cases for a benchmark. Nothing changes until its preview is accepted."""
    benchmark = get_object_or_404(Benchmark, pk=pk)
    form = ZipForm(request.POST, request.FILES) if request.method == "POST" else ZipForm()
    if form.is_valid():
        with refusals_as_errors(form, "file"):
            file = form.cleaned_data["file"]
            job = case_imports.receive_zip(benchmark, file, signed_in_user(request), form.options())
            return redirect("admin:import", job.pk)

    version = benchmark.draft() or benchmark.latest_version()
    return page(request, "import_form", "Import cases from a zip", benchmark, form=form, version=version)


def show_import(request: HttpRequest, pk: int) -> HttpResponse:
    """Show an import's progress and, once it is ready, what it would change."""
    job = get_object_or_404(CaseImport, pk=pk)
    if request.method == "POST":
        require(request, ADD_PERMISSION, job.benchmark)
        return _handle_button(request, job)

    context: dict[str, Any] = {}
    if job.state == CaseImport.State.FAILED and job.benchmark and not job.proposal:
        columns = ", ".join(sorted(as_pairs(job.columns)))  # PostgreSQL keeps no order in JSON
        context["form"] = TableForm(initial={"columns": columns, "split": job.split, "encoding": job.encoding})
    if job.state == CaseImport.State.READY:
        try:
            context["comparison"], context["effects"] = case_imports.preview(job)
        except RefusalError as error:
            context["refusal"] = str(error)
    return page(request, "import", f"Import of {job}", job.benchmark, job=job, **context)


def _handle_button(request: HttpRequest, job: CaseImport) -> HttpResponse:
    """Discard, retry or apply an import. A POST that names neither of the first two applies it."""
    if "discard" in request.POST:
        if not case_imports.discard(job):
            messages.warning(request, "A worker has just begun with it. You can discard it once it is read.")
            return redirect(request.path)
        return redirect(curate_url(job.benchmark) if job.benchmark else "admin:benchmarks_benchmark_changelist")

    if "retry" in request.POST:
        form = TableForm(request.POST)
        if form.is_valid():
            case_imports.retry(job, form.options())
        else:
            for errors in form.errors.values():
                messages.error(request, str(errors[0]))
    elif job.benchmark:
        with showing_refusals(request):
            change = case_imports.apply(job)
            log(request, job.benchmark, f"Imported {job}: {len(change.added)} added, {len(change.changed)} changed.")
            if job.proposal.get("model"):
                return redirect("admin:proposals", job.benchmark.pk)
            return redirect(curate_url(job.benchmark))
    return redirect(request.path)


def staged_source(request: HttpRequest, pk: int, sha256: str) -> HttpResponseBase:
    """Send a small preview of a source that an import holds, before it belongs to any case."""
    # The import must name this asset, or the route would show any asset on the site.
    if not CaseImport.objects.filter(pk=pk, cases__icontains=f'"{sha256}"').exists():
        raise Http404
    return preview(request, get_object_or_404(Asset, pk=sha256), "small")


def _model_choices() -> list[tuple[str, str]]:
    """Those that need no GPU come first."""
    names = sorted(writing_models(backend_options()), key=lambda name: known_judges()[name].wants_gpu)
    return [(name, name) for name in names]


class ProposeForm(forms.Form):
    file = forms.FileField(label="Zip of pictures")
    model = forms.ChoiceField(
        choices=_model_choices, help_text="smolvlm runs anywhere, but many of its proposals need rewriting."
    )
    per_picture = forms.IntegerField(
        label="Instructions for each picture",
        min_value=propose.FEWEST,
        max_value=propose.MOST,
        initial=propose.USUAL,
    )
    languages = forms.CharField(initial=DEFAULT_LANGUAGE, max_length=30, help_text="Such as: en, zh")
    subtasks = forms.CharField(
        label="Kinds of edit",
        required=False,
        max_length=10_000,
        widget=forms.Textarea(attrs={"rows": 3, "class": "vLargeTextField"}),
        help_text="Optional, with one on each line, such as 'Relight: change the light'. Empty takes UnicBench's 22.",
    )
    instruction = forms.CharField(
        label="Or one instruction for every picture",
        required=False,
        max_length=4000,
        widget=forms.TextInput(attrs={"class": "vLargeTextField"}),
        help_text="No model is asked then, and each picture gets only this one.",
    )

    def clean_languages(self) -> tuple[str, ...]:
        with refusals_as_invalid():
            return language_codes(self.cleaned_data["languages"])

    def clean_subtasks(self) -> str:
        text: str = self.cleaned_data["subtasks"]
        with refusals_as_invalid():
            if text:
                taxonomy_from_text("The list", text)
        return text

    def clean_instruction(self) -> str:
        instruction: str = self.cleaned_data["instruction"]
        if instruction and self.cleaned_data.get("subtasks"):
            raise forms.ValidationError("Give either kinds of edit for a model, or one instruction for every picture.")
        return instruction

    def proposal(self) -> dict[str, Any]:
        asked = {key: value for key, value in self.cleaned_data.items() if key != "file"}
        return asked | {"model": ""} if asked["instruction"] else asked


def propose_cases(request: HttpRequest, pk: int) -> HttpResponse:
    benchmark = get_object_or_404(Benchmark, pk=pk)
    form = ProposeForm(request.POST, request.FILES) if request.method == "POST" else ProposeForm()
    if form.is_valid():
        with refusals_as_errors(form, "file"):
            count_request(request, "trial")
            user = signed_in_user(request)
            job = case_imports.receive_zip(benchmark, form.cleaned_data["file"], user, proposal=form.proposal())
            return redirect("admin:import", job.pk)

    return page(request, "propose", "Propose cases", benchmark, form=form, most_pictures=MAX_PICTURES)
