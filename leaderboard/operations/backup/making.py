"""Making a backup while the site keeps running."""

import gzip
import re
import secrets
from pathlib import Path

from django.utils import timezone
from filelock import FileLock, Timeout

from benchmarks import storage
from benchmarks.models import Benchmark
from benchmarks.services.assets import check_storage, file_names, stored_assets
from editrank.errors import RefusalError
from editrank.hub import Progress
from judging.services.judges import backend_options
from leaderboard.operations.backup import rows
from leaderboard.operations.backup.folder import (
    FILES,
    JUDGES,
    MANIFEST,
    ROWS,
    Manifest,
    copy_in,
    read_manifest,
    size_and_hash,
    write_manifest,
)
from leaderboard.operations.clean_up import waiting_archives

_LOCK = "backup.lock"
#: How many snapshots of the database are tried before a backup gives up.
SNAPSHOTS = 10


def back_up(folder: Path, progress: Progress) -> Manifest:
    """Back the site up into a folder. If the folder holds an earlier backup, only new files are copied."""
    # Without this check, a cron job that lacks the site's variables would replace a good backup with an empty one.
    if not Benchmark.objects.exists():
        raise RefusalError("This site has no benchmark, and nothing to back up. Check EDITRANK_DATA and DATABASE_URL.")
    check_storage()

    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (folder / MANIFEST).exists():
            if any(folder.iterdir()):
                raise RefusalError(f"{folder} holds other files. Name a new folder, or that of an earlier backup.")
            write_manifest(folder, Manifest())  # marks the folder as ours
        with FileLock(folder / _LOCK, timeout=0):
            manifest = _copy_site(folder, progress)
            write_manifest(folder, manifest)
    except Timeout as error:
        raise RefusalError(f"Another backup is writing to {folder}.") from error
    except OSError as error:
        raise RefusalError(f"{folder} cannot be written: {error.strerror}.") from error
    return manifest


def _copy_site(folder: Path, progress: Progress) -> Manifest:
    """Take a snapshot of the database, and copy the files that it refers to.

    The site may delete a file, together with its row, between the snapshot and the copy. Then a new snapshot is taken.
    A file that is missing under two snapshots in a row is really lost, and the manifest says so.
    """
    copied = _reusable_files(folder)
    missing_before: set[str] = set()

    for _ in range(SNAPSHOTS):
        manifest, names = _snapshot(folder)

        missing = set()
        for done, name in enumerate(names, 1):
            path = f"{FILES}/{name}"
            try:
                if path not in copied:
                    with storage.open_file(name) as file:
                        copied[path] = copy_in(folder, path, file)
                manifest.contents[path] = copied[path]
            except storage.MissingFileError:
                missing.add(name)
            progress("Copying files", done, len(names))

        if missing <= missing_before:
            manifest.missing = sorted(missing)
            manifest.contents |= _copy_judges(folder)
            return manifest

        missing_before = missing
        (folder / manifest.rows).unlink()

    raise RefusalError("Files kept going while they were copied. Try again when the site is quieter.")


def _reusable_files(folder: Path) -> dict[str, tuple[int, str]]:
    """The earlier backup's files that need no new copy. A file that is named after its hash cannot have changed."""
    reusable = {}
    for name, (size, sha256) in read_manifest(folder).contents.items():
        is_named_by_hash = re.search("[0-9a-f]{64}", name)
        if is_named_by_hash and _has_size(folder / name, size):
            reusable[name] = (size, sha256)
    return reusable


def _snapshot(folder: Path) -> tuple[Manifest, list[str]]:
    """Write the database's rows, and return a manifest of them with the names of the files that they refer to."""
    name = f"{ROWS}/{secrets.token_hex(4)}.jsonl.gz"
    made_at = timezone.now().isoformat()

    (folder / ROWS).mkdir(exist_ok=True)
    with rows.snapshot(), gzip.open(folder / name, "wt", compresslevel=3, encoding="utf-8") as file:
        rows.dump(file)
        stored_names = _stored_file_names()

    manifest = Manifest(
        made_at=made_at,
        migrations=[list(migration) for migration in rows.schema()],
        rows=name,
        contents={name: size_and_hash(folder / name)},
    )
    return manifest, stored_names


def _stored_file_names() -> list[str]:
    """Every file that the database refers to. Archives come first, since they are the soonest to be deleted."""
    names = list(waiting_archives())

    samples = Benchmark.objects.values_list("sample_outputs", flat=True)
    names += [sample for sample in samples if sample]

    for asset in stored_assets().only("frames").iterator():
        names += file_names(asset.pk, asset.kind)
    return names


def _copy_judges(folder: Path) -> dict[str, tuple[int, str]]:
    """Copy the student judges and the pinned revisions from the data folder."""
    root = backend_options().folder
    paths = [*(root / "students").rglob("*"), *(root / "pins").rglob("*")]

    copied = {}
    for path in paths:
        if path.is_file():
            name = f"{JUDGES}/{path.relative_to(root).as_posix()}"
            with path.open("rb") as file:
                copied[name] = copy_in(folder, name, file)
    return copied


def _has_size(path: Path, size: int) -> bool:
    return path.is_file() and path.stat().st_size == size
