"""Read the rows of a CSV, JSON or JSON Lines file, however a person or a spreadsheet saved it."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.errors import RefusalError
from benchmarks.importers.decoding import TextFile, decode_file
from benchmarks.protocols.fields import column_name as column_name

#: A row's place for messages, such as "cases.csv, line 4", and its values by column.
Row = tuple[str, dict[str, Any]]

TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl")
MAX_TABLE_BYTES = 100_000_000
#: The column that holds a row's key, in a JSON object that is keyed by id. No real column has a space.
KEY = "row key"
_CSV_SUFFIXES = (".csv", ".tsv")
#: A spreadsheet may have a title and notes above its header.
LINES_ABOVE_HEADER = 20
_SEPARATORS = ",;\t|"
_NOT_WHITESPACE = re.compile(r"\S")


class NoHeaderError(RefusalError):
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


def case_rows_of(file: TextFile, required: Collection[str] | None) -> Iterator[Row]:
    """Do what `rows_of` does, and also read a JSON object that is keyed by id. None guesses where the header is."""
    if not file.name.lower().endswith(_CSV_SUFFIXES):
        return _json_rows(file.name, file.text, may_be_keyed=True)
    if required is None:
        required = _widest_line(io.StringIO(file.text).readlines())
    return _csv_rows(file.name, file.text, required)


def grid_rows(name: str, grid: Sequence[Sequence[str]], required: Collection[str] | None) -> Iterator[Row]:
    """Read the cells of a spreadsheet by the rules for a CSV file."""
    lines = ["\t".join(" ".join(cell.split()) for cell in cells) for cells in grid[:LINES_ABOVE_HEADER]]
    header_index, _ = find_header(name, lines, _widest_line(lines) if required is None else required)
    header = [cell.strip() for cell in grid[header_index]]

    for number, cells in enumerate(grid[header_index + 1 :], header_index + 2):
        if row := _row_under(header, f"{name}, row {number}", cells):
            yield row


def has_columns(path: Path, columns: Collection[str]) -> bool:
    """Tell whether a table has all these columns. A JSON table without rows counts as having them."""
    try:
        first_row = next(read_rows(path, columns), None)
    except NoHeaderError:
        return False

    if first_row is None or path.suffix.lower() in _CSV_SUFFIXES:
        return True
    _, values = first_row
    return set(columns) <= values.keys()


def read_text(path: Path) -> str:
    """Read a text file in its detected encoding."""
    return read_file(path).text


def read_file(path: Path, encoding: str | None = None, name: str = "") -> TextFile:
    """Read and decode a file, unless it is larger than a table may be. `name` replaces its own in messages."""
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise RefusalError(f"{path.name} is larger than the limit of {MAX_TABLE_BYTES // 10**6} MB.")
        data = path.read_bytes()
    except OSError as error:
        raise RefusalError(f"{path.name} cannot be read: {error.strerror}.") from error
    return decode_file(name or path.name, data, encoding)


def _make_row(where: str, cells: Iterable[tuple[str, Any]]) -> Row:
    row: dict[str, Any] = {}
    for name, value in cells:
        column = column_name(name)
        if column in row:
            raise RefusalError(f"{where}: '{name}' is given twice.")
        row[column] = value
    return where, row


def _json_rows(name: str, text: str, *, may_be_keyed: bool = False) -> Iterator[Row]:
    """Read a list of objects, such a list under the key "cases", or objects that follow one another."""
    for line, value in _json_values(name, text):
        if isinstance(value, dict) and isinstance(value.get("cases"), list):
            value = value["cases"]

        if isinstance(value, list):
            for number, item in enumerate(value, 1):
                yield json_row(f"{name}, record {number}", item)
        elif may_be_keyed and _is_keyed(value):
            yield from _keyed_rows(name, value)
        else:
            yield json_row(f"{name}, line {line}", value)


def _is_keyed(value: object) -> bool:
    """Tell whether a JSON value is an object of rows, or of lists of rows."""
    if not isinstance(value, dict) or not value:
        return False

    firsts = [item[0] if isinstance(item, list) and item else item for item in value.values()]
    return all(isinstance(first, dict) for first in firsts)


def _keyed_rows(name: str, rows_by_key: dict[str, Any]) -> Iterator[Row]:
    """Give each row its key. The rows of a list get their number after it, unless that list is the whole table."""
    for key, item in rows_by_key.items():
        if isinstance(item, dict):
            where, row = json_row(f"{name}, key '{key[:60]}'", item)
            yield where, row | {KEY: key}
            continue

        for number, listed in enumerate(item, 1):
            where, row = json_row(f"{name}, key '{key[:60]}', record {number}", listed)
            yield where, row | ({KEY: f"{key}_{number}"} if len(rows_by_key) > 1 else {})


def _without_repeated_rows(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Make a JSON object. Python would keep only the last of two rows that have the same key."""
    values: dict[str, Any] = {}
    for key, value in pairs:
        if isinstance(values.get(key), dict):
            raise KeyError(key)
        values[key] = value
    return values


def json_row(where: str, item: object) -> Row:
    if not isinstance(item, dict):
        raise RefusalError(f"{where}: a row must be a JSON object.")
    return _make_row(where, item.items())


def _json_values(name: str, text: str) -> Iterator[tuple[int, Any]]:
    """Yield each top-level value with the number of the line on which it starts."""
    # pandas writes an empty cell as NaN.
    decoder = json.JSONDecoder(parse_constant=lambda _: None, object_pairs_hook=_without_repeated_rows)
    end = 0
    line = 1
    while next_value := _NOT_WHITESPACE.search(text, end):
        start = next_value.start()
        line += text.count("\n", end, start)
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise RefusalError(f"{name}, line {error.lineno}: not valid JSON ({error.msg}).") from error
        except KeyError as error:
            raise RefusalError(f"{name}: the key {str(error)[:60]} is used twice.") from error
        except (RecursionError, ValueError) as error:
            raise RefusalError(f"{name}, line {line}: a value is too long or nested too deeply.") from error

        yield line, value
        line += text.count("\n", start, end)


def _csv_rows(name: str, text: str, required: Collection[str]) -> Iterator[Row]:
    """Read the rows below the header. Empty rows, repeated headers and empty cells are left out."""
    lines = io.StringIO(text).readlines()
    header_index, separator = find_header(name, lines, required)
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

            if row := csv_row(header, where, cells, separator):
                yield row
    except csv.Error as error:
        raise RefusalError(f"{where}: not valid CSV ({error}). Check its quotation marks.") from error


def csv_row(header: list[str], where: str, cells: Sequence[str], separator: str) -> Row | None:
    if any(cell.strip() for cell in cells[len(header) :]):
        raise RefusalError(f"{where}: more cells than columns. Quote text that holds a '{separator}'.")
    return _row_under(header, where, cells)


def _row_under(header: list[str], where: str, cells: Sequence[str]) -> Row | None:
    """Pair the cells that are not empty with their columns. An empty row or a repeated header gives None."""
    cells = [cell.strip() for cell in cells]
    if not any(cells) or cells == header:
        return None
    return _make_row(where, [(column, cell) for column, cell in zip(header, cells, strict=False) if column and cell])


def _split_line(line: str, separator: str) -> list[str]:
    return [column_name(cell.strip().strip('"')) for cell in line.split(separator)]


def _widest_line(lines: Sequence[str]) -> list[str]:
    """Guess a header: the first of the top lines with the most cells that could be the names of columns."""
    candidates: list[list[str]] = [[]]
    for line in lines[:LINES_ABOVE_HEADER]:
        for separator in _SEPARATORS:
            candidates.append([cell for cell in _split_line(line, separator) if re.fullmatch(r"[^\W\d]\w*", cell)])
    return max(candidates, key=len)


def find_header(name: str, lines: list[str], required: Collection[str]) -> tuple[int, str]:
    """Return the index of the header's line, and its separator. Without a header, name the line that comes nearest."""
    wanted = set(required)
    nearest_columns: list[str] = []
    nearest_line = 0
    for index, line in enumerate(lines[:LINES_ABOVE_HEADER]):
        for separator in _SEPARATORS:
            columns = _split_line(line, separator)
            if wanted <= set(columns):
                return index, separator
            if len(wanted & set(columns)) > len(wanted & set(nearest_columns)):
                nearest_columns = columns
                nearest_line = index + 1

    if not nearest_columns:
        first_line = next((line.strip() for line in lines if line.strip()), "")
        content = f"Its first line is: {first_line[:200]}" if first_line else "It is empty."
        raise NoHeaderError(f"{name} has no header row with the columns {', '.join(required)}. {content}")

    missing = [f"'{column}'" for column in required if column not in nearest_columns]
    noun = "column" if len(missing) == 1 else "columns"
    present = ", ".join(nearest_columns)[:300]
    raise NoHeaderError(
        f"{name}, line {nearest_line}: the header lacks the {noun} {' and '.join(missing)}. It has: {present}."
    )
