from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self


class RefusalError(Exception):
    """Something cannot be done. The message is written for the person who asked, and is shown as it is."""


class RowErrors:
    """Collects the refusals of many rows, and raises them as one at the end of its block."""

    LISTED = 50

    def __init__(self) -> None:
        self._found: list[RefusalError] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, RefusalError):  # one that has ended the reading
            self._found.append(error)
        elif error is not None:
            return

        if len(self._found) == 1:
            raise self._found[0]
        if self._found:
            lines = [f"{len(self._found):,} rows cannot be used:", *map(str, self._found[: self.LISTED])]
            if more := len(self._found[self.LISTED :]):
                lines.append(f"And {more:,} more.")
            raise RefusalError("\n".join(lines))

    @contextmanager
    def noting(self) -> Iterator[None]:
        """A refusal ends this block only."""
        try:
            yield
        except RefusalError as error:
            self._found.append(error)
