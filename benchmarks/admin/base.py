"""Helpers that the admin's pages share: permissions, addresses, rendering and a benchmark's history."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.models import CHANGE, LogEntry
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Model, URLField
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import URLPattern, path, reverse

from benchmarks.models import Benchmark, Case
from editrank.errors import RefusalError


class ReadOnlyAdmin(admin.ModelAdmin[Any]):
    """A view-only admin, for records that only services may write, because scores depend on them."""

    formfield_overrides = {URLField: {"assume_scheme": "https"}}

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


def route(
    pattern: str,
    view: Callable[..., HttpResponseBase],
    name: str,
    permission: str,
    find_benchmark: Callable[..., Benchmark | None] | None = None,
) -> URLPattern:
    """The address of an admin page of our own, open to staff who have this permission.

    `find_benchmark` gets the address's arguments. The page is then also open to the organisers of what it returns.
    A challenge's final results have no such pages.
    """

    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        benchmark = find_benchmark(**arguments) if find_benchmark else None
        require(request, permission, benchmark)
        if benchmark and benchmark.sealed:
            messages.error(request, f"{benchmark} is the record of a challenge, and has nothing to change.")
            return redirect("admin:index")
        return view(request, **arguments)

    return path(pattern, admin.site.admin_view(guarded), name=name)


def benchmark_by_pk(pk: int, **_: object) -> Benchmark | None:
    return Benchmark.objects.filter(pk=pk).first()


def benchmark_by(lookup: str) -> Callable[..., Benchmark | None]:
    """Make a `find_benchmark` for an address whose first argument is the key of something that a benchmark has."""
    return lambda **arguments: Benchmark.objects.filter(**{lookup: next(iter(arguments.values()))}).first()


def may(request: HttpRequest, permission: str, benchmark: Benchmark | None = None) -> bool:
    """Whether the user is staff with this permission, or an organiser of the benchmark."""
    user = request.user
    if user.is_staff and user.has_perm(permission):
        return True
    return benchmark is not None and benchmark.is_organised_by(user)


def require(request: HttpRequest, permission: str, benchmark: Benchmark | None = None) -> None:
    if not may(request, permission, benchmark):
        raise PermissionDenied


def page(request: HttpRequest, template: str, title: str, benchmark: Benchmark | None, **context: Any) -> HttpResponse:
    """Render a template from `admin/curation/` inside the admin's frame."""
    shared = admin.site.each_context(request) | {"title": title, "benchmark": benchmark}
    shared["organises"] = benchmark is not None and benchmark.is_organised_by(request.user)
    return render(request, f"admin/curation/{template}.html", shared | context)


@contextmanager
def refusals_as_invalid() -> Iterator[None]:
    """While a field is cleaned, make a `RefusalError` that field's error."""
    try:
        yield
    except RefusalError as error:
        raise ValidationError(str(error)) from error


def curate_url(benchmark: Benchmark) -> str:
    return reverse("admin:curate", args=[benchmark.pk])


def log(request: HttpRequest, benchmark: Benchmark, text: str, details: str = "") -> None:
    """Show `text` to the curator, and write it with `details` into the benchmark's history, which outlives drafts."""
    assert request.user.pk is not None
    changed = Benchmark.objects.filter(pk=benchmark.pk)
    LogEntry.objects.log_actions(request.user.pk, changed, CHANGE, f"{text} {details}".strip())
    messages.success(request, text)


def case_names(cases: Sequence[Case]) -> str:
    return ", ".join(f"{case.path} ({case.language})" for case in cases)


def whole_number(text: str) -> int | None:
    """The number in a form's field or an address, or None if it holds anything else."""
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 10 else None
