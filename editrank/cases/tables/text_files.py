"""Read the rows of a CSV, JSON or JSON Lines file, however a person or a spreadsheet saved it."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from editrank.cases.records import Opener
from editrank.cases.tables import limits
from editrank.cases.tables.decoding import EncodingError, Notify, decoded_lines, decoded_text, ignore_notice, log_notice
from editrank.cases.tables.limits import Row, RowOrFault, Tally
from editrank.errors import RefusalError, TooLargeError
from editrank.protocols.fields import column_name

TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl")
#: The column that holds a row's key, in a JSON object that is keyed by id. No real column has a space.
KEY = "row key"
CSV_SUFFIXES = (".csv", ".tsv")
#: A spreadsheet may have a title and notes above its header.
LINES_ABOVE_HEADER = 20
#: The rows of a sheet. A spreadsheet may export them all, though they are empty.
SHEET_ROWS = 1_048_576
_SEPARATORS = ",;\t|"
#: The characters of a column's name.
LONGEST_NAME = 1000
#: A line that goes on with a value, as when JSON is indented.
_LINE_WITHIN_VALUE = re.compile(r'^[ \t]*["\[\]},:]|[,:\[][ \t]*\r?$', re.MULTILINE)
_NOT_WHITESPACE = re.compile(r"\S")
#: What a spreadsheet shows, and exports, for a formula that failed.
_SPREADSHEET_ERRORS = {
    *("#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!", "#FIELD!"),
    *("#BLOCKED!", "#BUSY!", "#CONNECT!", "#UNKNOWN!", "#GETTING_DATA", "#ERROR!"),
}
#: Top-level JSON values, each with the number of the line on which it starts.
_Values = Iterator[tuple[int, Any]]
#: With this, a table's rows share the names of their columns in memory.
_shared_column_name = lru_cache(limits.MAX_COLUMNS)(column_name)

# The csv module has one limit for the whole process, and its usual one is below ours.
csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_ROW_CHARACTERS))


class NoHeaderError(RefusalError):
    """A CSV file has no line that names all the required columns."""


def parse_rows(
    name: str,
    data: bytes,
    required: Collection[str] | None,
    tally: Tally,
    encoding: str | None = None,
    notify: Notify = log_notice,
    *,
    may_be_keyed: bool = False,
) -> Iterator[RowOrFault]:
    """Read a table that is in memory. Its name decides between CSV and JSON."""
    is_csv = name.lower().endswith(CSV_SUFFIXES)
    # A short file of JSON Lines is read as any JSON is, and so may spread a row over several lines.
    is_long_json_lines = name.lower().endswith(".jsonl") and len(data) > limits.MAX_JSON_VALUES
    if is_csv or is_long_json_lines:
        return rows_by_line(name, partial(io.BytesIO, data), required, tally, encoding, notify)

    text = decoded_text(name, io.BytesIO(data), encoding, notify)
    has_value_on_each_line = name.lower().endswith(".jsonl") and not _LINE_WITHIN_VALUE.search(text)
    values = _values_by_line(name, io.StringIO(text)) if has_value_on_each_line else json_values(name, text)
    return tally.counted(name, _json_rows(name, values, tally, notify, may_be_keyed))


def rows_by_line(
    name: str, open_file: Opener, required: Collection[str] | None, tally: Tally, encoding: str | None, notify: Notify
) -> Iterator[RowOrFault]:
    """Read a CSV or JSON Lines file, with one row at a time in memory."""
    # A wrong encoding may first show in the last line. It is refused before any work is spent on the others.
    _check_lines(name, _lines_of(name, open_file, encoding, notify), tally)

    lines = _lines_of(name, open_file, encoding, ignore_notice)
    if name.lower().endswith(CSV_SUFFIXES):
        return tally.counted(name, _csv_rows(name, lines, required, notify))
    rows = (_json_row_or_fault(f"{name}, line {line}", value) for line, value in _values_by_line(name, lines))
    return tally.counted(name, rows)


def _lines_of(name: str, open_file: Opener, encoding: str | None, notify: Notify) -> Iterator[str]:
    try:
        with open_file() as file:
            yield from decoded_lines(name, file, encoding, notify)
    except OSError as error:
        raise RefusalError(f"{name} cannot be read: {error.strerror}.") from error


def _check_lines(name: str, lines: Iterable[str], tally: Tally) -> None:
    """Refuse a CSV or JSON Lines file with too many rows, in a fraction of the time that parsing them takes."""
    is_csv = name.lower().endswith(CSV_SUFFIXES)
    most_lines = tally.limits.rows + 4 * SHEET_ROWS
    filler = f"{_SEPARATORS} \n"

    rows = -LINES_ABOVE_HEADER
    is_in_quotes = False
    for line in lines:
        if is_csv and line.count('"') % 2:
            is_in_quotes = not is_in_quotes
        if not is_in_quotes and line.strip(filler):
            rows += 1
            tally.check_room(name, rows)

        tally.lines += 1
        if tally.lines > most_lines:
            raise TooLargeError(
                f"{name}: the table has more than the limit of {most_lines:,} lines, with the empty ones."
            )


def read_text(path: Path, encoding: str | None = None, notify: Notify = log_notice) -> str:
    """Read a text file. Its lines come back with line feeds."""
    return decoded_text(path.name, io.BytesIO(read_bytes(path)), encoding, notify)


def read_bytes(path: Path) -> bytes:
    """Read a file, unless it is larger than a table may be."""
    try:
        if path.stat().st_size > limits.MAX_TEXT_FILE_BYTES:
            raise TooLargeError(f"{path.name} is larger than the limit of {limits.MAX_TEXT_FILE_BYTES // 10**6} MB.")
        return path.read_bytes()
    except OSError as error:
        raise RefusalError(f"{path.name} cannot be read: {error.strerror}.") from error


def make_row(where: str, cells: Iterable[tuple[str, Any]]) -> Row:
    row: dict[str, Any] = {}
    for name, value in cells:
        if len(name) > LONGEST_NAME:
            raise TooLargeError(f"{where}: a column's name is longer than the limit of {LONGEST_NAME:,} characters.")

        column = _shared_column_name(name)
        if column in row:
            raise RefusalError(f"{where}: '{name}' is given twice.")
        row[column] = value
    return where, row


def _json_rows(name: str, values: _Values, tally: Tally, notify: Notify, may_be_keyed: bool) -> Iterator[RowOrFault]:
    """Read a list of objects, such a list under the key "cases", or objects that follow one another."""
    for line, value in values:
        if isinstance(value, dict) and isinstance(value.get("cases"), list):
            if other_keys := [key for key in value if key != "cases"]:
                notify(f"{name}: only the key 'cases' was read, and not: {', '.join(other_keys)[:200]}.")
            value = value["cases"]

        if isinstance(value, list):
            tally.check_room(name, rows=len(value))
            for number, item in enumerate(value, 1):
                yield _json_row_or_fault(f"{name}, record {number}", item)
        elif may_be_keyed and _is_keyed(value):
            yield from _keyed_rows(name, value)
        else:
            yield _json_row_or_fault(f"{name}, line {line}", value)


def _values_by_line(name: str, lines: Iterable[str]) -> _Values:
    """Read JSON Lines one at a time. A bad line gives its refusal as its value, and does not stop the rest."""
    for number, line in enumerate(lines, 1):
        try:
            yield from json_values(name, line.rstrip(), number)
        except RefusalError as error:
            yield number, RefusalError(str(error))  # The error itself would keep the whole row in memory.


def _json_row_or_fault(where: str, item: object) -> RowOrFault:
    if isinstance(item, RefusalError):
        return item
    try:
        return _json_row(where, item)
    except TooLargeError:
        raise
    except RefusalError as error:
        return RefusalError(str(error))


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
            where, row = _json_row(f"{name}, key '{key[:60]}'", item)
            yield where, row | {KEY: key}
            continue

        for number, listed in enumerate(item, 1):
            where, row = _json_row(f"{name}, key '{key[:60]}', record {number}", listed)
            yield where, row | ({KEY: f"{key}_{number}"} if len(rows_by_key) > 1 else {})


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Make a JSON object. Python would keep only the last of two values that have the same key."""
    values: dict[str, Any] = {}
    for key, value in pairs:
        if key in values:
            raise KeyError(key)
        values[key] = value
    return values


# pandas writes an empty cell as NaN.
_JSON = json.JSONDecoder(parse_constant=lambda _: None, object_pairs_hook=_without_repeated_keys)


def _json_row(where: str, item: object) -> Row:
    if not isinstance(item, dict):
        raise RefusalError(f"{where}: a row must be a JSON object.")
    limits.check_columns(where, len(item))
    return make_row(where, item.items())


def json_values(name: str, text: str, first_line: int = 1) -> _Values:
    """Parse a text that holds any number of JSON values."""
    if len(text) > limits.MAX_JSON_VALUES and limits.count_json_values(text) > limits.MAX_JSON_VALUES:
        raise TooLargeError(f"{name} has more than the limit of {limits.MAX_JSON_VALUES:,} keys and values.")

    end = 0
    line = first_line
    while next_value := _NOT_WHITESPACE.search(text, end):
        start = next_value.start()
        line += text.count("\n", end, start)
        try:
            value, end = _JSON.raw_decode(text, start)
        except json.JSONDecodeError as error:
            faulty_line = first_line + error.lineno - 1
            raise RefusalError(f"{name}, line {faulty_line}: not valid JSON ({error.msg}).") from error
        except KeyError as error:
            raise RefusalError(f"{name}, from line {line}: the key {str(error)[:60]} is used twice.") from error
        except (RecursionError, ValueError, MemoryError) as error:
            raise RefusalError(f"{name}, line {line}: a value is too long or nested too deeply.") from error

        yield line, value
        line += text.count("\n", start, end)


def _csv_rows(
    name: str, lines: Iterator[str], required: Collection[str] | None, notify: Notify
) -> Iterator[RowOrFault]:
    """Read the rows below the header. With None for the `required` columns, the widest line is the header."""
    top_lines = list(islice(lines, LINES_ABOVE_HEADER))
    header_index, separator = find_header(name, top_lines, widest_line(top_lines) if required is None else required)
    row_lines = _RowLines(chain(top_lines[header_index:], lines))
    reader = csv.reader(row_lines, delimiter=separator, skipinitialspace=True, strict=True)

    header = None
    while True:
        # A row may span several lines, so its first line is noted before it is read.
        where = f"{name}, line {header_index + reader.line_num + 1}"
        row_lines.start_row(where)
        try:
            cells = next(reader, None)
            if cells is None:
                return

            if header is None:
                header = Header(where, cells, notify)
            elif "".join(cells[len(header.names) :]).strip():
                raise RefusalError(f"{where}: more cells than columns. Quote text that holds a '{separator}'.")
            elif row := header.row(where, cells):
                yield row
        except csv.Error as error:
            fault = RefusalError(f"{where}: not valid CSV ({error}). Check its quotation marks.")
            if header is None:
                raise fault from error
            yield fault
        except (EncodingError, TooLargeError):
            raise
        except RefusalError as error:
            yield RefusalError(str(error))  # The error itself would keep the whole row in memory.


class _RowLines:
    """Passes on a file's lines, and measures the row that they make. Quotation marks can join any number of them."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = lines
        self.start_row("")

    def start_row(self, where: str) -> None:
        self._where = where
        self._length = 0

    def __iter__(self) -> Iterator[str]:
        for line in self._lines:
            self._length += len(line)
            if self._length > limits.MAX_ROW_CHARACTERS:
                raise limits.row_too_long(self._where)
            yield line


class Header:
    """The header of a CSV file or of a sheet, which makes rows of the cells below it."""

    def __init__(self, where: str, cells: Sequence[str], notify: Notify) -> None:
        self.names = [cell.strip() for cell in cells]
        self._names_by_index = _filled_cells(where, cells)
        self._notify = notify
        self._reported_columns: set[int] = set()

    def row(self, where: str, cells: Sequence[str]) -> Row | None:
        """Pair the cells that are not empty with their columns. An empty row or a repeated header gives None."""
        cells_by_index = _filled_cells(where, cells)
        if cells_by_index == self._names_by_index:
            return None

        named_cells = []
        for index, cell in cells_by_index.items():
            name = self._names_by_index.get(index)
            if not name:
                self._report_nameless(where, index + 1)
            elif cell in _SPREADSHEET_ERRORS:
                raise RefusalError(f"{where}: '{name}' holds the spreadsheet's error {cell}. Mend or empty the cell.")
            else:
                named_cells.append((name, cell))
        return make_row(where, named_cells) if named_cells else None

    def _report_nameless(self, where: str, number: int) -> None:
        if number not in self._reported_columns:
            self._reported_columns.add(number)
            self._notify(f"{where}: column {number} has no name in the header, so its cells were left out.")


def _filled_cells(where: str, cells: Sequence[str]) -> dict[int, str]:
    """A spreadsheet may export thousands of empty columns, so only filled ones count towards the limit."""
    if "".join(cells[limits.MAX_COLUMNS :]).strip():
        limits.check_columns(where, len(cells))
    return {index: text for index, cell in enumerate(cells[: limits.MAX_COLUMNS]) if cell and (text := cell.strip())}


def _split_line(line: str, separator: str) -> list[str]:
    cells = line.split(separator, limits.MAX_COLUMNS)
    return [column_name(cell[:LONGEST_NAME].strip().strip('"')) for cell in cells]


def header_as_written(path: Path, required: Collection[str], encoding: str | None) -> list[str]:
    """The names of a CSV file's columns in their own letter case, for a table whose columns are named after things."""
    lines = read_text(path, encoding, ignore_notice).split("\n", LINES_ABOVE_HEADER)
    index, separator = find_header(path.name, lines, required)
    names = [cell.strip().strip('"') for cell in lines[index].split(separator, limits.MAX_COLUMNS)]
    return list(filter(None, names))


def widest_line(lines: Sequence[str]) -> list[str]:
    """Guess a header: the first of the top lines with the most cells that could be the names of columns."""
    candidates: list[list[str]] = [[]]
    for line in lines[:LINES_ABOVE_HEADER]:
        for separator in _SEPARATORS:
            candidates.append(
                [cell for cell in _split_line(line, separator) if re.fullmatch(r"[^\W\d][\w.:]*\b", cell)]
            )
    return max(candidates, key=len)


def find_header(name: str, lines: Sequence[str], required: Collection[str]) -> tuple[int, str]:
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

    if lines:  # The wanted columns may lie beyond those that were looked at.
        first_cells = lines[0].rstrip(f"{_SEPARATORS} \n")
        limits.check_columns(f"{name}, line 1", 1 + max(map(first_cells.count, _SEPARATORS)))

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
