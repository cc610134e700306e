"""An archive, a folder or a JSON list as members that open as streams."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from benchmarks.errors import RefusalError
from benchmarks.media.decode import UnreadableError
from leaderboard.intake import guards, tars
from leaderboard.intake.limits import Limits
from leaderboard.intake.lists import MAX_LIST_BYTES, read_records
from leaderboard.intake.members import Bundle, Member, normalise_path
from leaderboard.intake.zips import open_zip


@contextmanager
def open_path(path: Path, limits: Limits) -> Iterator[Bundle]:
    if path.is_dir():
        yield _folder(path.resolve(), limits)
        return
    try:
        file = path.open("rb")
    except OSError as error:
        raise RefusalError(f"{path} cannot be read: {error.strerror}.") from error
    with file:
        if path.suffix.lower() in (".json", ".jsonl"):
            yield _listed_files(path, file.read(MAX_LIST_BYTES))
        else:
            with open_archive(file, normalise_path(path.name), limits) as bundle:
                yield bundle


@contextmanager
def open_archive(file: IO[bytes], name: str, limits: Limits, scratch: Path | None = None) -> Iterator[Bundle]:
    """Goes by the content, and not by the name. A tar is unpacked in `scratch`."""
    file.seek(0)
    if tars.is_tar(file.read(tars.HEAD_BYTES)):
        with tempfile.TemporaryFile(dir=scratch) as unpacked:
            yield tars.open_tar(file, name, limits, unpacked)
    else:
        yield open_zip(file, name, limits)


def _folder(root: Path, limits: Limits) -> Bundle:
    members: list[Member] = []
    seen = 0
    for folder, folders, files in os.walk(root, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if (seen := seen + len(folders) + len(files)) > limits.members:
            raise guards.too_many(str(root), limits)
        for path in (Path(folder, name) for name in sorted(files)):
            members.append(Member(normalise_path(path.relative_to(root).as_posix()), partial(_open_file, path)))
    # One model's `images` folder goes by the name of the folder around it.
    return Bundle(normalise_path(root.parent.name if root.name == "images" else root.name), members)


def _listed_files(path: Path, data: bytes) -> Bundle:
    """A list that was named on the command line. Only there do its paths lead to files of this machine."""
    members = [Member(path.name, partial(_open_file, path))]
    if not (listed := dict.fromkeys(record.edit_path for record in read_records(path.name, data))):
        raise RefusalError(f"{path.name} has no record with an 'id' and an 'edit_path'.")
    for name in listed:
        places = (base / os.path.expanduser(name) for base in (path.parent, Path.cwd()))  # noqa: PTH111
        if file := next(filter(os.path.isfile, places), None):
            members.append(Member(name, partial(_open_file, file)))
    return Bundle(normalise_path(path.stem), members)


def _open_file(path: Path) -> io.BufferedReader:
    if not path.is_file():
        raise UnreadableError("is a broken link, or not a regular file")
    try:
        return path.open("rb")
    except OSError as error:
        raise UnreadableError(f"cannot be opened ({error.strerror})") from error
