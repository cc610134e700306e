"""Makes this package a Django app, so that Django finds its commands."""

from django.apps import AppConfig


class EditRankConfig(AppConfig):
    name = "editrank"

    def ready(self) -> None:
        # Tasks are sent through Celery's current app, so ours must exist before the first one is.
        from editrank import celery  # noqa: F401
