"""CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

#: A spreadsheet takes a cell that starts with one of these, or with its full-width form, for a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def csv_lines(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Stream rows as CSV. It starts with a byte-order mark, without which Excel garbles UTF-8."""
    yield "\ufeff"

    for row in rows:
        line = io.StringIO()
        csv.writer(line).writerow(map(_escape_formula, row))
        yield line.getvalue()


def _escape_formula(cell: object) -> object:
    """Put an apostrophe in front of text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str):
        return cell
    if cell.startswith(("\t", "\r")) or cell.lstrip().startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell
