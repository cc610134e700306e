"""The admin's lists of versions, categories and assets. Only a category's name can be changed in them."""

from typing import Any

from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest

from benchmarks.admin.base import ReadOnlyAdmin, log
from benchmarks.models import Asset, Category, Version
from benchmarks.services.versions import rename_category


@admin.register(Version)
class VersionAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "protocol_key", "frozen_at", "note"]
    list_filter = ["benchmark"]
    list_select_related = ["benchmark"]


@admin.register(Category)
class CategoryAdmin(ReadOnlyAdmin):
    """Only the name can change here, since no score and no upload depends on it."""

    list_display = ["name", "key", "parent", "version"]
    list_filter = ["version"]
    list_select_related = ["version__benchmark", "parent"]
    fields = ["name", "key", "parent", "version"]
    readonly_fields = ["key", "parent", "version"]

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        is_sealed = isinstance(obj, Category) and obj.version.benchmark.sealed
        return not is_sealed and request.user.has_perm("benchmarks.change_category")

    def save_model(self, request: HttpRequest, obj: Category, form: Any, change: bool) -> None:
        rename_category(obj, obj.name)
        if form.has_changed():
            log(request, obj.version.benchmark, f"Renamed {form.initial['name']} to {obj.name} in {obj.version}.")


@admin.register(Asset)
class AssetAdmin(ReadOnlyAdmin):
    list_display = ["sha256", "width", "height", "seconds", "size", "created_at"]
    search_fields = ["sha256"]
