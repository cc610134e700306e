"""The refusals that every kind of archive shares."""

import os
from typing import IO

from benchmarks.errors import RefusalError
from leaderboard.intake.limits import Limits, size_in_words


def check_size(name: str, size: int, limits: Limits) -> None:
    if size > limits.archive_bytes:
        raise RefusalError(f"{name} is larger than the limit of {size_in_words(limits.archive_bytes)}.")


def check_expansion(name: str, size: int, unpacked: int, limits: Limits) -> None:
    if unpacked > max(size * limits.expansion, limits.expansion_free_bytes):
        raise RefusalError(
            f"{name} unpacks to at least {size_in_words(unpacked)}, more than the limit of {limits.expansion} times "
            "its size. Save the pictures as PNG or JPEG."
        )


def check_member(name: str, path: str, *, is_link: bool, limits: Limits) -> None:
    if len(path) > limits.path_length:
        raise RefusalError(f"{name}: {path[:80]}... is longer than the limit of {limits.path_length:,} characters.")
    if ".." in path.split("/"):
        raise RefusalError(f"{name}: {path} points outside the archive. Pack the folder from its parent.")
    if is_link:
        raise RefusalError(f"{name}: {path} is a link, or no regular file. Pack the file that it points to.")


def too_many(name: str, limits: Limits) -> RefusalError:
    return RefusalError(f"{name} holds more than the limit of {limits.members:,} files and folders.")


class BoundedReads:
    """Stops `zipfile` and `tarfile` from reading a huge table of contents or header into memory."""

    def __init__(self, file: IO[bytes], most: int, refusal: RefusalError, damaged: type[Exception]) -> None:
        self._file, self._most, self._refusal, self._damaged = file, most, refusal, damaged
        self.tell, self.seekable = file.tell, file.seekable

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_SET and not 0 <= offset < 2**48:
            raise self._damaged("An offset points outside the file.")
        return self._file.seek(offset, whence)

    def read(self, size: int = -1) -> bytes:
        if size > self._most:
            raise self._refusal
        return self._file.read(size)
