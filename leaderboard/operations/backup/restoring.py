"""Filling an empty site from a backup."""

import gzip
import shutil
from pathlib import Path

from django.db import connection

from benchmarks import storage
from benchmarks.models import Benchmark
from editrank.errors import RefusalError
from editrank.hub import Progress
from judging.services.judges import backend_options
from leaderboard.models import User
from leaderboard.operations.backup import rows
from leaderboard.operations.backup.folder import FILES, JUDGES, Manifest, read_manifest, size_and_hash
from leaderboard.operations.installation import migrate, site_lock


def restore(folder: Path, progress: Progress) -> Manifest:
    """Restore a backup into an empty site, and migrate it to this release.

    The files are copied first, and the rows are loaded last in one transaction. So a restore that was cut off
    leaves the site empty, and can be run again.
    """
    manifest = read_manifest(folder)
    if manifest.rows not in manifest.contents:
        raise RefusalError(f"The backup in {folder} was never finished.")

    migrations = [(app, name) for app, name in manifest.migrations]
    rows.check_known(migrations)

    with site_lock():
        _check_empty()
        for done, (name, facts) in enumerate(manifest.contents.items(), 1):
            if not (folder / name).is_file() or size_and_hash(folder / name) != facts:
                raise RefusalError(f"{folder / name} is missing or damaged. No record has been restored.")
            _put_back(folder, name)
            progress("Copying files", done, len(manifest.contents))
        with gzip.open(folder / manifest.rows, "rt", encoding="utf-8") as file:
            rows.load(file, migrations)
    migrate()
    return manifest


def _check_empty() -> None:
    tables = connection.introspection.table_names()
    if any(model._meta.db_table in tables and model._base_manager.exists() for model in (Benchmark, User)):
        raise RefusalError("This site has benchmarks or accounts. Restore into a new data folder or an empty database.")


def _put_back(folder: Path, name: str) -> None:
    """Copy one file of the backup to where the site keeps it."""
    part, _, inner = name.partition("/")
    if part == FILES:
        with (folder / name).open("rb") as file:
            storage.save(inner, file)
    elif part == JUDGES:
        path = backend_options().folder / inner
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / name, path)
