"""Refuse archives that are too large or unsafe. Zips and tars share these checks.

`name` is always the archive's name, for the message.
"""

import os
from typing import IO

from editrank.errors import RefusalError
from editrank.outputs.limits import Limits, size_in_words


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
