"""Open a tar, gzipped or not, as a `Bundle`.

A tar has no table of contents, so its files are copied end to end into one scratch file, and read from there.
"""

import gzip
import io
import os
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO, cast

from editrank.cases.archive_names import read_names
from editrank.errors import RefusalError
from editrank.outputs import guards
from editrank.outputs.limits import Limits
from editrank.outputs.members import Bundle, Member, normalise_path
from editrank.outputs.spans import Span, SpanReader

#: How many of a file's first bytes `is_tar` needs.
HEAD_BYTES = 262
_GZIP_MAGIC = b"\x1f\x8b"
_READ_BYTES = 2**16
_MAX_GLOBAL_HEADERS = 50


def is_tar(head: bytes) -> bool:
    """Tell from a file's first bytes whether it is a tar. Any gzip file is taken for one."""
    if head.startswith(_GZIP_MAGIC):
        return True
    is_zip = head.startswith(b"PK\x03\x04")
    return head[257:262] == b"ustar" and not is_zip


def open_tar(file: IO[bytes], name: str, limits: Limits, scratch: IO[bytes]) -> Bundle:
    """Unpack a tar into `scratch`, which must stay open while the members are in use."""
    size = file.seek(0, os.SEEK_END)
    guards.check_size(name, size, limits)

    file.seek(0)
    gzipped = file.read(2) == _GZIP_MAGIC
    file.seek(0)
    plain = cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb")) if gzipped else file

    try:
        copied = list(_copy_files(plain, name, size, limits, scratch))
        while plain.read(_READ_BYTES):  # gzip's checksum comes at its very end
            guards.check_expansion(name, size, plain.tell(), limits)
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, IndexError, RecursionError) as error:
        raise RefusalError(
            f"{name} is a tar or gzip file that is cut short or damaged. Make or copy it again."
        ) from error
    scratch.flush()

    paths = read_names([raw_name for raw_name, _ in copied])
    members = []
    for path, (_, span) in zip(paths, copied, strict=True):
        members.append(Member(normalise_path(path), partial(_open, scratch, span)))
    return Bundle(name, members)


def _copy_files(
    plain: IO[bytes], name: str, size: int, limits: Limits, scratch: IO[bytes]
) -> Iterator[tuple[bytes, range]]:
    """Copy each file to `scratch`. Yield its undecoded name, and the range of bytes that it takes there."""
    huge_header = RefusalError(f"{name} has a header that is larger than any real file's.")
    bounded = cast(IO[bytes], guards.BoundedReads(plain, _READ_BYTES, huge_header, tarfile.ReadError))

    with tarfile.open(fileobj=bounded, mode="r:", encoding="utf-8") as archive:
        for count, info in enumerate(iter(archive.next, None), 1):
            # `tarfile` would otherwise keep every header in memory.
            archive.members.clear()  # type: ignore[attr-defined]
            if count > limits.members:
                raise guards.too_many(name, limits)
            if len(archive.pax_headers or ()) > _MAX_GLOBAL_HEADERS or info.size < 0:
                raise huge_header
            guards.check_expansion(name, size, info.offset_data + info.size, limits)
            if info.isdir():
                continue

            raw_name = info.name.encode("utf-8", "surrogateescape")
            is_special = not info.isreg() or info.issparse()
            [path] = read_names([raw_name])
            guards.check_member(name, normalise_path(path), is_link=is_special, limits=limits)

            start = scratch.tell()
            shutil.copyfileobj(cast(IO[bytes], archive.extractfile(info)), scratch, _READ_BYTES)
            yield raw_name, range(start, scratch.tell())

        # A tar closes with an empty block. `tarfile` does not complain when that is missing.
        if plain.tell() < archive.offset + tarfile.BLOCKSIZE:
            raise EOFError


def _open(scratch: IO[bytes], span: range) -> IO[bytes]:
    """Open one member's bytes. Closing the stream leaves the scratch file open."""

    def reopen() -> IO[bytes]:
        return open(scratch.fileno(), "rb", buffering=0, closefd=False)

    return io.BufferedReader(SpanReader([Span(len(span), reopen, span.start)]))
