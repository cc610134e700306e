"""Reading the rows and cells of rating tables. `where` names the file and the line, for messages."""

import json
import math
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from editrank.cases.tables.decoding import log_notice
from editrank.cases.tables.limits import Row
from editrank.cases.tables.reader import raising_faults, read_table
from editrank.cases.tables.text_files import CSV_SUFFIXES
from editrank.errors import RefusalError

_MINUS_SIGN = "\u2212"


def rows(table: Path, required: Collection[str], optional: Collection[str], encoding: str | None) -> Iterator[Row]:
    """Yield a table's rows, and then warn of the columns that are neither `required` nor `optional`."""
    columns: dict[str, Any] = {}
    for where, row in raising_faults(read_table(table, required, encoding_of(table, encoding))):
        columns.update(row)
        yield where, row

    if unused := [column for column in columns if column not in required and column not in optional]:
        log_notice(f"These columns of {table.name} are not used: {', '.join(unused)[:300]}.")


def encoding_of(table: Path, encoding: str | None) -> str | None:
    """An encoding is given for a whole set. It is that of its CSV files, since JSON is UTF-8."""
    return encoding if table.suffix.lower() in CSV_SUFFIXES else None


def text(where: str, row: dict[str, Any], column: str) -> str:
    value = row.get(column)
    if type(value) not in (str, int) or not str(value).strip():
        raise RefusalError(f"{where}: '{column}' is missing.")
    return str(value).strip()


def number(where: str, value: object) -> float:
    """Read a finite number. A decimal comma is read as a point, unless it may be a thousands mark."""
    spelled = str(value).strip().replace(_MINUS_SIGN, "-")
    may_be_thousands = re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", spelled)
    if not may_be_thousands:
        spelled = spelled.replace(",", ".")

    try:
        parsed = float(spelled)
    except ValueError:
        parsed = math.nan

    if "_" in spelled or not math.isfinite(parsed):  # Python would read 1_0 as 10
        raise RefusalError(f"{where}: '{value}' is not a plain number, such as 3 or 0.5.")
    return parsed


def numbers(where: str, value: object) -> list[float]:
    """Read a list such as `[0.5, 1]`."""
    try:
        parsed = json.loads(value) if isinstance(value, str) else value
    except ValueError:
        parsed = None

    if not isinstance(parsed, list) or not parsed:
        raise RefusalError(f"{where}: '{value}' is not a list of numbers, such as [2, 3].")
    return [number(where, element) for element in parsed]
