"""The errors that tell a user why something cannot be done, and a way to report many of them at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Self


class RefusalError(Exception):
    """Something cannot be done. The message is written for the person who asked, and is shown as it is."""


class TooLargeError(RefusalError):
    """A file is over a limit. That ends the reading, where a bad row does not."""


class NotInstalledError(RefusalError):
    """A package is missing. That is no fault of one row or one output, so it ends the work."""


class RowErrors:
    """Collects the refusals of a table's rows, and raises them as one at the end of its `with` block.

    with RowErrors() as errors:
        for row in rows:
            with errors.noting():
                check(row)
    """

    #: The most refusals that the combined message spells out.
    LISTED = 50

    def __init__(self) -> None:
        self._refusals: list[RefusalError] = []
        self.count = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, RefusalError) and not isinstance(error, TooLargeError | NotInstalledError):
            # This one was raised outside `noting`, so it has ended the reading. It is listed with the others.
            self.note(error)
        elif error is not None:
            return

        if self.count:
            raise self.refusal()

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Catch and keep a refusal from this block, so that the next row is still read."""
        try:
            yield
        except (TooLargeError, NotInstalledError):
            raise
        except RefusalError as error:
            self.note(error)

    def note(self, error: RefusalError) -> None:
        self.count += 1
        if self.count <= self.LISTED:
            self._refusals.append(error)

    def refusal(self) -> RefusalError:
        """One refusal that stands for all that were noted."""
        if self.count == 1:
            return self._refusals[0]

        lines = [f"{self.count:,} rows cannot be used:", *map(str, self._refusals)]
        if self.count > self.LISTED:
            lines.append(f"And {self.count - self.LISTED:,} more.")
        return RefusalError("\n".join(lines))


class InputError(RefusalError, ValueError):
    """An argument cannot be used. The message names it."""


class JudgeError(RefusalError):
    """The judge gave an edit no score."""


class EditRefusedError(Exception):
    """An editing function raises this when its model declines a case, as a content policy makes it do.

    The case gets the lowest score, and a later run does not ask again.
    """


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn a failure to write into a message that names this file or folder."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error


def require_full_install(what: str, module: str = "torch", *, advice: str = "") -> None:
    """Refuse `what` if it needs a module that the light install leaves out. `advice` names a way without it."""
    if find_spec(module) is None:
        raise NotInstalledError(
            f"{what} needs the full EditRank: uninstall editrank-slim, and install the same address "
            f"without #subdirectory=slim. {advice}".rstrip()
        )


def require_package(what: str, package: str) -> None:
    """Refuse `what` if it needs a large package that can be added to the light install."""
    if find_spec(package) is None:
        raise NotInstalledError(f"{what} needs one more package: pip install {package}")
