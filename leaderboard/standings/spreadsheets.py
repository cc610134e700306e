"""CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence


def csv_lines(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """It starts with a byte-order mark, without which Excel garbles UTF-8."""
    yield "\ufeff"
    for row in rows:
        csv.writer(line := io.StringIO()).writerow(map(_inert, row))
        yield line.getvalue()


def _inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    formula = isinstance(cell, str) and (
        cell[:1] in ("\t", "\r") or cell.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20"))
    )
    return f"'{cell}" if formula else cell
