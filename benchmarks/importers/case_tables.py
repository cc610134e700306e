"""Finding the tables of cases in a folder, and reading their rows whatever their format."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any

from benchmarks.errors import RefusalError
from benchmarks.importers import columnar, tables, workbook
from benchmarks.importers.embedded import EmbeddedCell
from benchmarks.importers.snapshot import files_in
from benchmarks.importers.tables import Row
from benchmarks.protocols.fields import column_name

SUFFIXES = (*tables.TABLE_SUFFIXES, workbook.SUFFIX, *columnar.SUFFIXES)
_SPLITS = ("train", "dev", "val", "validation", "test")
#: JSON files that describe a data set, and hold no cases.
_DESCRIPTIONS = ("benchmark.json", "dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json")


def is_table(path: PurePath) -> bool:
    is_scratch_file = path.name.startswith(("cache-", "~$"))
    return path.suffix.lower() in SUFFIXES and path.name.lower() not in _DESCRIPTIONS and not is_scratch_file


def candidate_tables(folder: Path) -> list[Path]:
    """List every file in the folder that could be a table of cases."""
    return [path for path in files_in(folder) if is_table(path) and path.is_file()]


def in_split(path: PurePath, split: str) -> bool:
    """Tell whether a relative path has the split's name as a word, as `data/dev-00000.parquet` has "dev"."""
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(split.lower())}(?![a-z0-9])", path.as_posix().lower()))


def check_one_split(name: str, paths: Collection[PurePath]) -> None:
    """Refuse to mix the splits of a data set."""
    splits = [split for split in _SPLITS if any(in_split(path, split) for path in paths)]
    if len(splits) > 1:
        raise RefusalError(f"{name} has the splits {', '.join(splits)}. Choose one, as in --split {splits[-1]}.")


def choose_tables(folder: Path, split: str) -> list[Path]:
    """Choose the files that make up one table: its shards, or a file of the same name in each category's folder."""
    paths = [path.relative_to(folder) for path in candidate_tables(folder)]
    if split:
        paths = [path for path in paths if in_split(path, split)]
        if not paths:
            raise RefusalError(f"{folder.name} has no table of the split '{split}'.")

    shards = [path for path in paths if path.suffix in columnar.SUFFIXES]
    paths = shards or paths
    if not split:
        check_one_split(folder.name, paths)

    if not shards and len({path.name for path in paths}) > 1:
        listed = ", ".join(map(str, paths[:8]))
        raise RefusalError(f"{folder.name} holds several tables: {listed}. Name one as the source, or with --split.")
    return [folder / path for path in paths]


def read_any_table(path: Path, header: Sequence[str]) -> Iterator[Row]:
    """Read one table of any format. The columns in `header` show where its header is."""
    return TableReader(path.parent, None).rows(path, header)


class TableReader:
    """Reads the tables of one data set, and collects what it had to assume."""

    def __init__(self, folder: Path, encoding: str | None) -> None:
        self.notices: list[str] = []
        self._folder = folder
        self._encoding = encoding
        self._cells = columnar.Cells()

    def rows(self, table: Path, header: Sequence[str] | None) -> Iterator[Row]:
        """Yield a table's rows. The columns in `header` show where its header is. With None, that is guessed."""
        name = table.relative_to(self._folder).as_posix()
        if table.suffix in columnar.SUFFIXES:
            return self._columnar_rows(table)
        if table.suffix.lower() == workbook.SUFFIX:
            return tables.grid_rows(name, workbook.sheet_rows(table), header)

        file = tables.read_file(table, self._encoding, name)
        if file.guessed_encoding and file.encoding_notice() not in self.notices:
            self.notices.append(file.encoding_notice())
        return tables.case_rows_of(file, header)

    def _columnar_rows(self, table: Path) -> Iterator[Row]:
        columns = columnar.columns_of(table)
        file_columns = [name for name, holds_files in columns.items() if holds_files]
        plain_columns = [name for name in columns if name not in file_columns]

        for index, (where, row) in enumerate(columnar.read_columnar([table], plain_columns)):
            values = {name: _as_json(row[name]) for name in plain_columns}
            values |= {
                name: EmbeddedCell(self._cells, self._folder, table, where, name, index) for name in file_columns
            }
            yield where, {column_name(name): values[name] for name in columns}


def _as_json(value: object) -> Any:
    """A date becomes text, and NaN an empty cell, so that the value can be stored."""
    return json.loads(json.dumps(value, default=str), parse_constant=lambda _: None)
