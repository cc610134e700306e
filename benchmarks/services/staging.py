"""Preparing imported records for a draft: checking them, storing their sources and finding their categories."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from benchmarks.errors import RefusalError, RowErrors
from benchmarks.importers.records import MAX_NAME, CaseRecord, Opener
from benchmarks.media.decode import UnreadableError
from benchmarks.media.sandbox import Sandbox
from benchmarks.models import Category, Version
from benchmarks.protocols.base import Protocol
from benchmarks.protocols.fields import clean_task
from benchmarks.services.assets import store_asset
from benchmarks.text import fold_case, without_direction_marks


@dataclass(frozen=True)
class StagedCase:
    """A checked case whose source is stored, ready to be merged into a draft."""

    id: str
    category: str
    group: str
    subcategory: str
    language: str
    instruction: str
    extras: dict[str, Any]
    #: The hash of its source's asset.
    source: str
    #: Its place in the import, for messages, such as "cases.csv, line 4".
    where: str


def stage(records: Sequence[CaseRecord], protocol: Protocol, progress: Callable[[int, int], None]) -> list[StagedCase]:
    """Check the records and store their sources. The faults of all rows are reported together.

    Every row is checked before any source is read. Sources stay stored, so a second try decodes only the rest.
    """
    tasks = []
    with RowErrors() as faults:
        for record in records:
            with faults.noting():
                tasks.append(_cleaned_task(record, protocol))

    source_hashes = _store_sources(records, protocol, progress)

    return [
        StagedCase(
            id=record.id,
            category=record.category,
            group=record.group,
            subcategory=record.subcategory,
            language=record.language,
            instruction=instruction,
            extras=extras,
            source=source_hashes[record.open_source],
            where=record.where,
        )
        for record, (instruction, extras) in zip(records, tasks, strict=True)
    ]


def _store_sources(
    records: Sequence[CaseRecord], protocol: Protocol, progress: Callable[[int, int], None]
) -> dict[Opener, str]:
    """Store each distinct source once. Returns the assets' hashes, by the function that opens each source."""
    source_hashes: dict[Opener, str] = {}

    with RowErrors() as faults, Sandbox(protocol.medium) as sandbox:
        for done, record in enumerate(records, 1):
            if record.open_source not in source_hashes:
                with faults.noting():
                    source_hashes[record.open_source] = _store_source(record, sandbox)

            if sandbox.kills:  # A file has hung or crashed the decoder, and each further one could take minutes.
                break
            progress(done, len(records))

    return source_hashes


def _store_source(record: CaseRecord, sandbox: Sandbox) -> str:
    try:
        with record.open_source() as stream:
            return store_asset(sandbox, stream).pk
    except UnreadableError as error:
        raise RefusalError(f"{record.origin} {error}.") from error


def _cleaned_task(record: CaseRecord, protocol: Protocol) -> tuple[str, dict[str, Any]]:
    try:
        return clean_task(protocol, record.instruction, record.extras)
    except RefusalError as error:
        raise RefusalError(f"{record.where}: {error}") from error


class CategoryTree:
    """Finds each case's category in a draft, and adds those that it lacks. There are two levels at most."""

    def __init__(self, draft: Version, names: Mapping[str, str]) -> None:
        """`names` holds the names that pages show, by category key, where the key itself does not read well."""
        self._draft = draft
        self._names = names
        self._categories = {category.key: category for category in draft.categories.select_related("parent")}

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

    def place(self, case: StagedCase) -> Category:
        """Find or add the case's category, with its group above it or its subcategory below it."""
        try:
            group = None
            if case.group and self.spelled(case.category) != self.spelled(case.group):
                group = self.get(case.group, None)

            category = self.get(case.category, group)
            if not category.own_folder:
                raise RefusalError(f"'{category.key}' is a subcategory of '{category.folder}'.")

            return self._subcategory(case.subcategory, category) if case.subcategory else category
        except RefusalError as error:
            raise RefusalError(f"{case.where}: {error}") from error

    def get(self, key: str, parent: Category | None, own_folder: bool = True) -> Category:
        """Find or add the category with this key. If `parent` is given, the category must lie in it."""
        if parent and parent.parent_id:
            raise RefusalError(f"'{parent.key}' lies in a group, and categories have two levels at most.")

        key = self.spelled(key)
        if key not in self._categories:
            next_position = max((category.position + 1 for category in self._categories.values()), default=0)
            self._categories[key] = self._draft.categories.create(
                key=key, name=self._name_for(key), parent=parent, own_folder=own_folder, position=next_position
            )

        category = self._categories[key]
        if parent and category.parent != parent:
            raise RefusalError(f"'{key}' is in the group '{parent.key}' here, and not elsewhere.")
        return category

    def _subcategory(self, name: str, parent: Category) -> Category:
        """Keys are unique in a version, so a name that is taken elsewhere gets its parent's key in front."""
        key = self.spelled(name)
        namesake = self._categories.get(key)
        if namesake and (namesake.parent != parent or namesake.own_folder):
            key = f"{parent.key}/{name}"[-MAX_NAME:]
        return self.get(key, parent, own_folder=False)

    def _name_for(self, key: str) -> str:
        """The name that pages show, such as "Add object" for the key "add_object"."""
        last_part = key.rpartition("/")[2] or key
        capitalised = last_part[0].upper() + last_part[1:]
        name = self._names.get(key) or capitalised.replace("_", " ")
        return without_direction_marks(name)
