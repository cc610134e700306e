"""What every importer yields."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Any

from benchmarks.errors import RefusalError
from benchmarks.languages import DEFAULT_LANGUAGE, language_code
from benchmarks.protocols.fields import clean_text
from benchmarks.text import without_direction_marks

MAX_NAME = 100
Opener = Callable[[], IO[bytes]]


@dataclass(frozen=True)
class CaseRecord:
    id: str
    #: Its folder in an upload.
    category: str
    instruction: str
    open_source: Opener
    #: Names the record's source in messages, such as "cases.csv, line 4: source/7.png".
    origin: str
    language: str = DEFAULT_LANGUAGE
    extras: Mapping[str, Any] = field(default_factory=dict)
    #: A category above its own, or one below it. Neither is a folder.
    group: str = ""
    subcategory: str = ""

    @property
    def where(self) -> str:
        return self.origin.partition(": ")[0]


@dataclass(frozen=True)
class Dataset:
    """One benchmark's cases, as a source gave them."""

    slug: str
    records: Sequence[CaseRecord]
    #: None leaves it to the admin.
    protocol: str | None = None
    #: Values for the benchmark's own fields, such as its name, licence and private columns.
    about: Mapping[str, Any] = field(default_factory=dict)
    #: The authors' number of cases in each language, by category, or under "" where only the sum is known.
    published: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    #: Where a category's key does not read well.
    names: Mapping[str, str] = field(default_factory=dict)
    #: Whole sentences for the person who imports, about what the importer had to assume.
    notices: Sequence[str] = ()


def text(where: str, row: Mapping[str, Any], column: str, limit: int = 4000, *, required: bool = True) -> str:
    value = row.get(column)
    try:
        found = "" if value is None else clean_text(column, value, limit)
    except RefusalError as error:
        raise RefusalError(f"{where}: {error}") from error
    if required and not found:
        raise RefusalError(f"{where}: '{column}' is missing.")
    return found


def name(where: str, row: Mapping[str, Any], column: str) -> str:
    found = without_direction_marks(text(where, row, column, MAX_NAME)).strip()
    if not is_file_name(found):
        raise RefusalError(f"{where}: the {column} {found!r} cannot be a file name (no slash, no leading dot).")
    return found


def is_file_name(found: str) -> bool:
    """Ids and categories become file and folder names in every upload."""
    return bool(found) and not re.search(r"[/\\\x00-\x1f]", found) and not found.startswith(".")


def language(where: str, row: Mapping[str, Any], column: str) -> str:
    if not (code := language_code(text(where, row, column, required=False) or DEFAULT_LANGUAGE)):
        raise RefusalError(f"{where}: '{column}' must be a short code such as 'en'.")
    return code
