"""Import a benchmark in EditRank's own format.

That is a folder with `cases.jsonl`, `cases.json` or `cases.csv`, the source files that this table names,
and perhaps a `benchmark.json`.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.errors import RefusalError, RowErrors
from benchmarks.importers import files, records
from benchmarks.importers.about import ABOUT, ABOUT_FILE, read_about
from benchmarks.importers.decoding import TextFile
from benchmarks.importers.records import CaseRecord, Dataset
from benchmarks.importers.tables import read_file, rows_of

__all__ = ["ABOUT", "ABOUT_FILE", "REQUIRED", "TABLES", "read_dataset", "read_folder", "tables_in"]

TABLES = ("cases.jsonl", "cases.json", "cases.csv")
REQUIRED = ("id", "category", "instruction", "source")
#: Every other column goes into a case's `extras`.
_OWN_COLUMNS = (*REQUIRED, "language", "group", "subcategory")
_SEVERAL = "A case with several sources or turns cannot be imported yet"
#: Two file names with a separator between them, such as `a.png, b.png`.
_LIST_OF_FILES = re.compile(r"\.\w{3,4}['\"]?\s*[,;|\n].+\.\w{3,4}")


def tables_in(folder: Path) -> list[Path]:
    """List the folder's tables of cases. A folder that can be imported has exactly one."""
    return sorted(path for path in folder.iterdir() if path.name.lower() in TABLES)


def read_dataset(folder: Path, encoding: str | None = None) -> Dataset:
    """Read a folder's cases and its `benchmark.json`. The table's encoding is detected unless it is given."""
    table = read_file(_find_table(folder), encoding)
    cases = _read_cases(folder, table)

    extra_columns: set[str] = set()
    for case in cases:
        extra_columns.update(case.extras)
    about = read_about(folder, extra_columns)

    notices = list(about.warnings)
    if table.guessed_encoding:
        notices.append(table.encoding_notice())
    return Dataset(folder.resolve().name, cases, about.protocol, about.fields, notices=notices)


def read_folder(folder: Path, encoding: str | None = None) -> Iterator[CaseRecord]:
    """Read only the cases of a folder."""
    yield from _read_cases(folder, read_file(_find_table(folder), encoding))


def _find_table(folder: Path) -> Path:
    if not folder.is_dir():
        raise RefusalError(f"{folder} is not a folder. Name the folder that holds {', '.join(TABLES)}.")

    tables = tables_in(folder)
    if not tables:
        raise RefusalError(f"{folder} holds none of {', '.join(TABLES)}.")
    if len(tables) > 1:
        raise RefusalError(f"{folder} holds {' and '.join(path.name for path in tables)}. Keep only one.")
    return tables[0]


def _read_cases(folder: Path, table: TextFile) -> list[CaseRecord]:
    """Make a case of each row. Bad rows are refused together, once the whole table is read."""
    first_use: dict[tuple[str, str, str], str] = {}
    cases = []
    with RowErrors() as errors:
        for where, row in rows_of(table, REQUIRED):
            with errors.noting():
                case = _make_case(folder, where, row)
                identity = (case.language, case.category, case.id)
                if identity in first_use:
                    has_turns = any(column.startswith("turn") for column in row)
                    advice = f" {_SEVERAL}." if has_turns else ""
                    raise RefusalError(f"{where}: the id '{case.id}' is already used at {first_use[identity]}.{advice}")
                first_use[identity] = where
                cases.append(case)

    if not cases:
        raise RefusalError(f"{table.name} holds no cases.")
    return cases


def _make_case(folder: Path, where: str, row: dict[str, Any]) -> CaseRecord:
    row = {column: value for column, value in row.items() if value not in (None, "", [])}
    for column, value in row.items():
        if _has_several_inputs(folder, column, value):
            raise RefusalError(f"{where}: {_SEVERAL} (see '{column}'). Give each case one source and one instruction.")

    # A list that has come this far holds a single item.
    for column in ("source", "instruction"):
        if isinstance(row.get(column), list):
            row[column] = row[column][0]

    source = records.text(where, row, "source", 1000)
    origin = f"{where}: {source}"
    return CaseRecord(
        id=records.name(where, row, "id"),
        category=records.name(where, row, "category"),
        instruction=records.text(where, row, "instruction", 8100, required="instruction_a" not in row),
        open_source=files.opener(files.inside(folder, where, source), origin),
        origin=origin,
        language=records.language(where, row, "language"),
        extras={column: value for column, value in row.items() if column not in _OWN_COLUMNS},
        group=records.text(where, row, "group", records.MAX_NAME, required=False),
        subcategory=records.text(where, row, "subcategory", records.MAX_NAME, required=False),
    )


def _has_several_inputs(folder: Path, column: str, value: object) -> bool:
    """Tell whether a cell shows that its case has several sources, or several turns of instructions."""
    if re.fullmatch(r"(source|instruction)_?[2-9]|sources|instructions", column):
        return True
    if column in ("source", "instruction", "turns") and isinstance(value, list):
        return len(value) > 1
    if column == "turns":
        return str(value) != "1"
    if column == "source" and _LIST_OF_FILES.search(str(value)[:1000]):
        # A single file may have a name that looks like a list.
        return not os.path.lexists(folder / str(value).replace("\0", ""))
    return False
