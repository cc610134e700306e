"""Making a database ready for use."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from editrank.errors import RefusalError
from leaderboard.models import User

#: Any number that nothing else in the database locks.
_LOCK = 0x45646974


@contextmanager
def site_lock() -> Iterator[None]:
    """Hold a lock that every process of this site shares, on any machine."""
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
    """Whether the database needs migrating. A database that a newer release has migrated is refused."""
    executor = MigrationExecutor(connection)
    loader = executor.loader

    applied = [(app, name) for app, name in loader.applied_migrations if app in loader.migrated_apps]
    unknown = [migration for migration in applied if migration not in loader.graph.nodes]
    if unknown:
        raise RefusalError(f"The database is of a newer release ({'.'.join(unknown[-1])}). Upgrade EditRank here.")

    return bool(executor.migration_plan(loader.graph.leaf_nodes()))


def migrate() -> None:
    """Bring the database up to this release. It is safe for several processes to call this at once."""
    with site_lock():
        if pending_migrations():
            call_command("migrate", interactive=False, verbosity=0)


def ensure_admin() -> tuple[str, str | None]:
    """Make sure that the site has an admin, and return the admin's name and password.

    The password is None unless the account was made just now, since only its hash is stored.
    """
    if admin := User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first():
        return admin.username, None
    name = f"admin-{secrets.token_hex(2)}" if User.objects.filter(username__iexact="admin").exists() else "admin"
    password = secrets.token_urlsafe(12)
    User.objects.create_superuser(name, password=password)
    return name, password
