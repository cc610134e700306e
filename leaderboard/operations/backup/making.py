"""Backing up a site that goes on running."""

import gzip
import re
import secrets
from pathlib import Path

from django.utils import timezone
from filelock import FileLock, Timeout

from benchmarks import storage
from benchmarks.errors import RefusalError
from benchmarks.hub import Progress
from benchmarks.models import Benchmark
from benchmarks.services.assets import check_storage, file_names, stored_assets
from judging.services.judges import backend_options
from leaderboard.operations.backup import rows
from leaderboard.operations.backup.folder import (
    FILES,
    JUDGES,
    MANIFEST,
    ROWS,
    Manifest,
    copy_in,
    facts_of,
    read_manifest,
    write_manifest,
)
from leaderboard.operations.clean_up import waiting_archives

_LOCK = "backup.lock"
SNAPSHOTS = 10


def back_up(folder: Path, progress: Progress) -> Manifest:
    """Into a folder that holds an earlier backup, only new files are copied."""
    if not Benchmark.objects.exists():  # or a cron job without the site's variables would empty a good backup
        raise RefusalError("This site has no benchmark, and nothing to back up. Check EDITRANK_DATA and DATABASE_URL.")
    check_storage()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (folder / MANIFEST).exists():
            if any(folder.iterdir()):
                raise RefusalError(f"{folder} holds other files. Name a new folder, or that of an earlier backup.")
            write_manifest(folder, Manifest())  # marks the folder as ours
        with FileLock(folder / _LOCK, timeout=0):
            write_manifest(folder, manifest := _copy_site(folder, progress))
    except Timeout as error:
        raise RefusalError(f"Another backup is writing to {folder}.") from error
    except OSError as error:
        raise RefusalError(f"{folder} cannot be written: {error.strerror}.") from error
    return manifest


def _copy_site(folder: Path, progress: Progress) -> Manifest:
    """A file can go between the snapshot and its copy, with the row that named it. Then the snapshot is taken again."""
    earlier = read_manifest(folder).contents
    by_content = {name: facts for name, facts in earlier.items() if re.search("[0-9a-f]{64}", name)}
    have = {name: facts for name, facts in by_content.items() if _has_size(folder / name, facts[0])}
    missing: set[str] = set()
    for _ in range(SNAPSHOTS):
        manifest, names = _snapshot(folder)
        missed_before, missing = missing, set()
        for done, name in enumerate(names, 1):
            try:
                if (path := f"{FILES}/{name}") not in have:
                    with storage.open_file(name) as file:
                        have[path] = copy_in(folder, path, file)
                manifest.contents[path] = have[path]
            except storage.MissingFileError:
                missing.add(name)
            progress("Copying files", done, len(names))
        if missing <= missed_before:
            manifest.missing = sorted(missing)
            manifest.contents |= _copy_judges(folder)
            return manifest
        (folder / manifest.rows).unlink()
    raise RefusalError("Files kept going while they were copied. Try again when the site is quieter.")


def _snapshot(folder: Path) -> tuple[Manifest, list[str]]:
    """With the names of the files that its rows refer to, the short-lived ones first."""
    name, made_at = f"{ROWS}/{secrets.token_hex(4)}.jsonl.gz", timezone.now().isoformat()
    (folder / ROWS).mkdir(exist_ok=True)
    with rows.snapshot(), gzip.open(folder / name, "wt", compresslevel=3, encoding="utf-8") as file:
        rows.dump(file)
        names = [*waiting_archives(), *filter(None, Benchmark.objects.values_list("sample_outputs", flat=True))]
        names += (
            one for asset in stored_assets().only("frames").iterator() for one in file_names(asset.pk, asset.kind)
        )
    return Manifest(made_at, [list(one) for one in rows.schema()], name, {name: facts_of(folder / name)}), names


def _copy_judges(folder: Path) -> dict[str, tuple[int, str]]:
    root, found = backend_options().folder, {}
    for path in (path for part in ("students", "pins") for path in (root / part).rglob("*") if path.is_file()):
        with path.open("rb") as file:
            name = f"{JUDGES}/{path.relative_to(root).as_posix()}"
            found[name] = copy_in(folder, name, file)
    return found


def _has_size(path: Path, size: int) -> bool:
    return path.is_file() and path.stat().st_size == size
