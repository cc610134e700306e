"""A folder with `cases.jsonl`, `cases.json` or `cases.csv`, the sources that it names, and perhaps `benchmark.json`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.errors import RefusalError, RowErrors
from benchmarks.importers import files, records
from benchmarks.importers.about import ABOUT, ABOUT_FILE, read_about
from benchmarks.importers.records import CaseRecord, Dataset
from benchmarks.importers.tables import encoding_notice, read_rows

__all__ = ["ABOUT", "ABOUT_FILE", "REQUIRED", "TABLES", "read_dataset", "read_folder", "tables_in"]

TABLES = ("cases.jsonl", "cases.json", "cases.csv")
REQUIRED = ("id", "category", "instruction", "source")
_OWN_COLUMNS = (*REQUIRED, "language", "group", "subcategory")
_SEVERAL = "A case with several sources or turns cannot be imported yet"


def tables_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.name.lower() in TABLES)


def read_dataset(folder: Path, encoding: str | None = None) -> Dataset:
    """`encoding` is that of the table of cases. Without it, it is detected."""
    cases = list(read_folder(folder, encoding))
    about = read_about(folder, {column for case in cases for column in case.extras})
    notices = list(about.warnings)
    if encoding is None and (notice := encoding_notice(_find_table(folder))):
        notices.append(notice)
    return Dataset(folder.resolve().name, cases, about.protocol, about.fields, notices=notices)


def read_folder(folder: Path, encoding: str | None = None) -> Iterator[CaseRecord]:
    """Bad rows are refused together, once the whole table is read."""
    table = _find_table(folder)
    seen: dict[tuple[str, str, str], str] = {}
    found = []
    with RowErrors() as faults:
        for where, row in read_rows(table, REQUIRED, encoding):
            with faults.noting():
                record = _record(folder, where, row)
                identity = (record.language, record.category, record.id)
                if identity in seen:
                    turns = f" {_SEVERAL}." if any(column.startswith("turn") for column in row) else ""
                    raise RefusalError(f"{where}: the id '{record.id}' is already used at {seen[identity]}.{turns}")
                seen[identity] = where
                found.append(record)
    if not found:
        raise RefusalError(f"{table.name} holds no cases.")
    yield from found


def _find_table(folder: Path) -> Path:
    if not folder.is_dir():
        raise RefusalError(f"{folder} is not a folder. Name the folder that holds {', '.join(TABLES)}.")
    if not (found := tables_in(folder)):
        raise RefusalError(f"{folder} holds none of {', '.join(TABLES)}.")
    if len(found) > 1:
        raise RefusalError(f"{folder} holds {' and '.join(path.name for path in found)}. Keep only one.")
    return found[0]


def _record(folder: Path, where: str, row: dict[str, Any]) -> CaseRecord:
    row = {name: value for name, value in row.items() if value not in (None, "", [])}
    for column, value in row.items():
        if _is_several(folder, column, value):
            raise RefusalError(f"{where}: {_SEVERAL} (see '{column}'). Give each case one source and one instruction.")
    row |= {key: row[key][0] for key in ("source", "instruction") if isinstance(row.get(key), list)}
    source = records.text(where, row, "source", 1000)
    origin = f"{where}: {source}"
    return CaseRecord(
        id=records.name(where, row, "id"),
        category=records.name(where, row, "category"),
        instruction=records.text(where, row, "instruction", 8100, required="instruction_a" not in row),
        open_source=files.opener(files.inside(folder, where, source), origin),
        origin=origin,
        language=records.language(where, row, "language"),
        extras={name: value for name, value in row.items() if name not in _OWN_COLUMNS},
        group=records.text(where, row, "group", records.MAX_NAME, required=False),
        subcategory=records.text(where, row, "subcategory", records.MAX_NAME, required=False),
    )


def _is_several(folder: Path, column: str, value: object) -> bool:
    if re.fullmatch(r"(source|instruction)_?[2-9]|sources|instructions", column):
        return True
    if column in ("source", "instruction", "turns") and isinstance(value, list):
        return len(value) > 1
    if column == "turns":
        return str(value) != "1"
    listed = column == "source" and re.search(r"\.\w{3,4}['\"]?\s*[,;|\n].+\.\w{3,4}", str(value)[:1000])
    return bool(listed) and not os.path.lexists(folder / str(value).replace("\0", ""))
