from typing import Any

from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from benchmarks.models import Asset, Benchmark, Case, Category, Version


class ReadOnlyAdmin(admin.ModelAdmin[Any]):
    """For records that only services may write, because scores depend on them."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


@admin.register(Benchmark)
class BenchmarkAdmin(admin.ModelAdmin[Benchmark]):
    list_display = ["name", "slug", "latest_version", "created_at"]
    fields = ["name", "slug", "description"]
    readonly_fields = ["slug"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False  # a benchmark starts with import_benchmark


@admin.register(Version)
class VersionAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "protocol_key", "frozen_at"]
    list_filter = ["benchmark"]
    list_select_related = ["benchmark"]


@admin.register(Category)
class CategoryAdmin(ReadOnlyAdmin):
    list_display = ["name", "key", "version"]
    list_filter = ["version"]
    list_select_related = ["version__benchmark"]


@admin.register(Case)
class CaseAdmin(ReadOnlyAdmin):
    list_display = ["key", "picture", "instruction", "category", "language", "version"]
    list_filter = ["version", "language"]
    list_select_related = ["category", "version__benchmark"]
    search_fields = ["key", "instruction", "category__name"]
    readonly_fields = ["picture"]

    @admin.display(description="source")
    def picture(self, case: Case) -> str:
        url = reverse("case-source", args=[case.pk, "small"])
        return format_html('<img src="{}" alt="" height="72" loading="lazy">', url)


@admin.register(Asset)
class AssetAdmin(ReadOnlyAdmin):
    list_display = ["sha256", "width", "height", "size", "created_at"]
    search_fields = ["sha256"]
