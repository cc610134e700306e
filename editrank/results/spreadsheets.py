"""Streaming records as JSON, or as CSV that is safe to open in a spreadsheet."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from editrank.protocols.base import Protocol

#: One line of a CSV file, or one object of a JSON file.
Record = dict[str, Any]

#: A spreadsheet takes a cell that starts with one of these, or with its full-width form, for a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def column_name(column: str, protocol: Protocol) -> str:
    """A dimension may have the name of one of our columns, and then keeps it."""
    return f"case_{column}" if column in protocol.keys else column


def as_csv(about: Record, records: Iterator[Record], last: Sequence[str] = ()) -> Iterator[str]:
    """Stream records as CSV. Every line repeats the values of `about`, so that it can be read by itself.

    The records' keys in `last` come after those of `about`.
    """
    first_record = next(records, None)
    if first_record is None:
        return csv_lines([list(about)])

    leading = [key for key in first_record if key not in last]

    def line_of(record: Record) -> list[object]:
        return [*(record[key] for key in leading), *about.values(), *(record[key] for key in last)]

    header = [*leading, *about, *last]
    lines = map(line_of, chain([first_record], records))
    return csv_lines(chain([header], lines))


def as_json(about: Record, records: Iterable[Record]) -> Iterator[str]:
    """Stream one JSON object, with the keys of `about` and the records under `rows`."""
    unclosed_object = json.dumps(about).removesuffix("}")
    yield f'{unclosed_object}, "rows": ['

    separator = ""
    for record in records:
        yield f"{separator}\n{json.dumps(record)}"
        separator = ","

    yield "\n]}\n"


def csv_lines(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Stream rows as CSV. It starts with a byte-order mark, without which Excel garbles UTF-8."""
    yield "\ufeff"

    for row in rows:
        line = io.StringIO()
        csv.writer(line).writerow(_escape_formula(_flattened(cell)) for cell in row)
        yield line.getvalue()


def _flattened(cell: object) -> object:
    """A dictionary of texts, such as a case's reasons, becomes a line of "key: text" for each."""
    if not isinstance(cell, dict):
        return cell
    return "\n".join(f"{key}: {text}" if key else str(text) for key, text in cell.items())


def _escape_formula(cell: object) -> object:
    """Put an apostrophe in front of text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str):
        return cell
    if cell.startswith(("\t", "\r")) or cell.lstrip().startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell
