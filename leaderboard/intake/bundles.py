"""A zip or a folder as a list of members that open as streams. Nothing is ever extracted by name."""

import io
import os
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, cast

from benchmarks.errors import RefusalError
from benchmarks.media.decode import UnreadableError
from leaderboard.intake.limits import Limits, size_in_words
from leaderboard.intake.lists import MAX_LIST_BYTES, read_records
from leaderboard.intake.members import Bundle, Member, tidy

_OTHER_ARCHIVES = {b"7z\xbc\xaf": "7z", b"Rar!": "RAR", b"\x1f\x8b": "gzip", b"\xfd7zXZ": "xz"}
_UTF8_FLAG = 0x800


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
        is_list = path.suffix.lower() in (".json", ".jsonl")
        yield _listed_files(path, file.read(MAX_LIST_BYTES)) if is_list else open_zip(file, path.name, limits)


def open_zip(file: IO[bytes], name: str, limits: Limits) -> Bundle:
    """Reads only the table of contents. `file` must stay open while the members are in use."""
    size = file.seek(0, os.SEEK_END)
    if size > limits.archive_bytes:
        raise RefusalError(f"{name} is larger than the limit of {size_in_words(limits.archive_bytes)}.")
    too_many = RefusalError(f"{name} holds more than the limit of {limits.members:,} files and folders.")
    try:
        archive = zipfile.ZipFile(cast(IO[bytes], _BoundedReads(file, limits.directory_bytes, too_many)))
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError) as error:
        raise RefusalError(f"{name} {_why_no_zip(file)}") from error
    if len(archive.infolist()) > limits.members:
        raise too_many
    members, unpacked = [], 0
    for info in archive.infolist():
        path = _member_path(info)
        if path and not path.endswith("/"):
            _check_member(name, path, info)
            members.append(Member(path, partial(_open_member, archive, info)))
            unpacked += info.file_size
    if unpacked > max(size * limits.expansion, limits.expansion_free_bytes):
        raise RefusalError(
            f"{name} unpacks to {size_in_words(unpacked)}, more than the limit of {limits.expansion} times "
            "its size. Save the pictures as PNG or JPEG."
        )
    return Bundle(name, members)


class _BoundedReads:
    """Stops `zipfile` from reading a huge table of contents into memory."""

    def __init__(self, file: IO[bytes], most: int, refusal: RefusalError) -> None:
        self._file, self._most, self._refusal = file, most, refusal
        self.tell, self.seekable = file.tell, file.seekable

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_SET and not 0 <= offset < 2**48:
            raise zipfile.BadZipFile("An offset points outside the file.")
        return self._file.seek(offset, whence)

    def read(self, size: int = -1) -> bytes:
        if size > self._most:
            raise self._refusal
        return self._file.read(size)


def _why_no_zip(file: IO[bytes]) -> str:
    file.seek(0)
    head = file.read(8)
    if not head:
        return "is an empty file (0 bytes). Make the zip again."
    if head.startswith(b"PK\x03\x04"):
        return "is a zip that is cut short or damaged. Make or copy it again."
    for magic, kind in _OTHER_ARCHIVES.items():
        if head.startswith(magic):
            return f"is a {kind} archive, not a zip. Pack the outputs folder as a zip instead."
    return "is not a zip archive. Pack the outputs folder as a zip; renaming a file does not make it one."


def _member_path(info: zipfile.ZipInfo) -> str:
    name = info.filename
    if not info.flag_bits & _UTF8_FLAG:  # macOS and Linux tools write UTF-8 without saying so
        try:
            name = name.encode("cp437").decode("utf-8")
        except UnicodeError:
            name = info.filename
    return tidy(name.replace("\\", "/"))


def _check_member(name: str, path: str, info: zipfile.ZipInfo) -> None:
    if ".." in path.split("/"):
        raise RefusalError(f"{name}: {path} points outside the archive. Zip the folder from its parent.")
    if stat.S_ISLNK(info.external_attr >> 16):
        raise RefusalError(f"{name}: {path} is a link. Pack the file that it points to.")
    if info.flag_bits & 1:
        raise RefusalError(f"{name} is protected by a password. Make the zip again without one.")
    # bzip2 and LZMA members cannot be unpacked within a bound on memory.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        method = zipfile.compressor_names.get(info.compress_type, "an unknown method")  # type: ignore[attr-defined]
        raise RefusalError(
            f"{name}: {path} is packed with {method}. "
            "Make a standard zip, for example with: python -m zipfile -c outputs.zip outputs"
        )


@contextmanager
def _open_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    try:
        with archive.open(info) as stream:
            yield stream
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError) as error:
        raise UnreadableError("is damaged inside the zip") from error


def _folder(root: Path, limits: Limits) -> Bundle:
    members: list[Member] = []
    seen = 0
    for folder, folders, files in os.walk(root, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if (seen := seen + len(folders) + len(files)) > limits.members:
            raise RefusalError(f"{root} holds more than the limit of {limits.members:,} files and folders.")
        for path in (Path(folder, name) for name in sorted(files)):
            members.append(Member(tidy(path.relative_to(root).as_posix()), partial(_open_file, path)))
    # One model's `images` folder goes by the name of the folder around it.
    return Bundle(tidy(root.parent.name if root.name == "images" else root.name), members)


def _listed_files(path: Path, data: bytes) -> Bundle:
    """A list that was named on the command line. Only there do its paths lead to files of this machine."""
    members = [Member(path.name, partial(_open_file, path))]
    if not (listed := dict.fromkeys(record.edit_path for record in read_records(path.name, data))):
        raise RefusalError(f"{path.name} has no record with an 'id' and an 'edit_path'.")
    for name in listed:
        places = (base / os.path.expanduser(name) for base in (path.parent, Path.cwd()))  # noqa: PTH111
        if file := next(filter(os.path.isfile, places), None):
            members.append(Member(name, partial(_open_file, file)))
    return Bundle(tidy(path.stem), members)


def _open_file(path: Path) -> io.BufferedReader:
    if not path.is_file():
        raise UnreadableError("is a broken link, or not a regular file")
    try:
        return path.open("rb")
    except OSError as error:
        raise UnreadableError(f"cannot be opened ({error.strerror})") from error
