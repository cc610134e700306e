"""The admin of a benchmark's own fields, and the page on which its draft is started, compared and frozen."""

import re
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.models import LogEntry
from django.contrib.admin.options import get_content_type_for_model
from django.db import transaction
from django.db.models import Max, Model, Q, QuerySet, URLField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern
from django.utils.html import format_html

from benchmarks.admin.base import benchmark_by_pk, case_names, curate_url, log, may, page, require, route
from benchmarks.admin.proposals import review_proposals
from benchmarks.admin.protocols import edit_protocol
from benchmarks.admin.settings_form import FIELDS, BenchmarkForm, NewBenchmarkForm
from benchmarks.flash import showing_refusals
from benchmarks.models import Benchmark, Version
from benchmarks.services import drafts, versions
from benchmarks.services.comparison import compare
from benchmarks.services.disclosure import disclosure
from benchmarks.services.proposals import holding_up_count
from benchmarks.services.versions import unused_parts
from editrank.errors import RefusalError

_MAX_NOTE_LENGTH = 2000


def _is_frozen(benchmark: Benchmark | None) -> bool:
    """Whether the benchmark has a frozen version. From then on, the admin cannot change its slug or protocol."""
    return bool(benchmark and benchmark.latest_version())


@admin.register(Benchmark)
class BenchmarkAdmin(admin.ModelAdmin[Benchmark]):
    list_display = ["curate", "slug", "latest_number", "draft_number", "private_mark", "download"]
    list_display_links = None
    ordering = ["name"]
    formfield_overrides = {URLField: {"assume_scheme": "https"}}
    change_list_template = "admin/curation/benchmark_list.html"

    @admin.display(description="name", ordering="name")
    def curate(self, benchmark: Benchmark) -> str:
        return format_html('<a href="{}"><b>{}</b></a>', curate_url(benchmark), benchmark.name)

    @admin.display(description="latest version")
    def latest_number(self, benchmark: Any) -> Any:
        return benchmark.latest_number

    @admin.display(description="draft")
    def draft_number(self, benchmark: Any) -> Any:
        return benchmark.draft_number

    @admin.display(description="private", ordering="private")
    def private_mark(self, benchmark: Benchmark) -> str:
        return "yes" if benchmark.private else "no"

    def get_form(self, request: HttpRequest, obj: Benchmark | None = None, change: bool = False, **kwargs: Any) -> Any:
        kwargs["form"] = BenchmarkForm if _is_frozen(obj) else NewBenchmarkForm
        return super().get_form(request, obj, change, **kwargs)

    def get_fields(self, request: HttpRequest, obj: Benchmark | None = None) -> Any:
        fields = [*FIELDS, "seen"]
        if not _is_frozen(obj):
            fields.insert(fields.index("slug") + 1, "protocol")
        return fields

    def get_readonly_fields(self, request: HttpRequest, obj: Benchmark | None = None) -> list[str]:
        return ["slug"] if _is_frozen(obj) else []

    def get_queryset(self, request: HttpRequest) -> QuerySet[Benchmark]:
        benchmarks = Benchmark.objects.filter(sealed=False).annotate(
            latest_number=Max("versions__number", filter=Q(versions__frozen_at__isnull=False)),
            draft_number=Max("versions__number", filter=Q(versions__frozen_at=None)),
        )
        return benchmarks if super().has_view_permission(request) else benchmarks.organised_by(request.user)

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Benchmark | None:
        """Of two people who save the settings at once, the second waits, and is then shown the first one's change."""
        benchmark: Benchmark | None = super().get_object(request, object_id, from_field)
        if benchmark and request.method == "POST" and transaction.get_connection().in_atomic_block:
            benchmark.refresh_from_db(from_queryset=Benchmark.objects.select_for_update())
        return benchmark

    def has_view_permission(self, request: HttpRequest, obj: Benchmark | None = None) -> bool:
        return super().has_view_permission(request) or Benchmark.objects.organised_by(request.user).exists()

    def has_change_permission(self, request: HttpRequest, obj: Benchmark | None = None) -> bool:
        return may(request, "benchmarks.change_benchmark", obj)

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Benchmark, form: Any, change: bool) -> None:
        obj.save()
        if protocol := form.cleaned_data.get("protocol"):
            draft = obj.draft() or drafts.empty_draft(obj, protocol)
            if protocol != draft.protocol_key:
                drafts.change_protocol(draft, protocol)

    def response_post_save_add(self, request: HttpRequest, obj: Benchmark) -> Any:
        return redirect(curate_url(obj))

    response_post_save_change = response_post_save_add

    def get_urls(self) -> list[URLPattern]:
        return [
            route("<int:pk>/curate/", curate, "curate", "benchmarks.view_case", benchmark_by_pk),
            route("<int:pk>/protocol/", edit_protocol, "protocol", "benchmarks.change_version", benchmark_by_pk),
            route("<int:pk>/proposals/", review_proposals, "proposals", "benchmarks.change_case", benchmark_by_pk),
            *super().get_urls(),
        ]


def curate(request: HttpRequest, pk: int) -> HttpResponse:
    """The page that compares a benchmark's draft with its latest version, and starts, freezes or discards it."""
    benchmark = get_object_or_404(Benchmark, pk=pk)
    if request.method == "POST":
        require(request, "benchmarks.change_version", benchmark)
        with showing_refusals(request), transaction.atomic():
            Benchmark.objects.select_for_update().get(pk=pk)  # a second click waits for the first
            _press_button(request, benchmark, benchmark.draft(), benchmark.latest_version())
            return redirect(request.path)

    draft = benchmark.draft()
    latest = benchmark.latest_version()
    newest = draft or latest

    comparison = None
    draft_digest = None
    if draft:
        latest_cases = list(latest.all_cases()) if latest else []
        comparison = compare(latest_cases, list(draft.all_cases()))
        draft_digest = versions.content_digest(draft)

    history = LogEntry.objects.filter(content_type=get_content_type_for_model(benchmark), object_id=str(pk))
    return page(
        request,
        "curate",
        benchmark.name,
        benchmark,
        draft=draft,
        latest=latest,
        comparison=comparison,
        digest=draft_digest,
        note=request.POST.get("note", ""),
        protocol_differs=bool(draft and latest and draft.protocol != latest.protocol),
        hidden_count=draft.cases.filter(hidden=True).count() if draft else 0,
        unreviewed=holding_up_count(draft) if draft else 0,
        findings=unused_parts(draft) if draft else [],
        disclosure=disclosure(newest) if newest else None,
        history=history.select_related("user").order_by("-pk")[:12],
    )


def _press_button(request: HttpRequest, benchmark: Benchmark, draft: Version | None, latest: Version | None) -> None:
    """Do what the pressed button asks. The form also sends the digest of the draft as the curator saw it."""
    seen_digest = request.POST.get("digest")
    case_to_restore = request.POST.get("restore", "")

    if "start" in request.POST:
        draft = drafts.open_draft(benchmark)
        log(request, benchmark, f"Started a draft of version {draft.number}.")
    elif "freeze" in request.POST and latest and seen_digest == latest.digest:  # a second click
        messages.success(request, f"Version {latest.number} is frozen.")
    elif draft is None:
        raise RefusalError("There is no draft. Someone may have frozen or discarded it just now.")
    elif "discard" in request.POST:
        _discard(request, draft, seen_digest)
    elif latest and case_to_restore.isdecimal():
        cases = latest.all_cases().filter(pk=int(case_to_restore))
        drafts.restore_cases(draft, cases)
        log(request, benchmark, f"Restored {case_names(list(cases))}.")
    elif "hide" in request.POST:
        _hide_share(request, draft)
    elif "freeze" in request.POST:
        _freeze(request, draft, seen_digest)


def _hide_share(request: HttpRequest, draft: Version) -> None:
    percent = request.POST.get("percent", "")
    if not re.fullmatch(r"[0-9]{1,2}", percent):
        raise RefusalError("The hidden share must be a whole number from 0 to 99.")

    count = versions.hide_share(draft, int(percent))
    log(request, draft.benchmark, f"Chose a hidden split of {count:,} cases.")


def _discard(request: HttpRequest, draft: Version, seen_digest: str | None) -> None:
    if seen_digest not in (None, versions.content_digest(draft)):
        raise RefusalError("The draft has changed since you looked at it. Look again, then discard it.")

    drafts.discard_draft(draft)
    log(request, draft.benchmark, f"Discarded the draft of version {draft.number}.")


def _freeze(request: HttpRequest, draft: Version, seen_digest: str | None) -> None:
    note = request.POST.get("note", "").replace("\0", "").strip()
    versions.freeze_as_seen(draft, seen_digest, note[:_MAX_NOTE_LENGTH])
    log(request, draft.benchmark, f"Froze version {draft.number}.", draft.note)
