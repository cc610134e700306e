"""Placing imported cases in their categories. The site does it in a draft, and the Python library in memory."""

import typing
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, Generic, TypeVar

from editrank.cases.records import MAX_NAME
from editrank.errors import RefusalError
from editrank.text import fold_case, without_direction_marks

#: A category. It has a `key`, a `parent`, a `folder`, a `position` and the flag `own_folder`.
C = TypeVar("C", bound=Any)


class Placeable(typing.Protocol):
    """What a row of a table says about its category."""

    @property
    def category(self) -> str: ...

    @property
    def group(self) -> str: ...

    @property
    def subcategory(self) -> str: ...

    @property
    def where(self) -> str: ...


class CategoryFinder(ABC, Generic[C]):
    """Finds each case's category, and adds those that are new. There are two levels at most."""

    def __init__(self, existing: Iterable[C], names: Mapping[str, str]) -> None:
        """`names` holds the names that pages show, by category key, where the key itself does not read well."""
        self._names = names
        self._categories = {category.key: category for category in existing}

        self._first_spellings: dict[str, str] = {}
        for key in self._categories:
            self.spelled(key)

    @abstractmethod
    def _create(self, *, key: str, name: str, parent: C | None, own_folder: bool, position: int) -> C:
        """Make a new category."""

    def spelled(self, key: str) -> str:
        """The spelling under which a category's key is stored.

        Letter case and width do not tell categories apart, and the first spelling that was seen is kept.
        """
        if key not in self._categories:  # a stored key stays as it is, since uploads use it
            key = without_direction_marks(key) or key

        first_spelling = self._first_spellings.setdefault(fold_case(key), key)
        return key if key in self._categories else first_spelling

    def place(self, case: Placeable) -> C:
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

    def get(self, key: str, parent: C | None, own_folder: bool = True) -> C:
        """Find or add the category with this key. If `parent` is given, the category must lie in it."""
        if parent and parent.parent:
            raise RefusalError(f"'{parent.key}' lies in a group, and categories have two levels at most.")

        key = self.spelled(key)
        if key not in self._categories:
            next_position = max((category.position + 1 for category in self._categories.values()), default=0)
            self._categories[key] = self._create(
                key=key, name=self._name_for(key), parent=parent, own_folder=own_folder, position=next_position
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

    def _name_for(self, key: str) -> str:
        """The name that pages show, such as "Add object" for the key "add_object"."""
        last_part = key.rpartition("/")[2] or key
        capitalised = last_part[0].upper() + last_part[1:]
        name = self._names.get(key) or capitalised.replace("_", " ")
        return without_direction_marks(name)
