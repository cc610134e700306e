"""The project as a Django app, with the parts of Django that it replaces."""

from collections.abc import Iterable, Iterator
from importlib.resources import files
from typing import Any

from django.apps import AppConfig
from django.contrib import admin
from django.contrib.admin import apps as admin_apps
from django.contrib.staticfiles.finders import BaseFinder
from django.core.files.storage import FileSystemStorage
from django.http import HttpRequest

_PLOTLY_SCRIPT = "plotly.min.js"


class EditRankConfig(AppConfig):
    name = "leaderboard.project"
    default = True

    def ready(self) -> None:
        # Tasks are sent through Celery's current app, so ours must exist before the first one is.
        from leaderboard.project import celery  # noqa: F401


class EditRankAdminConfig(admin_apps.AdminConfig):
    default = False
    default_site = "leaderboard.project.apps.EditRankAdminSite"


class EditRankAdminSite(admin.AdminSite):
    """An organiser has none of Django's permissions. So they reach only the pages that ask whose benchmark it is."""

    site_header = "EditRank admin"
    site_title = "EditRank admin"
    index_template = "admin/home.html"
    index_title = "What would you like to do?"
    enable_nav_sidebar = False  # It lists every table.

    def has_permission(self, request: HttpRequest) -> bool:
        user = request.user
        return super().has_permission(request) or (user.is_active and getattr(user, "is_organiser", False))


class PlotlyFinder(BaseFinder):
    """Serves Plotly's script from the installed package, without the data sets that lie beside it."""

    def __init__(self) -> None:
        self.storage = FileSystemStorage(str(files("plotly") / "package_data"))

    def find(self, path: str, find_all: bool = False, **kwargs: Any) -> Any:
        if path != _PLOTLY_SCRIPT:
            return []
        return [self.storage.path(_PLOTLY_SCRIPT)] if find_all else self.storage.path(_PLOTLY_SCRIPT)

    def list(self, ignore_patterns: Iterable[str] | None) -> Iterator[tuple[str, FileSystemStorage]]:
        yield _PLOTLY_SCRIPT, self.storage
