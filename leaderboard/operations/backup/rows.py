"""Writing every database table as lines of JSON, and loading them again.

Rows are loaded into the schema of the release that wrote them, and migrated afterwards. So old backups stay
usable.
"""

import base64
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from django.apps import apps
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from editrank.errors import RefusalError

#: Tables that are not backed up. Sessions would be keys to accounts, and the others describe running processes.
LEFT_OUT = ("sessions.session", "judging.presence", "judging.worker")
BATCH = 500


@contextmanager
def snapshot() -> Iterator[None]:
    """Let the queries inside see the database as it was at the first of them, without blocking any writer."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("BEGIN DEFERRED")  # Django's own transactions take the write lock
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")
            return
        with transaction.atomic():
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield


def schema() -> list[tuple[str, str]]:
    """The last migration of each app."""
    return list(MigrationExecutor(connection).loader.graph.leaf_nodes())


def dump(file: IO[str]) -> None:
    """Write each table: a header line with its name, columns and number of rows, and then one line for each row."""
    for model in apps.get_models(include_auto_created=True):
        label = model._meta.label_lower
        if label in LEFT_OUT or model._meta.proxy:
            continue

        rows = model._base_manager.order_by("pk")
        columns = [field.attname for field in model._meta.concrete_fields]
        header = {"model": label, "columns": columns, "rows": rows.count()}

        file.write(json.dumps(header) + "\n")
        for row in rows.values_list(*columns).iterator(BATCH):
            file.write(json.dumps(row, default=_as_text) + "\n")


def _as_text(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def check_known(migrations: Sequence[tuple[str, str]]) -> None:
    """Refuse a backup that was made after a migration that this release does not have."""
    known = MigrationExecutor(connection).loader.graph.nodes.keys()
    unknown = set(migrations) - known
    if unknown:
        raise RefusalError(f"The backup is of a newer release ({'.'.join(min(unknown))}). Upgrade EditRank first.")


def load(file: IO[str], migrations: list[tuple[str, str]]) -> None:
    """Replace all rows with the backup's, in one transaction. The database is left in the backup's schema."""
    executor = MigrationExecutor(connection)
    executor.migrate(migrations)

    backup_apps = executor.loader.project_state(migrations).apps
    models = list(backup_apps.get_models(include_auto_created=True))
    tables = [model._meta.db_table for model in models]

    with transaction.atomic(), connection.cursor() as cursor:
        for statement in connection.ops.sql_flush(no_style(), tables):
            cursor.execute(statement)

        for line in file:
            header = json.loads(line)
            row_lines = islice(file, header["rows"])
            model = backup_apps.get_model(header["model"])
            _load_table(model, header["columns"], map(json.loads, row_lines))

        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _load_table(model: Any, columns: Sequence[str], rows: Iterator[list[Any]]) -> None:
    fields = [model._meta.get_field(name) for name in columns]

    # Keep the backup's times. These model classes are copies that were made for this load, so they may be changed.
    for field in fields:
        field.auto_now = False
        field.auto_now_add = False

    while batch := list(islice(rows, BATCH)):
        instances = []
        for row in batch:
            values = {field.attname: field.to_python(value) for field, value in zip(fields, row, strict=True)}
            instances.append(model(**values))
        model._base_manager.bulk_create(instances)
