"""The files of an upload, in one form for zips, tars and folders, and the limits on them.

Zips and tars share the checks that refuse a large or unsafe archive. Their `name` is the archive's, for the message.
"""

import io
import os
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import accumulate
from typing import IO, Any

from editrank.errors import RefusalError

#: The most models in an archive of baselines that an organiser uploads.
BASELINE_MODELS = 100


@dataclass(frozen=True)
class Member:
    """One file of an upload. `open` gives its content as a stream."""

    path: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True)
class Bundle:
    """An opened archive or folder."""

    #: The archive's or folder's own name.
    name: str
    members: list[Member]


def normalise_path(path: str) -> str:
    """Make a path safe to store and show: replace control and undecodable characters, and compose accents."""
    return unicodedata.normalize("NFC", re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", "\ufffd", path))


@dataclass(frozen=True)
class Limits:
    """The limits on an archive as a whole. Those on one picture are in `editrank.media`."""

    archive_bytes: int = 8_000_000_000
    members: int = 50_000
    #: An archive may unpack to this many times its own size, or to `expansion_free_bytes` if that is more.
    expansion: int = 20
    expansion_free_bytes: int = 1_000_000_000
    models: int = 20
    path_length: int = 1000
    #: The whole archive is refused once this many files have crashed the decoder or run into its time limit.
    decoder_kills: int = 3

    @property
    def directory_bytes(self) -> int:
        """The limit on a zip's table of contents, which is read whole before its members can be counted."""
        return max(self.members * 400, 2**21)


#: For a command that reads its user's own files and sends them nowhere. They only stop a wrong path.
LOCAL_LIMITS = Limits(archive_bytes=10**12, members=1_000_000, models=1000)


def size_in_words(size: int) -> str:
    return f"{size / 1e9:.3g} GB" if size >= 10**9 else f"{size / 1e6:.3g} MB"


def check_size(name: str, size: int, limits: Limits) -> None:
    if size > limits.archive_bytes:
        raise RefusalError(f"{name} is larger than the limit of {size_in_words(limits.archive_bytes)}.")


def check_expansion(name: str, size: int, unpacked: int, limits: Limits) -> None:
    """Refuse an archive of `size` bytes that unpacks to far more, as a zip bomb does."""
    if unpacked > max(size * limits.expansion, limits.expansion_free_bytes):
        raise RefusalError(
            f"{name} unpacks to at least {size_in_words(unpacked)}, more than the limit of {limits.expansion} times "
            "its size. Save the pictures as PNG or JPEG."
        )


def check_member(name: str, path: str, *, is_link: bool, limits: Limits) -> None:
    """Refuse a member that has an overlong path, points outside the archive, or is not a regular file."""
    if len(path) > limits.path_length:
        raise RefusalError(f"{name}: {path[:80]}... is longer than the limit of {limits.path_length:,} characters.")
    if ".." in path.split("/"):
        raise RefusalError(f"{name}: {path} points outside the archive. Pack the folder from its parent.")
    if is_link:
        raise RefusalError(f"{name}: {path} is a link, or no regular file. Pack the file that it points to.")


def too_many(name: str, limits: Limits) -> RefusalError:
    """Make the refusal for an archive or a folder with too many members."""
    return RefusalError(f"{name} holds more than the limit of {limits.members:,} files and folders.")


class BoundedReads:
    """Wraps a file, and stops `zipfile` and `tarfile` from reading a huge table of contents or header into memory.

    A read of more than `most` bytes raises `refusal`. A seek to an impossible offset raises `damaged`.
    """

    def __init__(self, file: IO[bytes], most: int, refusal: RefusalError, damaged: type[Exception]) -> None:
        self._file = file
        self._max_bytes = most
        self._refusal = refusal
        self._damaged = damaged
        self.tell = file.tell
        self.seekable = file.seekable

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_SET and not 0 <= offset < 2**48:
            raise self._damaged("An offset points outside the file.")
        return self._file.seek(offset, whence)

    def read(self, size: int = -1) -> bytes:
        if size > self._max_bytes:
            raise self._refusal
        return self._file.read(size)


@dataclass(frozen=True)
class Span:
    """A piece of `size` bytes in the file that `open` opens."""

    size: int
    open: Callable[[], IO[bytes]]
    #: Where the piece begins in that file.
    start: int = 0


class SpanReader(io.RawIOBase):
    """A seekable file whose content is the spans, one after another. It keeps one of their files open at a time."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._spans = spans
        #: Where each span starts in the whole, and last the size of the whole.
        self._starts = [0, *accumulate(span.size for span in spans)]
        self._position = 0
        #: The index of the span whose file is open.
        self._open_index = -1
        self._file: IO[bytes] = io.BytesIO()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._starts[-1]}
        position = origins[whence] + offset
        if position < 0:
            raise OSError("That is before the start of the file.")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        index = bisect_right(self._starts, self._position) - 1
        if index == len(self._spans):  # The position is at the end, or beyond it.
            return 0

        span = self._spans[index]
        if index != self._open_index:
            self._file.close()
            self._file = span.open()
            self._open_index = index

        offset_in_span = self._position - self._starts[index]
        self._file.seek(span.start + offset_in_span)
        data = self._file.read(min(len(buffer), span.size - offset_in_span))
        if not data:
            raise OSError("A stored piece of the file is shorter than it was.")

        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()
