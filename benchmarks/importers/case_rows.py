"""Making a case of one row, whose columns already have our names."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from benchmarks.errors import RefusalError
from benchmarks.importers import files, records
from benchmarks.importers.columns import holds_pictures
from benchmarks.importers.embedded import EmbeddedCell
from benchmarks.importers.masks import open_mask
from benchmarks.importers.records import CaseFile, CaseRecord
from benchmarks.importers.snapshot import files_in
from benchmarks.importers.tables import KEY
from benchmarks.protocols.details import MASK, REFERENCE, TARGET
from benchmarks.protocols.fields import clean_flag, clean_turns

#: The category of a case whose row names none.
ONLY_CATEGORY = "all"
#: The columns that can hold a case's instructions, and those that can hold its first picture.
INSTRUCTION_COLUMN = re.compile(r"instruction|instructions|turns|instruction_a|(?:turn|instruction)_?(\d{1,2})")
SOURCE_COLUMN = re.compile(r"source|sources|source_?1")
_REFERENCE_COLUMN = re.compile(r"references?|(?:reference|source)_?(\d{1,2})")
_PLAIN_COLUMNS = ("id", "category", "language", "group", "subcategory", "instruction", KEY)
#: A separator that follows a file's extension, as in `a.png, b.png`.
_BETWEEN_FILES = re.compile(r"(?:(?<=\.\w{3})|(?<=\.\w{4}))['\"]?\s*[,;|\n]\s*['\"]?")


class CaseMaker:
    """Makes the cases of the tables in one folder.

    `ignored` are those of our optional columns that must stay plain text. With `search`, a file that is not where its
    row says is looked for in the whole folder.
    """

    def __init__(self, folder: Path, ignored: Collection[str], *, search: bool) -> None:
        self._folder = folder
        self._ignored = ignored
        self._search = search

    @staticmethod
    def reads_pictures_in(column: str) -> bool:
        return bool(SOURCE_COLUMN.fullmatch(column) or _REFERENCE_COLUMN.fullmatch(column)) or column in (MASK, TARGET)

    def make(self, table: Path, where: str, cells: Mapping[str, Any], usual_id: str, usual_category: str) -> CaseRecord:
        row = {column: value for column, value in cells.items() if value not in (None, "", [])}
        row = {"id": row.get(KEY, usual_id), "category": usual_category} | row
        set_aside = {column: row.pop(column) for column in self._ignored if column in row}

        turns = _take_turns(where, row)
        source, *references = self._take_inputs(table, where, row)
        pictures = [(REFERENCE, reference) for reference in references]
        for role in (MASK, TARGET):
            pictures += [(role, file) for file in self._take_single(table, where, row, role)]
        hidden = _take_hidden(where, row)

        extras = {column: value for column, value in (row | set_aside).items() if column not in _PLAIN_COLUMNS}
        return CaseRecord(
            id=records.name(where, row, "id"),
            category=records.name(where, row, "category"),
            instruction=records.text(
                where, row, "instruction", 8100, required=not turns and "instruction_a" not in row
            ),
            open_source=source.open,
            origin=source.origin,
            language=records.language(where, row, "language"),
            extras={column: value for column, value in extras.items() if not isinstance(value, EmbeddedCell)},
            group=records.text(where, row, "group", records.MAX_NAME, required=False),
            subcategory=records.text(where, row, "subcategory", records.MAX_NAME, required=False),
            turns=turns,
            pictures=tuple(pictures),
            hidden=hidden,
        )

    def _take_inputs(self, table: Path, where: str, row: dict[str, Any]) -> list[CaseFile]:
        """Remove the source and the references from the row. Of several sources, all but the first are references."""
        inputs = []
        for column in sorted(filter(SOURCE_COLUMN.fullmatch, row)):
            inputs += self._files(table, where, column, row.pop(column))
        if not inputs:
            raise RefusalError(f"{where}: 'source' is missing.")

        for column in _numbered(_REFERENCE_COLUMN, row):
            if holds_pictures(row[column]):
                inputs += self._files(table, where, column, row.pop(column))
        return inputs

    def _take_single(self, table: Path, where: str, row: dict[str, Any], column: str) -> list[CaseFile]:
        if not holds_pictures(row.get(column)):
            return []

        pictures = self._files(table, where, column, row.pop(column))
        if len(pictures) > 1:
            raise RefusalError(f"{where}: '{column}' holds {len(pictures)} pictures, and a case can have one.")
        if column == MASK:
            return [CaseFile(partial(open_mask, mask.open), mask.origin) for mask in pictures]
        return pictures

    def _files(self, table: Path, where: str, column: str, cell: object) -> list[CaseFile]:
        if isinstance(cell, EmbeddedCell):
            return [CaseFile(open_file, f"{where}: '{cell.column}'") for open_file in cell.openers()]

        case_files = []
        for item in self._file_names(table, cell):
            name = records.text(where, {column: item}, column, 1000)
            origin = f"{where}: {name}"
            case_files.append(CaseFile(files.opener(self._find(table, where, name), origin), origin))
        return case_files

    def _file_names(self, table: Path, cell: object) -> list[Any]:
        """Split a cell that lists several files. A single file may have a name that looks like such a list."""
        if isinstance(cell, list):
            return cell
        if not isinstance(cell, str) or os.path.lexists(table.parent / cell[:1000].replace("\0", "")):
            return [cell]

        is_written_list = cell.startswith("[") and cell.endswith("]")
        return _BETWEEN_FILES.split(cell.strip("[] '\"") if is_written_list else cell)

    def _find(self, table: Path, where: str, name: str) -> Path:
        """A path starts at its table's folder. With `search`, it may be the end of any one file's path instead."""
        path = files.inside(table.parent, where, name)
        parts = files.path_parts(name)
        if not self._search or os.path.lexists(path) or not parts:
            return path

        fitting = [file for file in self._files_by_name[parts[-1]] if file.parts[-len(parts) :] == parts]
        if len(fitting) > 1:
            first, second = (file.relative_to(self._folder) for file in fitting[:2])
            raise RefusalError(f"{where}: {name} could be {first} or {second}. Map its column to a longer path.")
        return fitting[0] if fitting else path

    @cached_property
    def _files_by_name(self) -> defaultdict[str, list[Path]]:
        by_name = defaultdict(list)
        for path in files_in(self._folder):
            by_name[path.name].append(path)
        return by_name


def _numbered(pattern: re.Pattern[str], row: Mapping[str, Any]) -> dict[str, int]:
    """The columns that fit the pattern, in the order of their numbers. One without a number has 0."""
    numbers = {column: int(match[1] or 0) for column in row if (match := pattern.fullmatch(column))}
    return dict(sorted(numbers.items(), key=lambda item: item[1]))


def _take_turns(where: str, row: dict[str, Any]) -> tuple[str, ...]:
    """Remove a case's turns from its row. A case of one turn gets none, and has its text left in `instruction`."""
    instructions = _listed_instructions(where, row) or _numbered_instructions(where, row)
    if len(instructions) == 1:
        row["instruction"] = instructions[0]
    if len(instructions) < 2:
        return ()

    try:
        return clean_turns(instructions)
    except RefusalError as error:
        raise RefusalError(f"{where}: {error}") from error


def _listed_instructions(where: str, row: dict[str, Any]) -> list[Any]:
    """Read a list of instructions. A text is a JSON list, or has one on each line."""
    for column in ("turns", "instructions"):
        cell = row.get(column)
        if cell is None or str(cell).isdecimal():  # Some tables count their turns here.
            continue

        row.pop(column)
        if isinstance(cell, str) and cell.startswith("["):
            with suppress(ValueError, RecursionError):
                cell = json.loads(cell)
        items = cell if isinstance(cell, list) else [line for line in str(cell).splitlines() if line.strip()]
        items = [item.get("instruction", item) if isinstance(item, dict) else item for item in items]

        if row.get("instruction", items[:1]) not in (items[:1], items, *items[:1]):
            raise RefusalError(f"{where}: 'instruction' is not the first of '{column}'. List all turns there alone.")
        return items

    return row.pop("instruction") if isinstance(row.get("instruction"), list) else []


def _numbered_instructions(where: str, row: dict[str, Any]) -> list[Any]:
    """Read columns such as `turn1` and `turn2`. `instruction` can stand for the first."""
    numbers = {column: number for column, number in _numbered(INSTRUCTION_COLUMN, row).items() if number}
    by_number = {number: row.pop(column) for column, number in numbers.items()}
    if by_number and "instruction" in row:
        by_number.setdefault(1, row["instruction"])

    stated_count = int(row["turns"]) if "turns" in row else 1
    if stated_count > max(by_number, default=1):
        raise RefusalError(f"{where}: 'turns' must list the instruction of each turn, and not count them.")
    return [by_number.get(number, "") for number in range(1, max(by_number, default=0) + 1)]


def _take_hidden(where: str, row: dict[str, Any]) -> bool:
    """A case is in the hidden split if its column `hidden` is true, or its `split` is "hidden"."""
    if str(row.get("split")).strip().lower() == "hidden":
        del row["split"]
        return True

    try:
        return clean_flag("hidden", row.pop("hidden", ""))
    except RefusalError as error:
        raise RefusalError(f"{where}: {error}") from error
