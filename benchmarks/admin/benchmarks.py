"""A benchmark's own fields, and the page from which its draft is started, compared and frozen."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.models import LogEntry
from django.contrib.admin.options import get_content_type_for_model
from django.db import transaction
from django.db.models import Model, URLField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern
from django.utils.html import format_html

from benchmarks.admin.base import case_names, curate_url, log, page, require, route
from benchmarks.admin.settings_form import FIELDS, BenchmarkForm, NewBenchmarkForm
from benchmarks.errors import RefusalError
from benchmarks.flash import showing_refusals
from benchmarks.models import Benchmark, Version
from benchmarks.services import drafts, versions
from benchmarks.services.comparison import compare
from benchmarks.services.disclosure import disclosure


def _is_frozen(benchmark: Benchmark | None) -> bool:
    return bool(benchmark and benchmark.latest_version())


@admin.register(Benchmark)
class BenchmarkAdmin(admin.ModelAdmin[Benchmark]):
    list_display = ["curate", "slug", "latest_version", "draft", "private", "download"]
    list_display_links = None
    formfield_overrides = {URLField: {"assume_scheme": "https"}}
    change_list_template = "admin/curation/benchmark_list.html"

    @admin.display(description="name", ordering="name")
    def curate(self, benchmark: Benchmark) -> str:
        return format_html('<a href="{}"><b>{}</b></a>', curate_url(benchmark), benchmark.name)

    def get_form(self, request: HttpRequest, obj: Benchmark | None = None, change: bool = False, **kwargs: Any) -> Any:
        kwargs["form"] = BenchmarkForm if _is_frozen(obj) else NewBenchmarkForm
        return super().get_form(request, obj, change, **kwargs)

    def get_fields(self, request: HttpRequest, obj: Benchmark | None = None) -> Any:
        return [*FIELDS, "seen"] if _is_frozen(obj) else [*FIELDS[:2], "protocol", *FIELDS[2:], "seen"]

    def get_readonly_fields(self, request: HttpRequest, obj: Benchmark | None = None) -> list[str]:
        return ["slug"] if _is_frozen(obj) else []

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Benchmark, form: Any, change: bool) -> None:
        obj.save()
        if protocol := form.cleaned_data.get("protocol"):
            drafts.change_protocol(obj.draft() or drafts.empty_draft(obj, protocol), protocol)

    def response_post_save_add(self, request: HttpRequest, obj: Benchmark) -> Any:
        return redirect(curate_url(obj))

    response_post_save_change = response_post_save_add

    def get_urls(self) -> list[URLPattern]:
        return [route("<int:pk>/curate/", curate, "curate", "benchmarks.view_case"), *super().get_urls()]


def curate(request: HttpRequest, pk: int) -> HttpResponse:
    benchmark = get_object_or_404(Benchmark, pk=pk)
    if request.method == "POST":
        require(request, "benchmarks.change_version")
        with showing_refusals(request), transaction.atomic():
            Benchmark.objects.select_for_update().get(pk=pk)  # a second click waits for the first
            _act(request, benchmark, benchmark.draft(), benchmark.latest_version())
        return redirect(request.path)

    draft = benchmark.draft()
    latest = benchmark.latest_version()
    newest = draft or latest
    history = LogEntry.objects.filter(content_type=get_content_type_for_model(benchmark), object_id=str(pk))
    return page(
        request,
        "curate",
        benchmark.name,
        benchmark,
        draft=draft,
        latest=latest,
        comparison=draft and compare(list(latest.all_cases()) if latest else [], list(draft.all_cases())),
        digest=draft and versions.content_digest(draft),
        disclosure=newest and disclosure(newest),
        history=history.select_related("user").order_by("-pk")[:12],
    )


def _act(request: HttpRequest, benchmark: Benchmark, draft: Version | None, latest: Version | None) -> None:
    if "start" in request.POST:
        log(request, benchmark, f"Started a draft of version {drafts.open_draft(benchmark).number}.")
    elif "freeze" in request.POST and latest and request.POST.get("digest") == latest.digest:
        messages.success(request, f"Version {latest.number} is frozen.")
    elif draft is None:
        raise RefusalError("There is no draft. Someone may have frozen or discarded it just now.")
    elif "discard" in request.POST:
        if request.POST.get("digest") not in (None, versions.content_digest(draft)):
            raise RefusalError("The draft has changed since you looked at it. Look again, then discard it.")
        drafts.discard_draft(draft)
        log(request, benchmark, f"Discarded the draft of version {draft.number}.")
    elif latest and (wanted := request.POST.get("restore", "")).isdecimal():
        drafts.restore_cases(draft, cases := latest.all_cases().filter(pk=int(wanted)))
        log(request, benchmark, f"Restored {case_names(list(cases.all()))}.")
    elif "freeze" in request.POST:
        with transaction.atomic():
            if request.POST.get("digest") != versions.content_digest(draft):
                raise RefusalError("The draft has changed since you looked at it. Look again, then freeze it.")
            draft.note = request.POST.get("note", "").replace("\0", "").strip()[:2000]
            versions.freeze(draft)
            log(request, benchmark, f"Froze version {draft.number}.", draft.note)
