"""A tar, gzipped or not. It has no table of contents, so its files are copied end to end into one scratch file."""

import gzip
import io
import os
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO, cast

from benchmarks.errors import RefusalError
from leaderboard.intake import guards
from leaderboard.intake.limits import Limits
from leaderboard.intake.members import Bundle, Member, normalise_path
from leaderboard.intake.names import encoding_of
from leaderboard.intake.spans import Span, SpanReader

HEAD_BYTES = 262
_PIECE = 2**16
_MOST_GLOBAL_HEADERS = 50


def is_tar(head: bytes) -> bool:
    return head.startswith(b"\x1f\x8b") or (head[257:262] == b"ustar" and not head.startswith(b"PK\x03\x04"))


def open_tar(file: IO[bytes], name: str, limits: Limits, scratch: IO[bytes]) -> Bundle:
    """`scratch` must stay open while the members are in use."""
    guards.check_size(name, size := file.seek(0, os.SEEK_END), limits)
    file.seek(0)
    gzipped = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    plain = cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb")) if gzipped else file
    try:
        found = list(_copy_files(plain, name, size, limits, scratch))
        while plain.read(_PIECE):  # gzip's checksum comes at its very end
            guards.check_expansion(name, size, plain.tell(), limits)
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, IndexError, RecursionError) as error:
        raise RefusalError(
            f"{name} is a tar or gzip file that is cut short or damaged. Make or copy it again."
        ) from error
    scratch.flush()
    encoding = encoding_of([raw for raw, _ in found])
    members = [Member(_path(raw, encoding), partial(_open, scratch, span)) for raw, span in found]
    return Bundle(name, members, "" if encoding == "utf-8" else encoding)


def _copy_files(
    plain: IO[bytes], name: str, size: int, limits: Limits, scratch: IO[bytes]
) -> Iterator[tuple[bytes, range]]:
    huge = RefusalError(f"{name} has a header that is larger than any real file's.")
    bounded = cast(IO[bytes], guards.BoundedReads(plain, _PIECE, huge, tarfile.ReadError))
    with tarfile.open(fileobj=bounded, mode="r:", encoding="utf-8") as archive:
        for count, info in enumerate(iter(archive.next, None), 1):
            archive.members.clear()  # type: ignore[attr-defined]
            if count > limits.members:
                raise guards.too_many(name, limits)
            if len(archive.pax_headers or ()) > _MOST_GLOBAL_HEADERS or info.size < 0:
                raise huge
            guards.check_expansion(name, size, info.offset_data + info.size, limits)
            if not info.isdir():
                raw, start = info.name.encode("utf-8", "surrogateescape"), scratch.tell()
                guards.check_member(
                    name, _path(raw, "utf-8"), is_link=not info.isreg() or info.issparse(), limits=limits
                )
                shutil.copyfileobj(cast(IO[bytes], archive.extractfile(info)), scratch, _PIECE)
                yield raw, range(start, scratch.tell())
        if plain.tell() < archive.offset + tarfile.BLOCKSIZE:  # `tarfile` takes a missing end for the end
            raise EOFError


def _path(raw: bytes, encoding: str) -> str:
    return normalise_path(raw.decode(encoding, "replace").replace("\\", "/"))


def _open(scratch: IO[bytes], span: range) -> IO[bytes]:
    def reopen() -> IO[bytes]:
        return open(scratch.fileno(), "rb", buffering=0, closefd=False)

    return io.BufferedReader(SpanReader([Span(len(span), reopen, span.start)]))
