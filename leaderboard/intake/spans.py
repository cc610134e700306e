"""Pieces of several files, read as one."""

import io
import os
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import IO, Any


@dataclass(frozen=True)
class Span:
    size: int
    open: Callable[[], IO[bytes]]
    #: Where it begins in that file.
    start: int = 0


class SpanReader(io.RawIOBase):
    """Keeps one file open at a time."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._spans, self._starts = spans, [0, *accumulate(span.size for span in spans)]
        self._at, self._index = 0, -1
        self._file: IO[bytes] = io.BytesIO()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if (at := offset + (0, self._at, self._starts[-1])[whence]) < 0:
            raise OSError("That is before the start of the file.")
        self._at = at
        return at

    def readinto(self, buffer: Any) -> int:
        if (index := bisect_right(self._starts, self._at) - 1) == len(self._spans):
            return 0
        if index != self._index:
            self._file.close()
            self._file, self._index = self._spans[index].open(), index
        self._file.seek(self._spans[index].start + self._at - self._starts[index])
        if not (data := self._file.read(min(len(buffer), self._starts[index + 1] - self._at))):
            raise OSError("A stored piece of the file is shorter than it was.")
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()
