"""Every table as lines of JSON. Loading uses the models of the release that wrote them, so old backups stay good."""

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

from benchmarks.errors import RefusalError

#: Sessions would be keys to accounts, and the others speak of running processes.
LEFT_OUT = ("sessions.session", "judging.presence", "judging.worker")
BATCH = 500


@contextmanager
def snapshot() -> Iterator[None]:
    """Queries inside see the database as it was at the first of them, and hold up nobody."""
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
    """For each table a line with its name, columns and count, and then a line for each row."""
    for model in apps.get_models(include_auto_created=True):
        if model._meta.label_lower not in LEFT_OUT and not model._meta.proxy:
            rows, columns = model._base_manager.order_by("pk"), [one.attname for one in model._meta.concrete_fields]
            file.write(json.dumps({"model": model._meta.label_lower, "columns": columns, "rows": rows.count()}) + "\n")
            for row in rows.values_list(*columns).iterator(BATCH):
                file.write(json.dumps(row, default=_as_text) + "\n")


def _as_text(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def check_known(migrations: Sequence[tuple[str, str]]) -> None:
    if unknown := set(migrations) - MigrationExecutor(connection).loader.graph.nodes.keys():
        raise RefusalError(f"The backup is of a newer release ({'.'.join(min(unknown))}). Upgrade EditRank first.")


def load(file: IO[str], migrations: list[tuple[str, str]]) -> None:
    """Replaces all rows in one transaction. The database is left in the backup's schema."""
    executor = MigrationExecutor(connection)
    executor.migrate(migrations)
    past = executor.loader.project_state(migrations).apps
    models = list(past.get_models(include_auto_created=True))
    with transaction.atomic(), connection.cursor() as cursor:
        for statement in connection.ops.sql_flush(no_style(), [model._meta.db_table for model in models]):
            cursor.execute(statement)
        for head in map(json.loads, file):
            _load_table(past.get_model(head["model"]), head["columns"], map(json.loads, islice(file, head["rows"])))
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _load_table(model: Any, columns: Sequence[str], rows: Iterator[list[Any]]) -> None:
    fields = [model._meta.get_field(name) for name in columns]
    for field in fields:
        field.auto_now = field.auto_now_add = False  # these classes are copies, made for this load
    while batch := list(islice(rows, BATCH)):
        values = ({one.attname: one.to_python(value) for one, value in zip(fields, row, strict=True)} for row in batch)
        model._base_manager.bulk_create(model(**one) for one in values)
