"""The cases and data sets that every importer returns, and the checks of a row's cells that importers share."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Any

from editrank.cases.archive_names import is_unreadable
from editrank.cases.languages import DEFAULT_LANGUAGE, language_code
from editrank.errors import RefusalError, RowErrors
from editrank.protocols.base import Protocol
from editrank.protocols.fields import clean_text
from editrank.text import without_direction_marks

MAX_NAME = 100
#: Opens a source file. Importers return these, so that no picture is read before it is needed.
Opener = Callable[[], IO[bytes]]


@dataclass(frozen=True)
class CaseFile:
    """One of a case's files, before it is stored."""

    open: Opener
    #: Names it in messages, such as "cases.csv, line 4: masks/7.png".
    origin: str


@dataclass(frozen=True)
class CaseRecord:
    """One case as an importer read it, before it is stored."""

    id: str
    #: This is also the case's folder in an upload.
    category: str
    instruction: str
    open_source: Opener
    #: Names the record's source in messages, such as "cases.csv, line 4: source/7.png".
    origin: str
    language: str = DEFAULT_LANGUAGE
    extras: Mapping[str, Any] = field(default_factory=dict)
    #: A group lies above the category, and a subcategory below it. Neither is a folder in an upload.
    group: str = ""
    subcategory: str = ""
    #: The instruction of each turn, for a case of several. `instruction` is then not used.
    turns: tuple[str, ...] = ()
    #: Its references, mask and target, in that order. Each comes with its role from `protocols.details`.
    pictures: tuple[tuple[str, CaseFile], ...] = ()
    #: It is in the hidden split of a challenge.
    hidden: bool = False

    @property
    def where(self) -> str:
        """The place of the case's row, such as "cases.csv, line 4", for messages."""
        return self.origin.partition(": ")[0]


@dataclass(frozen=True)
class Dataset:
    """One benchmark's cases, as a source gave them."""

    slug: str
    records: Sequence[CaseRecord]
    #: The protocol's key. None leaves the choice to the admin.
    protocol: str | None = None
    #: Values for the benchmark's own fields, such as its name, licence and private columns.
    about: Mapping[str, Any] = field(default_factory=dict)
    #: The authors' number of cases in each language, by category, or under "" where only the sum is known.
    published: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    #: Display names for the categories whose keys do not read well.
    names: Mapping[str, str] = field(default_factory=dict)
    #: Whole sentences for the person who imports, about what the importer had to assume.
    notices: Sequence[str] = ()
    #: The protocol itself, where it came as a file.
    definition: Protocol | None = None


class BadRowsError(RefusalError):
    """A table has bad rows. `dataset` holds the others, so that an import can list their faults too."""

    def __init__(self, faults: RowErrors, dataset: Dataset) -> None:
        super().__init__(str(faults.refusal()))
        self.faults = faults
        self.dataset = dataset


def text(where: str, row: Mapping[str, Any], column: str, limit: int = 4000, *, required: bool = True) -> str:
    """Return a cell as clean text of at most `limit` characters. A refusal starts with `where`."""
    value = row.get(column)
    try:
        cleaned = "" if value is None else clean_text(column, value, limit)
    except RefusalError as error:
        raise RefusalError(f"{where}: {error}") from error
    if required and not cleaned:
        raise RefusalError(f"{where}: '{column}' is missing.")
    return cleaned


def name(where: str, row: Mapping[str, Any], column: str) -> str:
    """Return a cell that must be usable as the name of a file or a folder, such as an id or a category."""
    cleaned = without_direction_marks(text(where, row, column, MAX_NAME)).strip()
    if is_unreadable(cleaned):
        raise RefusalError(
            f"{where}: the {column} {cleaned!r} has characters that could not be read. If it comes from a folder's "
            "name in an archive, give it in a column, or pack the archive with names in UTF-8."
        )
    if not is_file_name(cleaned):
        raise RefusalError(f"{where}: the {column} {cleaned!r} cannot be a file name (no slash, no leading dot).")
    return cleaned


def is_file_name(found: str) -> bool:
    """Tell whether a text can name a file or a folder, as ids and categories do in every upload."""
    return bool(found) and not re.search(r"[/\\\x00-\x1f]", found) and not found.startswith(".")


def language(where: str, row: Mapping[str, Any], column: str) -> str:
    """Return a cell as a language code. An empty cell means the default language."""
    cell = text(where, row, column, required=False)
    code = language_code(cell or DEFAULT_LANGUAGE)
    if not code:
        raise RefusalError(f"{where}: '{column}' must be a short code such as 'en'.")
    return code
