"""Read the rows of a CSV, JSON or JSON Lines file, however a person or a spreadsheet saved it."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.errors import RefusalError
from benchmarks.importers.decoding import TextFile, decode_file

#: A row's place for messages, such as "cases.csv, line 4", and its values by column.
Row = tuple[str, dict[str, Any]]

TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl")
MAX_TABLE_BYTES = 100_000_000
_CSV_SUFFIXES = (".csv", ".tsv")
#: A spreadsheet may have a title and notes above its header.
_LINES_ABOVE_HEADER = 20
_NOT_WHITESPACE = re.compile(r"\S")


class _NoHeaderError(RefusalError):
    """A CSV file has no line that names all the required columns."""


def read_rows(path: Path, required: Collection[str], encoding: str | None = None) -> Iterator[Row]:
    """Read a table from disk. The `required` columns serve to find the header of a CSV file.

    Column names come back in lower case. CSV cells stay text, so that `0019` keeps its zeros.
    """
    return rows_of(read_file(path, encoding), required)


def parse_rows(name: str, data: bytes, required: Collection[str], encoding: str | None = None) -> Iterator[Row]:
    """Do what `read_rows` does, for a table that is in memory."""
    return rows_of(decode_file(name, data, encoding), required)


def rows_of(file: TextFile, required: Collection[str]) -> Iterator[Row]:
    """Do what `read_rows` does, for a table that is decoded already. Its name decides between CSV and JSON."""
    if file.name.lower().endswith(_CSV_SUFFIXES):
        return _csv_rows(file.name, file.text, required)
    return _json_rows(file.name, file.text)


def has_columns(path: Path, columns: Collection[str]) -> bool:
    """Tell whether a table has all these columns. A JSON table without rows counts as having them."""
    try:
        first_row = next(read_rows(path, columns), None)
    except _NoHeaderError:
        return False

    if first_row is None or path.suffix.lower() in _CSV_SUFFIXES:
        return True
    _, values = first_row
    return set(columns) <= values.keys()


def read_text(path: Path) -> str:
    """Read a text file in its detected encoding."""
    return read_file(path).text


def read_file(path: Path, encoding: str | None = None) -> TextFile:
    """Read and decode a file, unless it is larger than a table may be."""
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise RefusalError(f"{path.name} is larger than the limit of {MAX_TABLE_BYTES // 10**6} MB.")
        data = path.read_bytes()
    except OSError as error:
        raise RefusalError(f"{path.name} cannot be read: {error.strerror}.") from error
    return decode_file(path.name, data, encoding)


def column_name(name: str) -> str:
    """Spell a column's name as the code does: `Source Prompt` becomes `source_prompt`."""
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _make_row(where: str, cells: Iterable[tuple[str, Any]]) -> Row:
    row: dict[str, Any] = {}
    for name, value in cells:
        column = column_name(name)
        if column in row:
            raise RefusalError(f"{where}: '{name}' is given twice.")
        row[column] = value
    return where, row


def _json_rows(name: str, text: str) -> Iterator[Row]:
    """Read a list of objects, such a list under the key "cases", or objects that follow one another."""
    for line, value in _json_values(name, text):
        if isinstance(value, dict) and isinstance(value.get("cases"), list):
            value = value["cases"]

        if isinstance(value, list):
            for number, item in enumerate(value, 1):
                yield _json_row(f"{name}, record {number}", item)
        else:
            yield _json_row(f"{name}, line {line}", value)


def _json_row(where: str, item: object) -> Row:
    if not isinstance(item, dict):
        raise RefusalError(f"{where}: a row must be a JSON object.")
    return _make_row(where, item.items())


def _json_values(name: str, text: str) -> Iterator[tuple[int, Any]]:
    """Yield each top-level value with the number of the line on which it starts."""
    decoder = json.JSONDecoder(parse_constant=lambda _: None)  # pandas writes an empty cell as NaN
    end = 0
    line = 1
    while next_value := _NOT_WHITESPACE.search(text, end):
        start = next_value.start()
        line += text.count("\n", end, start)
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise RefusalError(f"{name}, line {error.lineno}: not valid JSON ({error.msg}).") from error
        except (RecursionError, ValueError) as error:
            raise RefusalError(f"{name}, line {line}: a value is too long or nested too deeply.") from error

        yield line, value
        line += text.count("\n", start, end)


def _csv_rows(name: str, text: str, required: Collection[str]) -> Iterator[Row]:
    """Read the rows below the header. Empty rows, repeated headers and empty cells are left out."""
    lines = io.StringIO(text).readlines()
    header_index, separator = _find_header(name, lines, required)
    reader = csv.reader(lines[header_index:], delimiter=separator, skipinitialspace=True, strict=True)

    where = f"{name}, line {header_index + 1}"
    try:
        header = [cell.strip() for cell in next(reader)]
        while True:
            # A row may span several lines, so its first line is noted before it is read.
            where = f"{name}, line {header_index + reader.line_num + 1}"
            cells = next(reader, None)
            if cells is None:
                return

            cells = [cell.strip() for cell in cells]
            if any(cells[len(header) :]):
                raise RefusalError(f"{where}: more cells than columns. Quote text that holds a '{separator}'.")
            if any(cells) and cells != header:
                filled = [(column, cell) for column, cell in zip(header, cells, strict=False) if column and cell]
                yield _make_row(where, filled)
    except csv.Error as error:
        raise RefusalError(f"{where}: not valid CSV ({error}). Check its quotation marks.") from error


def _find_header(name: str, lines: list[str], required: Collection[str]) -> tuple[int, str]:
    """Return the index of the header's line, and its separator. Without a header, name the line that comes nearest."""
    wanted = set(required)
    nearest_columns: list[str] = []
    nearest_line = 0
    for index, line in enumerate(lines[:_LINES_ABOVE_HEADER]):
        for separator in ",;\t|":
            columns = [column_name(cell.strip().strip('"')) for cell in line.split(separator)]
            if wanted <= set(columns):
                return index, separator
            if len(wanted & set(columns)) > len(wanted & set(nearest_columns)):
                nearest_columns = columns
                nearest_line = index + 1

    if not nearest_columns:
        first_line = next((line.strip() for line in lines if line.strip()), "")
        content = f"Its first line is: {first_line[:200]}" if first_line else "It is empty."
        raise _NoHeaderError(f"{name} has no header row with the columns {', '.join(required)}. {content}")

    missing = [f"'{column}'" for column in required if column not in nearest_columns]
    noun = "column" if len(missing) == 1 else "columns"
    present = ", ".join(nearest_columns)[:300]
    raise _NoHeaderError(
        f"{name}, line {nearest_line}: the header lacks the {noun} {' and '.join(missing)}. It has: {present}."
    )
