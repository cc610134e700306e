"""Open a zip as a `Bundle`. Its members are read as streams, and nothing is ever extracted by name."""

import io
import os
import re
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, cast

from editrank.cases.archive_names import zip_names
from editrank.errors import RefusalError
from editrank.media.decode import UnreadableError
from editrank.outputs import bzip2_lzma, deflate64, guards
from editrank.outputs.limits import Limits
from editrank.outputs.members import Bundle, Member, normalise_path

#: The first bytes of other kinds of archive, so that a refusal can name them.
_OTHER_ARCHIVES = {
    b"7z\xbc\xaf": "7z",
    b"Rar!": "RAR",
    b"\x1f\x8b": "gzip",
    b"\xfd7zXZ": "xz",
    b"BZh": "bzip2",
    b"\x28\xb5\x2f\xfd": "Zstandard",
}
_ENCRYPTED_FLAG = 0x1
_REPACK = "Make a standard zip instead, for example with: python -m zipfile -c outputs.zip outputs"
_SPLIT = "is one part of a split zip. Make one whole zip, and send that."
#: A zip closes with this record, which a comment of up to 65,535 bytes may follow.
_END_RECORD = b"PK\x05\x06"
_END_RECORD_BYTES = 22


def open_zip(file: IO[bytes], name: str, limits: Limits) -> Bundle:
    """Read a zip's table of contents, and nothing else. `file` must stay open while the members are in use."""
    size = file.seek(0, os.SEEK_END)
    guards.check_size(name, size, limits)
    if _is_last_part(file, size) or re.search(r"\.(z\d\d+|zip\.\d{3})$", name, re.IGNORECASE):
        raise RefusalError(f"{name} {_SPLIT}")

    archive = _read_contents(file, name, limits)
    infos = archive.infolist()

    members = []
    for info, filename in zip(infos, zip_names(infos), strict=True):
        path = normalise_path(filename)
        if not path or path.endswith("/"):
            continue

        unix_mode = info.external_attr >> 16
        guards.check_member(name, path, is_link=stat.S_ISLNK(unix_mode), limits=limits)
        _check_packing(name, path, info)
        members.append(Member(path, partial(_open_member, archive, info)))

    guards.check_expansion(name, size, sum(info.file_size for info in infos), limits)
    return Bundle(name, members)


def _read_contents(file: IO[bytes], name: str, limits: Limits) -> zipfile.ZipFile:
    """Open the zip, unless its table of contents is damaged or too long."""
    bounded = guards.BoundedReads(file, limits.directory_bytes, guards.too_many(name, limits), zipfile.BadZipFile)
    try:
        archive = zipfile.ZipFile(cast(IO[bytes], bounded))
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError) as error:
        file.seek(0)
        raise RefusalError(f"{name} {explain_not_a_zip(file.read(8))}") from error

    if len(archive.infolist()) > limits.members:
        raise guards.too_many(name, limits)
    return archive


def _is_last_part(file: IO[bytes], size: int) -> bool:
    """Tell whether the file is the last part of a split zip.

    The closing record gives its own part's number, which is 0 in a whole zip. Zip64 may fill it with ones.
    """
    file.seek(max(0, size - 2**16 - _END_RECORD_BYTES))
    tail = file.read()
    start = tail.rfind(_END_RECORD)
    record = tail[start : start + _END_RECORD_BYTES]

    part_number = record[4:6]
    comment_length = int.from_bytes(record[-2:], "little")
    closes_the_file = start >= 0 and start + _END_RECORD_BYTES + comment_length == len(tail)
    return closes_the_file and part_number not in (b"\0\0", b"\xff\xff")


def explain_not_a_zip(head: bytes) -> str:
    """Say from its first bytes why a file does not open as a zip. The words follow the file's name in a sentence."""
    if not head:
        return "is an empty file (0 bytes). Make the zip again."
    if head.startswith(b"PK\x07\x08"):
        return _SPLIT
    if head.startswith(b"PK\x03\x04"):
        return "is a zip that is cut short or damaged. Make or copy it again."
    for magic, kind in _OTHER_ARCHIVES.items():
        if head.startswith(magic):
            return f"is a {kind} archive, not a zip. {_REPACK}"
    return "is not a zip archive. Pack the outputs folder as a zip; renaming a file does not make it one."


def _check_packing(name: str, path: str, info: zipfile.ZipInfo) -> None:
    """Refuse a member that is encrypted, or compressed by a method that we cannot unpack."""
    if info.flag_bits & _ENCRYPTED_FLAG:
        raise RefusalError(f"{name} is protected by a password. Make the zip again without one.")
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, deflate64.METHOD, *bzip2_lzma.METHODS):
        method = zipfile.compressor_names.get(info.compress_type, "an unknown method")  # type: ignore[attr-defined]
        raise RefusalError(f"{name}: {path} is packed with {method}. {_REPACK}")


@contextmanager
def _open_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    try:
        with _unpacking(archive, info) as stream:
            yield stream
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError) as error:
        raise UnreadableError("is damaged inside the zip") from error


def _unpacking(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    if info.compress_type == deflate64.METHOD:
        return io.BufferedReader(deflate64.Deflate64Reader(archive, info))
    if info.compress_type in bzip2_lzma.METHODS:
        return io.BufferedReader(bzip2_lzma.BoundedReader(archive, info))
    return archive.open(info)
