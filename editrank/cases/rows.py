"""Making a case of one row, whose columns already have our names."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from editrank.cases import files, records
from editrank.cases.masks import mask_in_cell
from editrank.cases.options import holds_pictures
from editrank.cases.records import CaseFile, CaseRecord
from editrank.cases.tables.reader import EmbeddedCell
from editrank.cases.tables.text_files import KEY
from editrank.errors import RefusalError
from editrank.protocols.base import MASK, REFERENCE, TARGET
from editrank.protocols.fields import clean_flag, clean_turns, listed_items, written_list

#: The category of a case whose row names none.
ONLY_CATEGORY = "all"
_TURN_COLUMN = re.compile(r"(?:turn|instruction)_?(\d{1,2})")
#: The columns that can hold a case's instructions, and those that can hold its first picture.
INSTRUCTION_COLUMN = re.compile(rf"instruction|instructions|turns|instruction_a|{_TURN_COLUMN.pattern}")
SOURCE_COLUMN = re.compile(r"source|sources|source_?[01]")
_REFERENCE_COLUMN = re.compile(r"references?|(?:reference|source)_?(\d{1,2})")
_PLAIN_COLUMNS = ("id", "category", "language", "group", "subcategory", "instruction", KEY)
#: A separator that follows a file's extension, as in `a.png, b.png`.
_BETWEEN_FILES = re.compile(r"(?:(?<=\.\w{3})|(?<=\.\w{4}))['\"]?\s*[,;|\n]\s*['\"]?")


def reads_pictures_in(column: str) -> bool:
    return bool(SOURCE_COLUMN.fullmatch(column) or _REFERENCE_COLUMN.fullmatch(column)) or column in (MASK, TARGET)


class CaseMaker:
    """Makes the cases of the tables in one folder.

    `columns` are all that the tables have, and `ignored` those of ours that must stay plain text. With `search`, a file
    that is not where its row says is looked for in the whole folder.
    """

    def __init__(self, folder: Path, columns: Collection[str], ignored: Collection[str], *, search: bool) -> None:
        self._folder = folder
        self._ignored = ignored
        self._search = search
        self._index = files.FileIndex(lambda: files.files_in(folder))
        # A table may number its columns from 0 or from 1.
        self._first_turn = 0 if 0 in _numbered(_TURN_COLUMN, columns).values() else 1
        self._first_source = 0 if "source_0" in columns or "source0" in columns else 1

    def make(self, table: Path, where: str, cells: Mapping[str, Any], usual_id: str, usual_category: str) -> CaseRecord:
        row = {column: value for column, value in cells.items() if value not in (None, "", [], "[]")}
        set_aside = {column: row.pop(column) for column in self._ignored if column in row}
        row = {"id": row.get(KEY, usual_id), "category": usual_category} | row

        with records.at_row(where):
            turns = _take_turns(row, self._first_turn)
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
        for column in ("source", "sources", f"source{self._first_source}", f"source_{self._first_source}"):
            if column in row:
                inputs += self._files(table, where, column, row.pop(column))
        if not inputs:
            raise RefusalError(f"{where}: 'source' is missing.")

        for column in _numbered(_REFERENCE_COLUMN, row):
            if holds_pictures(row[column]):
                inputs += self._files(table, where, column, row.pop(column))
        return inputs

    def _take_single(self, table: Path, where: str, row: dict[str, Any], column: str) -> list[CaseFile]:
        if not holds_pictures(row.get(column)):
            if column == MASK and (written_mask := mask_in_cell(row.get(column), where)):
                del row[column]
                return [written_mask]
            return []

        pictures = self._files(table, where, column, row.pop(column))
        if len(pictures) > 1:
            raise RefusalError(f"{where}: '{column}' holds {len(pictures)} pictures, and a case can have one.")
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

        is_bracketed = cell.startswith("[") and cell.endswith("]")
        return written_list(cell) or _BETWEEN_FILES.split(cell.strip("[] '\"") if is_bracketed else cell)

    def _find(self, table: Path, where: str, name: str) -> Path:
        """A path starts at its table's folder. With `search`, it may be the end of any one file's path instead."""
        path = files.inside(table.parent, where, name)
        parts = files.path_parts(name)
        if not self._search or os.path.lexists(path) or not parts:
            return path

        fitting = self._index.ending_in(parts)
        if len(fitting) > 1:
            first, second = (file.relative_to(self._folder) for file in fitting[:2])
            raise RefusalError(f"{where}: {name} could be {first} or {second}. Map its column to a longer path.")
        return fitting[0] if fitting else path


def _numbered(pattern: re.Pattern[str], columns: Collection[str]) -> dict[str, int]:
    """The columns that fit the pattern, in the order of their numbers. One without a number has -1."""
    numbers = {column: int(match[1] or -1) for column in columns if (match := pattern.fullmatch(column))}
    return dict(sorted(numbers.items(), key=lambda item: item[1]))


def _take_turns(row: dict[str, Any], first_number: int) -> tuple[str, ...]:
    """Remove a case's turns from its row. A case of one turn gets none, and has its text left in `instruction`."""
    instructions = _take_instructions(row, first_number)
    if len(instructions) > 1:
        return clean_turns(instructions)

    if instructions:
        row["instruction"] = instructions[0]
    return ()


def _take_instructions(row: dict[str, Any], first_number: int) -> list[Any]:
    """Read the instructions from whichever columns hold them. Where several do, they must agree."""
    own_cell = row.pop("instruction", None)
    own = [] if own_cell is None else _texts_of(written_list(own_cell) or [own_cell])

    lists = {}
    for column in ("turns", "instructions"):
        if column in row and not str(row[column]).isdecimal():  # Some tables count their turns here.
            lists[f"'{column}'"] = _texts_of(listed_items(column, row.pop(column)))
    if numbered := _take_numbered_turns(row, first_number, own[:1]):
        lists["the numbered turns"] = numbered

    name, instructions = next(iter(lists.items()), ("", own))
    if any(other != instructions for other in lists.values()):
        raise RefusalError(f"{' and '.join(lists)} hold different instructions. List all turns in one of them.")
    if own and own not in (instructions, instructions[:1]):
        raise RefusalError(f"'instruction' is not the first of {name}. List all turns there alone.")
    if int(row.get("turns", 1)) > max(len(instructions), 1):
        raise RefusalError("'turns' must list the instruction of each turn, and not count them.")
    return instructions


def _texts_of(items: list[Any]) -> list[Any]:
    return [item.get("instruction", item) if isinstance(item, dict) else item for item in items]


def _take_numbered_turns(row: dict[str, Any], first_number: int, stand_in: list[Any]) -> list[Any]:
    """Read columns such as `turn1` and `turn2`. The text in `stand_in` serves where the first is missing."""
    by_number: dict[int, Any] = {}
    for column, number in _numbered(_TURN_COLUMN, row).items():
        if number in by_number:
            raise RefusalError(f"'{column}' and another column are both turn {number}. Keep one.")
        by_number[number] = row.pop(column)

    if not by_number:
        return []
    if stand_in:
        by_number.setdefault(first_number, stand_in[0])

    numbers = range(first_number, max(by_number) + 1)
    for number in numbers:
        if number not in by_number:
            raise RefusalError(f"Turn {number} has no instruction.")
    return [by_number[number] for number in numbers]


def _take_hidden(where: str, row: dict[str, Any]) -> bool:
    """A case is in the hidden split if its column `hidden` is true, or its `split` is "hidden"."""
    if str(row.get("split")).strip().lower() == "hidden":
        del row["split"]
        return True

    with records.at_row(where):
        return clean_flag("hidden", row.pop("hidden", ""))
