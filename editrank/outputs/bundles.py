"""Open an archive, a folder or a JSON list of outputs as a `Bundle`, whose files open as streams."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from editrank.cases.archive_names import read_names
from editrank.cases.layout import MEDIA_FOLDER
from editrank.errors import RefusalError
from editrank.media.decode import UnreadableError
from editrank.outputs import guards, tars
from editrank.outputs.limits import Limits
from editrank.outputs.lists import MAX_LIST_BYTES, read_records
from editrank.outputs.members import Bundle, Member, normalise_path
from editrank.outputs.zips import open_zip


@contextmanager
def open_path(path: Path, limits: Limits) -> Iterator[Bundle]:
    """Open a path that was named on the command line. The members can be read inside the `with` block only."""
    if path.is_dir():
        yield _folder(path.resolve(), limits)
        return

    try:
        file = path.open("rb")
    except OSError as error:
        raise RefusalError(f"{path} cannot be read: {error.strerror}.") from error

    with file:
        if path.suffix.lower() in (".json", ".jsonl"):
            yield _listed_files(path, file.read(MAX_LIST_BYTES + 1))
        else:
            with open_archive(file, normalise_path(path.name), limits) as bundle:
                yield bundle


@contextmanager
def open_archive(file: IO[bytes], name: str, limits: Limits, scratch: Path | None = None) -> Iterator[Bundle]:
    """Open a zip or a tar, going by its content and not by its name. A tar is unpacked in `scratch`."""
    file.seek(0)
    if tars.is_tar(file.read(tars.HEAD_BYTES)):
        with tempfile.TemporaryFile(dir=scratch) as unpacked:
            yield tars.open_tar(file, name, limits, unpacked)
    else:
        yield open_zip(file, name, limits)


def _folder(root: Path, limits: Limits) -> Bundle:
    paths: list[Path] = []
    entry_count = 0
    for folder, subfolders, files in os.walk(root, followlinks=True):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        entry_count += len(subfolders) + len(files)
        if entry_count > limits.members:
            raise guards.too_many(str(root), limits)

        paths += [Path(folder, name) for name in sorted(files)]

    # Unpacking a zip from Windows can leave its names in their code page.
    names = read_names([os.fsencode(path.relative_to(root)) for path in paths])
    members = [Member(normalise_path(name), partial(_open_file, path)) for name, path in zip(names, paths, strict=True)]

    # One model's `images` folder goes by the name of the folder around it.
    bundle_name = root.parent.name if root.name == MEDIA_FOLDER else root.name
    return Bundle(normalise_path(bundle_name), members)


def _listed_files(path: Path, data: bytes) -> Bundle:
    """Bundle a JSON list with the files that it names, which may lie beside it or in the current folder.

    This is for a list on the command line. The paths in an uploaded list must never lead to this machine's files.
    """
    edit_paths = dict.fromkeys(record.edit_path for record in read_records(path.name, data, skipped=[]))
    if not edit_paths:
        raise RefusalError(f"{path.name} has no record with an 'id' and an 'edit_path'.")

    members = [Member(path.name, partial(_open_file, path))]
    for edit_path in edit_paths:
        for base in (path.parent, Path.cwd()):
            # Unlike those of `Path`, these functions do not raise for an unknown user or an overlong name.
            file = base / os.path.expanduser(edit_path)  # noqa: PTH111
            if os.path.isfile(file):  # noqa: PTH113
                members.append(Member(edit_path, partial(_open_file, file)))
                break
    return Bundle(normalise_path(path.stem), members)


def _open_file(path: Path) -> io.BufferedReader:
    if not path.is_file():
        raise UnreadableError("is a broken link, or not a regular file")
    try:
        return path.open("rb")
    except OSError as error:
        raise UnreadableError(f"cannot be opened ({error.strerror})") from error
