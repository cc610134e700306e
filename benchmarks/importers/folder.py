"""A folder with `cases.jsonl`, `cases.json` or `cases.csv`, and the source pictures that it names."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from benchmarks.errors import RefusalError
from benchmarks.importers.records import DEFAULT_LANGUAGE, CaseRecord
from benchmarks.importers.tables import read_rows

TABLES = ("cases.jsonl", "cases.json", "cases.csv")
REQUIRED = ("id", "category", "instruction", "source")
MAX_NAME = 100
MAX_INSTRUCTION = 4000


def read_folder(folder: Path) -> Iterator[CaseRecord]:
    table = _find_table(folder)
    seen: dict[tuple[str, str, str], str] = {}
    for where, row in read_rows(table, REQUIRED):
        record = _record(folder, where, row)
        identity = (record.language, record.category, record.id)
        if identity in seen:
            raise RefusalError(f"{where}: the id '{record.id}' is already used at {seen[identity]}.")
        seen[identity] = where
        yield record
    if not seen:
        raise RefusalError(f"{table.name} holds no cases.")


def _find_table(folder: Path) -> Path:
    if not folder.is_dir():
        raise RefusalError(f"{folder} is not a folder. Name the folder that holds {', '.join(TABLES)}.")
    found = sorted(path for path in folder.iterdir() if path.name.lower() in TABLES)
    if not found:
        raise RefusalError(f"{folder} holds none of {', '.join(TABLES)}.")
    if len(found) > 1:
        raise RefusalError(f"{folder} holds {' and '.join(path.name for path in found)}. Keep only one.")
    return found[0]


def _record(folder: Path, where: str, row: dict[str, Any]) -> CaseRecord:
    row = {name: value for name, value in row.items() if value not in (None, "")}
    source = _text(where, row, "source", 1000)
    path = _source_path(folder, where, source)
    language = str(row.get("language", DEFAULT_LANGUAGE)).strip().lower()
    if not re.fullmatch(r"[a-z]{2,3}(-[a-z]{2,4})?", language):
        raise RefusalError(f"{where}: 'language' must be a short code such as 'en'.")

    def open_source() -> IO[bytes]:
        try:
            return path.open("rb")
        except OSError as error:
            raise RefusalError(f"{where}: {source} cannot be read: {error.strerror}.") from error

    return CaseRecord(
        id=_name(where, row, "id"),
        category=_name(where, row, "category"),
        instruction=_text(where, row, "instruction", MAX_INSTRUCTION),
        open_source=open_source,
        origin=f"{where}: {source}",
        language=language,
        extras={name: value for name, value in row.items() if name not in (*REQUIRED, "language")},
    )


def _text(where: str, row: dict[str, Any], column: str, limit: int) -> str:
    value = row.get(column, "")
    if type(value) not in (str, int):
        raise RefusalError(f"{where}: '{column}' must be one piece of text.")
    text = unicodedata.normalize("NFC", str(value)).replace("\xa0", " ").strip()
    if not text:
        raise RefusalError(f"{where}: '{column}' is missing.")
    if len(text) > limit:
        raise RefusalError(f"{where}: '{column}' is longer than the limit of {limit} characters.")
    if re.search(r"[\x00\ud800-\udfff]", text):
        raise RefusalError(f"{where}: '{column}' holds a character that is not text.")
    return text


def _name(where: str, row: dict[str, Any], column: str) -> str:
    """Ids and categories become file and folder names in every upload."""
    name = _text(where, row, column, MAX_NAME)
    if re.search(r"[/\\\x00-\x1f]", name) or name.startswith("."):
        raise RefusalError(f"{where}: the {column} {name!r} cannot be a file name (no slash, no leading dot).")
    return name


def _source_path(folder: Path, where: str, source: str) -> Path:
    # Links are followed, since hub downloads are made of them, but the table itself cannot point outside.
    root = Path(os.path.normpath(folder.absolute()))
    path = Path(os.path.normpath(root / source.replace("\\", "/")))
    if not path.is_relative_to(root):
        raise RefusalError(f"{where}: {source} lies outside the benchmark's folder.")
    decomposed = root / unicodedata.normalize("NFD", str(path.relative_to(root)))
    return decomposed if not os.path.lexists(path) and os.path.lexists(decomposed) else path
