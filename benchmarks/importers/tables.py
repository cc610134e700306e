"""Rows of a CSV, JSON or JSON Lines file, however a person or a spreadsheet saved it."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import chardet

from benchmarks.errors import RefusalError

#: A row, behind the words that find it in its file.
Row = tuple[str, dict[str, Any]]

TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl")
MAX_TABLE_BYTES = 100_000_000
#: What editors and spreadsheets save. With DOS and mainframe code pages among them, small tables are misread.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "mac-roman"),
    *("gb18030", "big5hkscs", "cp932", "cp949"),
)
_LINES_ABOVE_HEADER = 20


class _NoHeaderError(RefusalError):
    pass


def read_rows(path: Path, required: Collection[str], encoding: str | None = None) -> Iterator[Row]:
    """Column names come back in lower case. CSV cells stay text, so that `0019` keeps its zeros."""
    return parse_rows(path.name, _read(path), required, encoding)


def parse_rows(name: str, data: bytes, required: Collection[str], encoding: str | None = None) -> Iterator[Row]:
    text = _text(name, data, encoding)
    return _csv_rows(name, text, required) if name.lower().endswith((".csv", ".tsv")) else _json_rows(name, text)


def has_columns(path: Path, columns: Collection[str]) -> bool:
    try:
        first = next(read_rows(path, columns), None)
    except _NoHeaderError:
        return False
    return first is None or path.suffix.lower() in (".csv", ".tsv") or set(columns) <= first[1].keys()


def read_text(path: Path) -> str:
    return _text(path.name, _read(path))


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise RefusalError(f"{path.name} is larger than the limit of {MAX_TABLE_BYTES // 10**6} MB.")
        return path.read_bytes()
    except OSError as error:
        raise RefusalError(f"{path.name} cannot be read: {error.strerror}.") from error


def _text(name: str, data: bytes, encoding: str | None = None) -> str:
    encoding = encoding or _detect(data)
    try:
        text = data.decode(encoding)
    except LookupError as error:
        raise RefusalError(f"There is no text encoding '{encoding}'. Examples are utf-8, cp1252 and gbk.") from error
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise RefusalError(f"{name}, line {line}: this is not {encoding} text. Save it as UTF-8.") from error
    if "\0" in text:
        raise RefusalError(f"{name} is not text in a known encoding. Save it as UTF-8.")
    return re.sub(r"\r+\n|\r", "\n", text).lstrip("\ufeff").rstrip("\x1a")


def _detect(data: bytes) -> str:
    return chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_ENCODINGS)["encoding"] or "utf-8"


def encoding_notice(path: Path) -> str:
    """For a table that is not UTF-8: the encoding that it is read in, with some words by which to check that."""
    data = _read(path)
    encoding = _detect(data)
    if data.isascii() or encoding.lower().startswith("utf-8"):
        return ""
    words = (word[:30] for word in _text(path.name, data, encoding).split() if not word.isascii())
    examples = ", ".join(list(dict.fromkeys(words))[:3])
    shown = f", which gives: {examples}" if examples else ""
    return f"{path.name} was read as {encoding}{shown}. If that is wrong, save it as UTF-8 or give --encoding."


def column_name(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _named(where: str, pairs: Iterable[tuple[str, Any]]) -> Row:
    row: dict[str, Any] = {}
    for name, value in pairs:
        if column_name(name) in row:
            raise RefusalError(f"{where}: '{name}' is given twice.")
        row[column_name(name)] = value
    return where, row


def _json_rows(name: str, text: str) -> Iterator[Row]:
    """Takes a list of objects, such a list under "cases", or objects that follow one another."""
    decoder, position, line = json.JSONDecoder(parse_constant=lambda _: None), 0, 1
    gap = re.compile(r"\s*")
    while (start := gap.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", position, start)
        try:
            value, position = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise RefusalError(f"{name}, line {error.lineno}: not valid JSON ({error.msg}).") from error
        except (RecursionError, ValueError) as error:
            raise RefusalError(f"{name}, line {line}: a value is too long or nested too deeply.") from error
        if isinstance(value, dict) and isinstance(value.get("cases"), list):
            value = value["cases"]
        if isinstance(value, list):
            found = [(f"{name}, record {number}", item) for number, item in enumerate(value, 1)]
        else:
            found = [(f"{name}, line {line}", value)]
        for where, item in found:
            if not isinstance(item, dict):
                raise RefusalError(f"{where}: a row must be a JSON object.")
            yield _named(where, item.items())
        line += text.count("\n", start, position)


def _find_header(name: str, lines: list[str], required: Collection[str]) -> tuple[int, str]:
    """The header's line and its separator. Without one, the line that comes nearest is named."""
    nearest: list[str] = []
    nearest_line = 0
    for index, line in enumerate(lines[:_LINES_ABOVE_HEADER]):
        for separator in ",;\t|":
            columns = [column_name(cell.strip().strip('"')) for cell in line.split(separator)]
            if set(required) <= set(columns):
                return index, separator
            if len(set(required) & set(columns)) > len(set(required) & set(nearest)):
                nearest = columns
                nearest_line = index + 1

    if not nearest:
        first_line = next((line.strip() for line in lines if line.strip()), "")
        found = f"Its first line is: {first_line[:200]}" if first_line else "It is empty."
        raise _NoHeaderError(f"{name} has no header row with the columns {', '.join(required)}. {found}")
    missing = [f"'{column}'" for column in required if column not in nearest]
    lacks = f"lacks the column{'s' if missing[1:] else ''} {' and '.join(missing)}"
    raise _NoHeaderError(f"{name}, line {nearest_line}: the header {lacks}. It has: {', '.join(nearest)[:300]}.")


def _csv_rows(name: str, text: str, required: Collection[str]) -> Iterator[Row]:
    lines = io.StringIO(text).readlines()
    above, separator = _find_header(name, lines, required)
    reader = csv.reader(lines[above:], delimiter=separator, skipinitialspace=True, strict=True)
    where = f"{name}, line {above + 1}"
    try:
        header = [cell.strip() for cell in next(reader)]
        while True:
            where = f"{name}, line {above + reader.line_num + 1}"
            if (cells := next(reader, None)) is None:
                return
            cells = [cell.strip() for cell in cells]
            if any(cells[len(header) :]):
                raise RefusalError(f"{where}: more cells than columns. Quote text that holds a '{separator}'.")
            if any(cells) and cells != header:
                yield _named(where, [pair for pair in zip(header, cells, strict=False) if all(pair)])
    except csv.Error as error:
        raise RefusalError(f"{where}: not valid CSV ({error}). Check its quotation marks.") from error
