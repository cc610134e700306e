"""Streaming records as JSON, or as CSV that is safe to open in a spreadsheet."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

#: One line of a CSV file, or one object of a JSON file.
Record = dict[str, Any]

#: A spreadsheet takes a cell that starts with one of these, or with its full-width form, for a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def as_csv(about: Record, records: Iterator[Record]) -> Iterator[str]:
    """Stream records as CSV. Every line repeats the values of `about`, so that it can be read by itself."""
    first_record = next(records, None)
    if first_record is None:
        return csv_lines([list(about)])

    header = [*first_record, *about]
    lines = ([*record.values(), *about.values()] for record in chain([first_record], records))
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
        csv.writer(line).writerow(map(_escape_formula, row))
        yield line.getvalue()


def _escape_formula(cell: object) -> object:
    """Put an apostrophe in front of text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str):
        return cell
    if cell.startswith(("\t", "\r")) or cell.lstrip().startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell
