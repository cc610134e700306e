"""Reading a table that may be too long for memory, and whose bad rows must not stop the rest."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import IO

from benchmarks.errors import RefusalError
from benchmarks.importers import tables
from benchmarks.importers.case_tables import read_any_table
from benchmarks.importers.tables import Row

#: Up to this size, a table's encoding is detected. A larger one is read line by line, and must be UTF-8.
DETECTED_BYTES = 1_000_000


def stream_rows(path: Path, required: Sequence[str]) -> Iterator[Row | RefusalError]:
    """Yield each row, or the reason why it cannot be read. A fault of the whole table is raised."""
    suffix = path.suffix.lower()
    if suffix not in (".jsonl", ".csv", ".tsv"):
        yield from read_any_table(path, required)
        return

    with _open_text(path) as lines:
        yield from _json_lines(path.name, lines) if suffix == ".jsonl" else _csv_lines(path.name, lines, required)


def _open_text(path: Path) -> IO[str]:
    try:
        if path.stat().st_size <= DETECTED_BYTES:
            return io.StringIO(tables.read_text(path))
        return path.open(encoding="utf-8-sig", errors="surrogateescape")  # `clean_text` refuses such a cell later.
    except OSError as error:
        raise RefusalError(f"{path.name} cannot be read: {error.strerror}.") from error


def _json_lines(name: str, lines: Iterable[str]) -> Iterator[Row | RefusalError]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue

        where = f"{name}, line {number}"
        try:
            yield tables.json_row(where, json.loads(line, parse_constant=lambda _: None))
        except (ValueError, RecursionError):
            yield RefusalError(f"{where}: not valid JSON.")
        except RefusalError as error:
            yield error


def _csv_lines(name: str, lines: Iterator[str], required: Sequence[str]) -> Iterator[Row | RefusalError]:
    top_lines = list(islice(lines, tables.LINES_ABOVE_HEADER))
    header_index, separator = tables.find_header(name, top_lines, required)
    reader = csv.reader(chain(top_lines[header_index:], lines), delimiter=separator, skipinitialspace=True, strict=True)

    header = None
    while True:
        where = f"{name}, line {header_index + reader.line_num + 1}"
        try:
            cells = next(reader, None)
            if cells is None:
                return
            if header is None:
                header = [cell.strip() for cell in cells]
            elif row := tables.csv_row(header, where, cells, separator):
                yield row
        except csv.Error as error:
            yield RefusalError(f"{where}: not valid CSV ({error}). Check its quotation marks.")
        except RefusalError as error:
            yield error
