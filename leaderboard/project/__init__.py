"""The Django project: settings, top-level routes, the Celery app and the web server's entry."""
