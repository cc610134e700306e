"""Wiring: settings, routes, the Celery app and the `editrank` command."""

from editrank.celery import app as celery_app

__all__ = ["celery_app"]
