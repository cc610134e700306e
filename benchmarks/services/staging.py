"""Records on their way into a draft: checked, and with their sources stored."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from benchmarks.errors import RefusalError, RowErrors
from benchmarks.importers.records import CaseRecord, Opener
from benchmarks.media.decode import UnreadableError
from benchmarks.media.sandbox import Sandbox
from benchmarks.models import Category, Version
from benchmarks.protocols.base import Protocol
from benchmarks.protocols.fields import clean_task
from benchmarks.services.assets import store_asset
from benchmarks.text import without_direction_marks


@dataclass(frozen=True)
class StagedCase:
    id: str
    category: str
    group: str
    subcategory: str
    language: str
    instruction: str
    extras: dict[str, Any]
    #: An asset's hash.
    source: str
    where: str


def stage(records: Sequence[CaseRecord], protocol: Protocol, progress: Callable[[int, int], None]) -> list[StagedCase]:
    """Every row is checked before any source is read. Sources stay stored, so a second try decodes only the rest."""
    tasks = []
    with RowErrors() as faults:
        for record in records:
            with faults.noting():
                tasks.append(_task(record, protocol))

    stored: dict[Opener, str] = {}
    with RowErrors() as faults, Sandbox(protocol.medium) as sandbox:
        for done, record in enumerate(records, 1):
            if record.open_source not in stored:
                with faults.noting():
                    stored[record.open_source] = _store_source(record, sandbox)
            if sandbox.kills:  # each further such file could take minutes
                break
            progress(done, len(records))
    return [
        StagedCase(
            one.id, one.category, one.group, one.subcategory, one.language, *task, stored[one.open_source], one.where
        )
        for one, task in zip(records, tasks, strict=True)
    ]


def _store_source(record: CaseRecord, sandbox: Sandbox) -> str:
    try:
        with record.open_source() as stream:
            return store_asset(sandbox, stream).pk
    except UnreadableError as error:
        raise RefusalError(f"{record.origin} {error}.") from error


def _task(record: CaseRecord, protocol: Protocol) -> tuple[str, dict[str, Any]]:
    try:
        return clean_task(protocol, record.instruction, record.extras)
    except RefusalError as error:
        raise RefusalError(f"{record.where}: {error}") from error


class CategoryTree:
    """Finds each case's category in a draft, and adds those that it lacks. There are two levels at most."""

    def __init__(self, draft: Version, names: Mapping[str, str]) -> None:
        self._draft, self._names = draft, names
        self._found = {one.key: one for one in draft.categories.select_related("parent")}
        self._spellings: dict[str, str] = {}
        for key in self._found:
            self.spelled(key)

    def spelled(self, key: str) -> str:
        """Letter case and width do not tell categories apart, and the first spelling stands."""
        if key not in self._found:  # a stored key stays as it is, since uploads use it
            key = without_direction_marks(key) or key
        first = self._spellings.setdefault(unicodedata.normalize("NFKC", key).casefold(), key)
        return key if key in self._found else first

    def place(self, case: StagedCase) -> Category:
        try:
            grouped = case.group and self.spelled(case.category) != self.spelled(case.group)
            group = self.get(case.group, None) if grouped else None
            category = self.get(case.category, group)
            if not category.own_folder:
                raise RefusalError(f"'{category.key}' is a subcategory of '{category.folder}'.")
            if not case.subcategory:
                return category
            rival = self._found.get(key := self.spelled(case.subcategory))
            if rival and (rival.parent != category or rival.own_folder):
                key = f"{category.key}/{case.subcategory}"[-100:]
            return self.get(key, category, own_folder=False)
        except RefusalError as error:
            raise RefusalError(f"{case.where}: {error}") from error

    def get(self, key: str, parent: Category | None, own_folder: bool = True) -> Category:
        if parent and parent.parent_id:
            raise RefusalError(f"'{parent.key}' lies in a group, and categories have two levels at most.")
        if (key := self.spelled(key)) not in self._found:
            word = key.rpartition("/")[2] or key
            self._found[key] = self._draft.categories.create(
                key=key,
                name=without_direction_marks(self._names.get(key) or (word[0].upper() + word[1:]).replace("_", " ")),
                parent=parent,
                own_folder=own_folder,
                position=max((one.position + 1 for one in self._found.values()), default=0),
            )
        if parent and self._found[key].parent != parent:
            raise RefusalError(f"'{key}' is in the group '{parent.key}' here, and not elsewhere.")
        return self._found[key]
