"""Read pieces of several files as one file, such as the stored parts of an upload."""

import io
import os
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import IO, Any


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
