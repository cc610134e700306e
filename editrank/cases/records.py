"""The cases that every importer returns, the checks of their cells, and their placing in categories."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any, Generic, TypeVar

from editrank.cases.archive_names import is_unreadable
from editrank.cases.languages import DEFAULT_LANGUAGE, language_code
from editrank.errors import RefusalError, RowErrors
from editrank.protocols.base import CaseDetails, Protocol
from editrank.protocols.fields import clean_text
from editrank.text import fold_case, fold_name, without_direction_marks

MAX_NAME = 100
#: Opens a source file. Importers return these, so that no picture is read before it is needed.
Opener = Callable[[], IO[bytes]]
#: A category. It has a `key`, a `parent`, a `folder`, a `position` and the flag `own_folder`.
C = TypeVar("C", bound=Any)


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
    #: Its references, mask and target, in that order. Each comes with its role from `protocols.base.ROLES`.
    pictures: tuple[tuple[str, CaseFile], ...] = ()
    #: It is in the hidden split of a challenge.
    hidden: bool = False
    #: The hash by which its source is known, if the importer has one. Otherwise the file is hashed.
    source_sha256: str = ""

    @property
    def where(self) -> str:
        """The place of the case's row, such as "cases.csv, line 4", for messages."""
        return self.origin.partition(": ")[0]

    @property
    def details(self) -> CaseDetails[CaseFile]:
        categories = tuple(filter(None, (self.subcategory, self.category, self.group)))
        return CaseDetails(categories, self.turns, self.pictures)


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
    #: The categories' display names in the paper's order. One that is left out is named after its key.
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


@contextmanager
def at_row(where: str) -> Iterator[None]:
    """Put a row's place in front of any refusal from this block."""
    try:
        yield
    except RefusalError as error:
        raise RefusalError(f"{where}: {error}") from error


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


def one_of(where: str, row: Mapping[str, Any], column: str, keys: Collection[str]) -> str:
    """Return the one of `keys` that a cell names, in any letter case."""
    cell = text(where, row, column, MAX_NAME)
    for key in keys:
        if fold_name(key) == fold_name(cell):
            return key
    raise RefusalError(f"{where}: the {column} '{cell}' is none of: {', '.join(keys)}.")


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


class CategoryFinder(Generic[C]):
    """Finds each case's category, and adds those that are new. There are two levels at most."""

    def __init__(self, existing: Iterable[C], names: Mapping[str, str], create: Callable[..., C]) -> None:
        """`names` holds the names that pages show, by category key, where the key itself does not read well.

        `create` makes a new category from its fields.
        """
        self._names = names
        self._create = create
        self._categories = {category.key: category for category in existing}

        self._first_spellings: dict[str, str] = {}
        for key in self._categories:
            self.spelled(key)

    def spelled(self, key: str) -> str:
        """The spelling under which a category's key is stored.

        Letter case and width do not tell categories apart, and the first spelling that was seen is kept.
        """
        if key not in self._categories:  # a stored key stays as it is, since uploads use it
            key = without_direction_marks(key) or key

        first_spelling = self._first_spellings.setdefault(fold_case(key), key)
        return key if key in self._categories else first_spelling

    def place(self, where: str, group: str, category: str, subcategory: str) -> C:
        """Find or add a case's category, with its group above it or its subcategory below it."""
        with at_row(where):
            parent = None
            if group and self.spelled(category) != self.spelled(group):
                parent = self.get(group, None)

            found = self.get(category, parent)
            if not found.own_folder:
                raise RefusalError(f"'{found.key}' is a subcategory of '{found.folder}'.")

            return self._subcategory(subcategory, found) if subcategory else found

    def get(self, key: str, parent: C | None, own_folder: bool = True) -> C:
        """Find or add the category with this key. If `parent` is given, the category must lie in it."""
        if parent and parent.parent:
            raise RefusalError(f"'{parent.key}' lies in a group, and categories have two levels at most.")

        key = self.spelled(key)
        if key not in self._categories:
            next_position = max((category.position + 1 for category in self._categories.values()), default=0)
            self._categories[key] = self._create(
                key=key,
                name=readable_name(key, self._names),
                parent=parent,
                own_folder=own_folder,
                position=next_position,
            )

        category = self._categories[key]
        if parent and category.parent != parent:
            raise RefusalError(f"'{key}' is in the group '{parent.key}' here, and not elsewhere.")
        return category

    def _subcategory(self, name: str, parent: C) -> C:
        """Keys are unique in a version, so a name that is taken elsewhere gets its parent's key in front."""
        key = self.spelled(name)
        namesake = self._categories.get(key)
        if namesake and (namesake.parent != parent or namesake.own_folder):
            key = f"{parent.key}/{name}"[-MAX_NAME:]
        return self.get(key, parent, own_folder=False)


def readable_name(key: str, names: Mapping[str, str]) -> str:
    """The name that pages show for a category: that in `names`, or else such as "Add object" for "add_object"."""
    last_part = key.rpartition("/")[2] or key
    capitalised = last_part[0].upper() + last_part[1:]
    return without_direction_marks(names.get(key) or capitalised.replace("_", " "))
