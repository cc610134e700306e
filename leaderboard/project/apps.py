"""Makes this package a Django app, so that Django finds its commands, and gives the admin our own site."""

from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps


class EditRankConfig(AppConfig):
    name = "leaderboard.project"
    default = True

    def ready(self) -> None:
        # Tasks are sent through Celery's current app, so ours must exist before the first one is.
        from leaderboard.project import celery  # noqa: F401


class EditRankAdminConfig(admin_apps.AdminConfig):
    default = False
    default_site = "leaderboard.project.admin_site.EditRankAdminSite"
