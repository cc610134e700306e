"""Helpers that the admin's pages share: permissions, addresses, rendering and a benchmark's history."""

from collections.abc import Callable, Sequence
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.models import CHANGE, LogEntry
from django.core.exceptions import PermissionDenied
from django.db.models import Model, URLField
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.urls import URLPattern, path, reverse

from benchmarks.models import Benchmark, Case


class ReadOnlyAdmin(admin.ModelAdmin[Any]):
    """A view-only admin, for records that only services may write, because scores depend on them."""

    formfield_overrides = {URLField: {"assume_scheme": "https"}}

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


def route(pattern: str, view: Callable[..., HttpResponseBase], name: str, permission: str) -> URLPattern:
    """The address of an admin page of our own, open to staff who have this permission."""

    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        require(request, permission)
        return view(request, **arguments)

    return path(pattern, admin.site.admin_view(guarded), name=name)


def require(request: HttpRequest, permission: str) -> None:
    if not request.user.has_perm(permission):
        raise PermissionDenied


def page(request: HttpRequest, template: str, title: str, benchmark: Benchmark | None, **context: Any) -> HttpResponse:
    """Render a template from `admin/curation/` inside the admin's frame."""
    shared = admin.site.each_context(request) | {"title": title, "benchmark": benchmark}
    return render(request, f"admin/curation/{template}.html", shared | context)


def curate_url(benchmark: Benchmark) -> str:
    return reverse("admin:curate", args=[benchmark.pk])


def log(request: HttpRequest, benchmark: Benchmark, text: str, details: str = "") -> None:
    """Show `text` to the curator, and write it with `details` into the benchmark's history, which outlives drafts."""
    assert request.user.pk is not None
    changed = Benchmark.objects.filter(pk=benchmark.pk)
    LogEntry.objects.log_actions(request.user.pk, changed, CHANGE, f"{text} {details}".strip())
    messages.success(request, text)


def case_names(cases: Sequence[Case]) -> str:
    return ", ".join(f"{case.category.folder}/{case.key} ({case.language})" for case in cases)
