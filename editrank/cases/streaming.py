"""Reading a table that may be too long for memory, and whose bad rows must not stop the rest."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from editrank.cases.tables import text_files
from editrank.cases.tables.decoding import Notify, decoded_lines, log_notice
from editrank.cases.tables.limits import LOCALLY, RowOrFault, TableLimits, Tally
from editrank.cases.tables.reader import TableReader
from editrank.errors import RefusalError


def stream_rows(
    path: Path,
    required: Sequence[str] | None,
    encoding: str | None = None,
    notify: Notify = log_notice,
    limits: TableLimits = LOCALLY,
) -> Iterator[RowOrFault]:
    """Yield each row, or the reason why it cannot be read. A fault of the whole table is raised.

    The `required` columns show where the header is. With None, the widest of the top lines is the header.
    """
    suffix = path.suffix.lower()
    if suffix not in (".jsonl", *text_files.CSV_SUFFIXES):
        yield from TableReader(path.parent, encoding, notify, limits).rows(path, required)
        return

    # A wrong encoding may first show in the last line. It is refused before any work is spent on the others.
    tally = Tally(limits)
    text_files.check_lines(path.name, _lines_of(path, encoding, notify), tally)

    lines = _lines_of(path, encoding, lambda notice: None)
    if suffix == ".jsonl":
        yield from tally.counted(path.name, text_files.json_line_rows(path.name, lines))
    else:
        yield from tally.counted(path.name, text_files.csv_rows(path.name, lines, required, notify))


def _lines_of(path: Path, encoding: str | None, notify: Notify) -> Iterator[str]:
    try:
        with path.open("rb") as file:
            yield from decoded_lines(path.name, file, encoding, notify)
    except OSError as error:
        raise RefusalError(f"{path.name} cannot be read: {error.strerror}.") from error
