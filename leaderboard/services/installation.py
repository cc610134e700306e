"""Making a data folder ready for use."""

import secrets

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from leaderboard.models import User
from leaderboard.services.standings import complete_standings


def migrate() -> None:
    with FileLock(settings.EDITRANK_DATA / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0)
        complete_standings()


def ensure_admin() -> tuple[str, str | None]:
    """An admin's name, and the random password if the account was made just now. Only its hash is kept."""
    if admin := User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first():
        return admin.username, None
    name = f"admin-{secrets.token_hex(2)}" if User.objects.filter(username__iexact="admin").exists() else "admin"
    password = secrets.token_urlsafe(12)
    User.objects.create_superuser(name, password=password)
    return name, password
