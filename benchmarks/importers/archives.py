"""Unpack the zips and tars in a downloaded data set, so that importers find its files in a plain folder."""

import shutil
import tarfile
import zipfile
import zlib
from pathlib import Path

from benchmarks.errors import RefusalError
from benchmarks.hashing import digest
from benchmarks.hub import Progress
from benchmarks.importers.contents import is_hidden

_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz")


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES)


def unpacked_copy(folder: Path, scratch: Path, progress: Progress) -> Path:
    """Make a folder in `scratch` that links to each of the data set's files, with `images.zip` unpacked into `images`.

    The data set's own folder may be somebody's original, and is not written to. A finished copy is used again.
    """
    files = sorted(path for path in folder.rglob("*") if path.is_file() and not is_hidden(path, folder))
    file_states = [[str(path.absolute()), path.stat().st_size, path.stat().st_mtime_ns] for path in files]
    copy = scratch / digest(file_states)[:16]
    if copy.exists():
        return copy

    draft = copy.with_suffix(".part")
    shutil.rmtree(draft, ignore_errors=True)

    archives = [path for path in files if is_archive(path)]
    for done, archive in enumerate(archives):
        progress(f"Unpacking {archive.name}", done, len(archives))
        bare_name = archive.name.partition(".")[0]
        _unpack(archive, draft / archive.relative_to(folder).with_name(bare_name))

    # The links come last, so that no archive can write through one.
    for path in files:
        link = draft / path.relative_to(folder)
        if not is_archive(path) and not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path.absolute())

    return draft.rename(copy)


def _unpack(archive: Path, target: Path) -> None:
    """Unpack an archive. `zipfile`, and `tarfile` with this filter, keep every member inside `target`."""
    target.mkdir(parents=True, exist_ok=True)
    try:
        if archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                _check_room(archive, sum(member.file_size for member in zipped.infolist()), target)
                zipped.extractall(target)
        else:
            with tarfile.open(archive) as tar:
                _check_room(archive, sum(member.size for member in tar), target)
                tar.extractall(target, filter="data")
    except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile, tarfile.TarError) as error:
        raise RefusalError(
            f"{archive.name} cannot be unpacked: {error}. Unpack it yourself, and name the folder."
        ) from error


def _check_room(archive: Path, size: int, target: Path) -> None:
    free = shutil.disk_usage(target).free
    if size > free:
        raise RefusalError(f"{archive.name} unpacks to {size / 1e9:,.1f} GB, and only {free / 1e9:,.1f} GB are free.")
