"""Finding tables, and reading their rows whatever their format.

Column names come back in lower case. The cells of a CSV file or a sheet stay text, so that `0019` keeps its zeros.
The `required` columns show where such a table's header is. With None, the widest of its top lines is the header.
"""

import io
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PurePath
from typing import IO, Any

from editrank.cases import files
from editrank.cases.records import Opener
from editrank.cases.tables import columnar, text_files, workbook
from editrank.cases.tables.decoding import Notify, ignore_notice, log_notice
from editrank.cases.tables.limits import LOCALLY, Row, RowOrFault, TableLimits, Tally
from editrank.errors import RefusalError, RowErrors, TooLargeError
from editrank.protocols.fields import column_name

_SUFFIXES = (*text_files.TABLE_SUFFIXES, workbook.SUFFIX, *columnar.SUFFIXES)
#: JSON files that describe a data set, and hold no cases.
_DESCRIPTIONS = ("benchmark.json", "dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json")
#: How many files `contents_of` counts, and how many tables and kinds of file it names.
_MOST_COUNTED = 20_000
_MOST_DESCRIBED = 4


def read_table(
    path: Path,
    required: Collection[str] | None,
    encoding: str | None = None,
    notify: Notify = log_notice,
    limits: TableLimits = LOCALLY,
) -> Iterator[RowOrFault]:
    """Yield each row, or the reason why it cannot be read. A fault of the whole table is raised."""
    return TableReader(path.parent, encoding, notify, limits).rows(path, required)


def stream_rows(
    path: Path,
    required: Collection[str] | None,
    encoding: str | None = None,
    notify: Notify = log_notice,
    limits: TableLimits = LOCALLY,
) -> Iterator[RowOrFault]:
    """`read_table` for a table that may be too long for memory. A CSV or JSON Lines file may then have any size."""
    if path.suffix.lower() in (".jsonl", *text_files.CSV_SUFFIXES):
        open_file = files.opener(path, path.name)
        yield from text_files.rows_by_line(path.name, open_file, required, Tally(limits), encoding, notify)
    else:
        yield from read_table(path, required, encoding, notify, limits)


def raising_faults(rows: Iterable[RowOrFault]) -> Iterator[Row]:
    for row in rows:
        if isinstance(row, RefusalError):
            raise row
        yield row


def noting_faults(rows: Iterable[RowOrFault], faults: RowErrors) -> Iterator[Row]:
    for row in rows:
        if isinstance(row, RefusalError):
            faults.note(row)
        else:
            yield row


def has_columns(path: Path, columns: Collection[str], encoding: str | None = None) -> bool:
    """Tell whether a table has all these columns. A JSON table without rows counts as having them."""
    if path.suffix in columnar.SUFFIXES:
        return set(columns) <= set(map(column_name, columnar.columns_of(path)))

    try:
        first_row = next(raising_faults(read_table(path, columns, encoding, ignore_notice)), None)
    except text_files.NoHeaderError:
        return False

    if first_row is None or path.suffix.lower() in text_files.CSV_SUFFIXES:
        return True
    _, values = first_row
    return set(columns) <= values.keys()


class TableReader:
    """Reads the tables of one data set, holds them to the limits together, and tells `notify` what it leaves out."""

    def __init__(
        self, folder: Path, encoding: str | None, notify: Notify, limits: TableLimits, split: str = ""
    ) -> None:
        self._tally = Tally(limits)
        self._folder = folder
        self._split = split
        self._encoding = encoding
        self._notify = notify
        self._cells = columnar.Cells()

    def rows(self, table: Path, required: Collection[str] | None) -> Iterator[RowOrFault]:
        for rows in self._sheets(table.name, table, required).values():
            yield from rows

    def sheets(self, table: Path, required: Collection[str] | None) -> Mapping[str, Iterable[RowOrFault]]:
        """Return the rows of each sheet by its title. A table that is no workbook has one sheet, without a title."""
        return self._sheets(table.relative_to(self._folder).as_posix(), table, required)

    def _sheets(self, name: str, table: Path, required: Collection[str] | None) -> Mapping[str, Iterable[RowOrFault]]:
        if table.suffix.lower() != workbook.SUFFIX and table.suffix not in columnar.SUFFIXES:
            data = text_files.read_bytes(table)
            rows = text_files.parse_rows(
                name, data, required, self._tally, self._encoding, self._notify, may_be_keyed=True
            )
            return {"": rows}

        if self._encoding:
            self._notify(f"An encoding is for text files, so it was not used for a {table.suffix} file.")
        if table.suffix.lower() == workbook.SUFFIX:
            return workbook.read_sheets(name, table, required, self._tally, self._notify, self._is_of_split)
        return {"": self._columnar_rows(table)}

    def _is_of_split(self, title: str) -> bool:
        return bool(self._split) and in_split(PurePath(title), self._split)

    def _columnar_rows(self, table: Path) -> Iterator[Row]:
        columns = columnar.columns_of(table)
        file_columns = [name for name, holds_files in columns.items() if holds_files]
        plain_columns = [name for name in columns if name not in file_columns]

        for index, (where, row) in enumerate(columnar.read_columnar([table], plain_columns, self._tally)):
            values = {name: _as_json(row[name]) for name in plain_columns}
            values |= {
                name: EmbeddedCell(self._cells, self._folder, table, where, name, index) for name in file_columns
            }
            yield text_files.make_row(where, [(name, values[name]) for name in columns])


def _as_json(value: object) -> Any:
    """A date becomes text, and NaN an empty cell, so that the value can be stored."""
    return json.loads(json.dumps(value, default=str), parse_constant=lambda _: None)


@dataclass(frozen=True)
class EmbeddedCell:
    """A cell that may hold a file or a list of files. It is read each time that it is needed, and never kept."""

    cells: columnar.Cells
    #: The data set's folder, where a cell that holds only a path finds its file.
    folder: Path
    table: Path
    where: str
    column: str
    index: int

    def openers(self) -> list[Opener]:
        """Return an opener for each file in the cell."""
        return [partial(self._open, position) for position, _ in enumerate(self._items())]

    def open_only_file(self) -> IO[bytes]:
        items = self._items()
        if len(items) != 1:
            amount = f"{len(items)} files, and one is needed" if items else "no file"
            raise RefusalError(f"{self.where}: '{self.column}' holds {amount}.")
        return self._open(0)

    def _items(self) -> list[Any]:
        cell = self.cells.get(self.table, self.column, self.index)
        items = cell if isinstance(cell, list) else [cell]
        return [item for item in items if (any(item.values()) if isinstance(item, dict) else item)]

    def _open(self, position: int) -> IO[bytes]:
        item = self._items()[position]
        # `datasets` stores a picture as {"bytes": ..., "path": ...}, and either may be empty.
        if isinstance(item, dict) and not item.get("bytes") and item.get("path"):
            path = files.locate(self.folder, self.table, self.where, item["path"])
            open_file = files.opener(path, f"{self.where}: {item['path']}")
            return open_file()

        data = item.get("bytes") if isinstance(item, dict) else item
        if not isinstance(data, bytes):
            raise RefusalError(f"{self.where}: '{self.column}' holds no file.")
        return io.BytesIO(data)


def is_table(path: PurePath) -> bool:
    is_scratch_file = path.name.startswith(("cache-", "~$"))
    return path.suffix.lower() in _SUFFIXES and path.name.lower() not in _DESCRIPTIONS and not is_scratch_file


def candidate_tables(folder: Path) -> list[Path]:
    """List every file in the folder that could be a table of cases."""
    return [path for path in files.files_in(folder) if is_table(path) and path.is_file()]


def in_split(path: PurePath, split: str) -> bool:
    """Tell whether a relative path has the split's name as a word, as `data/dev-00000.parquet` has "dev"."""
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(split.lower())}(?![a-z0-9])", path.as_posix().lower()))


def contents_of(folder: Path) -> str:
    """Say what a folder holds, for a refusal: the first tables with their columns, and the other files by kind."""
    paths = islice(folder.rglob("*"), _MOST_COUNTED) if folder.is_dir() else [folder]
    found = sorted(path for path in paths if path.is_file() and not files.is_hidden(path, folder))
    table_suffixes = (*columnar.SUFFIXES, *text_files.TABLE_SUFFIXES)
    shown_tables = [path for path in found if path.suffix.lower() in table_suffixes][:_MOST_DESCRIBED]

    parts = [f"{path.name} ({_describe_columns(path)})" for path in shown_tables]
    kinds = Counter(path.suffix.lower() or "other" for path in found if path not in shown_tables)
    for kind, count in kinds.most_common(_MOST_DESCRIBED):
        noun = "file" if count == 1 else "files"
        parts.append(f"{count:,} {kind} {noun}")
    return f"Found: {'; '.join(parts) or 'no files'}."


def _describe_columns(table: Path) -> str:
    try:
        if table.suffix in columnar.SUFFIXES:
            names = list(columnar.columns_of(table))
        else:
            _, first_row = next(raising_faults(read_table(table, ())), ("", {}))
            names = ["key" if name == text_files.KEY else name for name in first_row]
    except TooLargeError:
        return "too large"
    except RefusalError:
        return "unreadable"
    return f"columns {', '.join(names)[:200]}" if names else "no columns"
