"""Making a database ready for use."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from benchmarks.errors import RefusalError
from leaderboard.models import User
from leaderboard.standings.storing import add_missing_estimates

#: Any number that nothing else in the database locks.
_LOCK = 0x45646974


@contextmanager
def site_lock() -> Iterator[None]:
    """No other process of this site, on any machine, is in such a block at the same time."""
    if connection.vendor == "sqlite":
        with FileLock(settings.EDITRANK_DATA / "migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_LOCK])
    try:
        yield
    finally:
        connection.close()  # which ends the lock


def pending_migrations() -> bool:
    """Refuses a database that a newer release has migrated."""
    executor = MigrationExecutor(connection)
    loader = executor.loader
    ours = [one for one in loader.applied_migrations if one[0] in loader.migrated_apps]
    if unknown := [one for one in ours if one not in loader.graph.nodes]:
        raise RefusalError(f"The database is of a newer release ({'.'.join(unknown[-1])}). Upgrade EditRank here.")
    return bool(executor.migration_plan(loader.graph.leaf_nodes()))


def migrate() -> None:
    with site_lock():
        if pending_migrations():
            call_command("migrate", interactive=False, verbosity=0)
        add_missing_estimates()


def ensure_admin() -> tuple[str, str | None]:
    """An admin's name, and the random password if the account was made just now. Only its hash is kept."""
    if admin := User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first():
        return admin.username, None
    name = f"admin-{secrets.token_hex(2)}" if User.objects.filter(username__iexact="admin").exists() else "admin"
    password = secrets.token_urlsafe(12)
    User.objects.create_superuser(name, password=password)
    return name, password
