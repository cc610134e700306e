"""Finding the tables of cases in a folder, and reading their rows whatever their format."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

from editrank.cases.embedded import EmbeddedCell
from editrank.cases.options import TableOptions
from editrank.cases.snapshot import files_in
from editrank.cases.tables import columnar, text_files, workbook
from editrank.cases.tables.decoding import Notify, log_notice
from editrank.cases.tables.limits import ON_A_SITE, TableLimits, Tally
from editrank.cases.tables.text_files import Row, RowOrFault
from editrank.errors import RefusalError

SUFFIXES = (*text_files.TABLE_SUFFIXES, workbook.SUFFIX, *columnar.SUFFIXES)
SPLITS = ("train", "dev", "val", "validation", "test")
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


def check_one_split(name: str, paths: Collection[PurePath], options: TableOptions) -> None:
    """Refuse to mix files that are named after different splits."""
    splits = [split for split in SPLITS if any(in_split(path, split) for path in paths)]
    if len(splits) > 1:
        unknown = f", and not '{options.split}'" if options.split else ""
        example = options.advice(split=splits[-1])
        raise RefusalError(f"{name} has the splits {', '.join(splits)}{unknown}. Choose one, as in {example}")


def choose_tables(folder: Path, options: TableOptions, notify: Notify) -> list[Path]:
    """Choose the files that make up one table: its shards, or one file in each category's folder.

    Where no file is named after the wanted split, it is left to the table's sheets and rows.
    """
    name = folder.resolve().name
    all_paths = [path.relative_to(folder) for path in candidate_tables(folder)]
    of_split = [path for path in all_paths if options.split and in_split(path, options.split)]
    candidates = of_split or all_paths

    shards = [path for path in candidates if path.suffix in columnar.SUFFIXES]
    paths = shards or candidates
    if not of_split:
        check_one_split(name, paths, options)

    options.limits.check_files(name, len(paths))
    if others := sorted(set(candidates) - set(paths)):
        notify(f"Only the Parquet and Arrow files were read. These tables were left out: {_listed(others)}.")
    if not shards and not _is_one_table(paths):
        example = options.advice(split=paths[0].stem)
        raise RefusalError(f"{name} holds several tables: {_listed(paths)}. Choose one by its name, as in {example}")
    return [folder / path for path in paths]


def _is_one_table(paths: Sequence[Path]) -> bool:
    """Tell whether the files all have one name, or each has a subfolder to itself."""
    folders = {path.parent for path in paths}
    has_own_folders = len(folders) == len(paths) and Path() not in folders
    return has_own_folders or len({path.name for path in paths}) == 1


def _listed(paths: Sequence[Path]) -> str:
    return ", ".join(map(str, paths[:8])) + (f" and {len(paths) - 8:,} more" if len(paths) > 8 else "")


def read_any_table(
    path: Path, header: Sequence[str], encoding: str | None = None, notify: Notify = log_notice
) -> Iterator[RowOrFault]:
    """Read one short table of any format. The columns in `header` show where its header is."""
    return TableReader(path.parent, encoding, notify, ON_A_SITE).rows(path, header)


class TableReader:
    """Reads the tables of one data set, and tells `notify` what it leaves out."""

    def __init__(
        self, folder: Path, encoding: str | None, notify: Notify, limits: TableLimits, split: str = ""
    ) -> None:
        self._tally = Tally(limits)
        self._folder = folder
        self._split = split
        self._encoding = encoding
        self._notify = notify
        self._cells = columnar.Cells()

    def rows(self, table: Path, header: Sequence[str] | None) -> Iterator[RowOrFault]:
        for rows in self.sheets(table, header).values():
            yield from rows

    def sheets(self, table: Path, header: Sequence[str] | None) -> Mapping[str, Iterable[RowOrFault]]:
        """Return the rows of each sheet by its title. A table that is no workbook has one sheet, without a title.

        The columns in `header` show where the header is. With None, that is guessed.
        """
        name = table.relative_to(self._folder).as_posix()
        if table.suffix.lower() != workbook.SUFFIX and table.suffix not in columnar.SUFFIXES:
            data = text_files.read_bytes(table)
            rows = text_files.parse_rows(
                name, data, header, self._tally, self._encoding, self._notify, may_be_keyed=True
            )
            return {"": rows}

        if self._encoding:
            self._notify(f"An encoding is for text files, so it was not used for a {table.suffix} file.")
        if table.suffix.lower() == workbook.SUFFIX:
            return workbook.read_sheets(name, table, header, self._tally, self._notify, self._is_of_split)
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
