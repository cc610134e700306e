"""A downloaded data set: its tables, wherever they lie and in whatever format, and each row's source."""

import io
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from benchmarks.errors import RefusalError
from benchmarks.importers import columnar, files, records, tables
from benchmarks.importers.contents import is_hidden
from benchmarks.importers.records import CaseRecord, Dataset, Opener

#: How many folders deep tables and pictures are looked for.
DEPTH = 3
#: The hub's own name for a column of paths. With several, each is `<column>_file_name`.
FILE_NAME = "file_name"


@dataclass(frozen=True)
class Importer:
    """What an importer's module defines as `IMPORTER`."""

    #: Its data set on the Hugging Face hub.
    repo: str
    #: The columns by which its table is known.
    columns: tuple[str, ...]
    read: Callable[["Snapshot"], list[Dataset]]
    #: Addresses of files that the hub's copy lacks.
    also: tuple[str, ...] = ()


@dataclass(frozen=True)
class Entry:
    table: Path
    where: str
    row: dict[str, Any]
    #: Columns whose cells are files. They are read only when opened.
    embedded: dict[str, Opener]


def files_in(folder: Path, depth: int = DEPTH) -> list[Path]:
    """The shallowest first, with the folders among them."""
    found = [path for level in range(depth + 1) for path in sorted(folder.glob("*/" * level + "*"))]
    return [path for path in found if not is_hidden(path, folder)]


class Snapshot:
    def __init__(self, folder: Path, columns: Collection[str], depth: int = DEPTH) -> None:
        self.folder, self._columns, self._cells = folder, set(columns), columnar.Cells()
        self.files = files_in(folder, depth)
        #: For each source that a row names and that is not there, the words that find it in a message.
        self.missing: list[str] = []
        # Columnar tables come first, since they hold the pictures.
        candidates = sorted(filter(Path.is_file, self.files), key=lambda path: path.suffix not in columnar.SUFFIXES)
        self.tables = [path for path in candidates if self._fits(path)]

    def entries(self, chosen: Sequence[Path] | None = None) -> Iterator[Entry]:
        for table in self.tables if chosen is None else chosen:
            if table.suffix not in columnar.SUFFIXES:
                yield from (Entry(table, where, row, {}) for where, row in tables.read_rows(table, self._columns))
                continue
            kinds = columnar.columns_of(table)
            light = [name for name, heavy in kinds.items() if not heavy]
            for index, (where, row) in enumerate(columnar.read_columnar([table], light)):
                embedded = {one.lower(): self._cell(table, where, one, index) for one in kinds if kinds[one]}
                yield Entry(table, where, {name.lower(): value for name, value in row.items()}, embedded)

    def source(self, entry: Entry, *columns: str) -> tuple[Opener, str]:
        """From the first of these columns that the row has, as a file or as a path. With its words for messages."""
        paths = []
        for column in (*columns, *(f"{name}_{FILE_NAME}" for name in columns), FILE_NAME):
            if column in entry.embedded:
                return entry.embedded[column], f"{entry.where}: '{column}'"
            if named := records.text(entry.where, entry.row, column, 1000, required=False):
                paths.append((self.find(entry, named), f"{entry.where}: {named}"))
                if os.path.lexists(paths[-1][0]):
                    return files.opener(*paths[-1]), paths[-1][1]
        if not paths:
            present = ", ".join(name for name, value in (entry.row | entry.embedded).items() if value is not None)
            raise RefusalError(f"{entry.where}: '{columns[0]}' or '{FILE_NAME}' is missing. The row has {present}.")
        self.missing.append(paths[0][1])
        return files.opener(*paths[0]), paths[0][1]

    def find(self, entry: Entry, named: str) -> Path:
        """The file that a row names. An archive may have put it under further folders, if only one file fits."""
        path = files.locate(self.folder, entry.table, entry.where, named)
        parts = tuple(part for part in named.replace("\\", "/").split("/") if part not in ("", ".", ".."))
        if os.path.lexists(path) or not parts:
            return path
        endings = [parts, parts[1:]] if len(parts) > 3 else [parts]  # a long path may start with the authors' folder
        for ending in endings:
            fitting = [one for one in self._by_name[parts[-1]] if one.parts[-len(ending) :] == ending]
            if len(fitting) == 1:
                return fitting[0]
        return path

    @cached_property
    def _by_name(self) -> defaultdict[str, list[Path]]:
        found = defaultdict(list)
        for path in self.files:
            found[path.name].append(path)
        return found

    def _fits(self, path: Path) -> bool:
        if path.suffix in columnar.SUFFIXES:
            return not path.name.startswith("cache-") and self._columns <= set(
                map(str.lower, columnar.columns_of(path))
            )
        if path.suffix.lower() not in tables.TABLE_SUFFIXES or path.stat().st_size > tables.MAX_TABLE_BYTES:
            return False
        with path.open("rb") as file:
            start = file.read(2**16).replace(b"\0", b"").lower()
        return all(name.encode() in start for name in self._columns) and tables.has_columns(path, self._columns)

    def _cell(self, table: Path, where: str, column: str, index: int) -> Opener:
        def open_cell() -> IO[bytes]:
            cell = self._cells.get(table, column, index)
            if isinstance(cell, list):
                raise RefusalError(f"{where}: a case with several sources cannot be imported yet (see '{column}').")
            if isinstance(cell, dict) and not cell.get("bytes") and (path := cell.get("path")):
                return files.opener(files.locate(self.folder, table, where, path), f"{where}: {path}")()
            if not isinstance(data := cell.get("bytes") if isinstance(cell, dict) else cell, bytes):
                raise RefusalError(f"{where}: '{column}' holds no file.")
            return io.BytesIO(data)

        return open_cell


def distinct(cases: Iterable[CaseRecord]) -> list[CaseRecord]:
    """A download may hold its table twice, in two formats."""
    found: dict[tuple[str, str, str], CaseRecord] = {}
    for case in cases:
        first = found.setdefault((case.language, case.category, case.id), case)
        if first.instruction != case.instruction:
            raise RefusalError(f"{case.where}: the id '{case.id}' is already used at {first.where}.")
    return list(found.values())
