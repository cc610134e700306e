"""Makes this package a Django app, so that Django finds its commands, and gives the admin our own site."""

from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps


class EditRankConfig(AppConfig):
    name = "editrank"
    default = True

    def ready(self) -> None:
        # Tasks are sent through Celery's current app, so ours must exist before the first one is.
        from editrank import celery  # noqa: F401


class EditRankAdminConfig(admin_apps.AdminConfig):
    default = False
    default_site = "editrank.admin_site.EditRankAdminSite"
