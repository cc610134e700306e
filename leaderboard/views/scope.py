"""Reading from a page's address which cases it is about: their language, subset and category."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest

from benchmarks.models import Case, Category, Version
from benchmarks.services.versions import choose_language
from editrank.errors import RefusalError
from editrank.protocols.base import Field
from leaderboard.views.access import visible_benchmark

CASES_A_PAGE = 24


def latest_cases(request: HttpRequest, slug: str) -> tuple[Version, str]:
    """Return a benchmark's latest version, and the language that the address asks for."""
    version = visible_benchmark(request, slug).latest_version()
    if version is None:
        raise Http404

    try:
        language = choose_language(version, request.GET.get("language"))
    except RefusalError as error:
        raise Http404 from error
    return version, language


@dataclass
class Scope:
    """A version's cases in one language, narrowed by `?subset=` and `?category=`. An unknown value is a 404."""

    request: Any
    version: Version
    language: str

    @cached_property
    def subsets(self) -> list[Field]:
        """The protocol's subsets that have a case in this language."""
        cases = self.version.cases_in(self.language)
        return [subset for subset in self.version.protocol.subsets if cases.filter(extras__has_key=subset.key).exists()]

    @cached_property
    def subset(self) -> Field | None:
        """The selected subset."""
        slug = self.request.GET.get("subset")
        if not slug:
            return None

        for subset in self.subsets:
            if subset.slug == slug:
                return subset
        raise Http404

    @cached_property
    def categories(self) -> list[Category]:
        """The categories that have a case in the selected subset. Each is followed by its subcategories."""
        subset_key = self.subset.key if self.subset else None
        if self.version.frozen_at is None:
            return _used_categories(self.version, self.language, subset_key)
        return _frozen_categories(self.version, self.version.frozen_at, self.language, subset_key)

    @cached_property
    def category(self) -> Category | None:
        """The selected category."""
        key = self.request.GET.get("category")
        if not key:
            return None

        for category in self.categories:
            if category.key == key:
                return category
        raise Http404

    @property
    def top(self) -> Category | None:
        """The top-level category that is selected, or that holds the selected subcategory."""
        if self.category is None:
            return None
        return self.category.parent or self.category

    @cached_property
    def inner(self) -> list[Category]:
        """The subcategories of `top`."""
        if self.top is None:
            return []
        return [category for category in self.categories if category.parent == self.top]

    @property
    def keys(self) -> tuple[str | None, str | None]:
        """The selected category and subset, by the keys that standings are stored under."""
        category_key = self.category.key if self.category else None
        subset_key = self.subset.slug if self.subset else None
        return category_key, subset_key

    def cases(self) -> QuerySet[Case]:
        cases = self._subset_cases()
        if self.category:
            cases = cases.filter(Q(category=self.category) | Q(category__parent=self.category))
        return cases

    def page(self) -> Page[Case]:
        """Return the page of cases that `?page=` asks for."""
        return Paginator(self.cases(), CASES_A_PAGE).get_page(self.request.GET.get("page"))

    def _subset_cases(self) -> QuerySet[Case]:
        return _cases_of(self.version, self.language, self.subset.key if self.subset else None)


def _cases_of(version: Version, language: str, subset_key: str | None) -> QuerySet[Case]:
    cases = version.cases_in(language)
    if subset_key:
        cases = cases.filter(extras__has_key=subset_key)
    return cases


def _used_categories(version: Version, language: str, subset_key: str | None) -> list[Category]:
    used = _cases_of(version, language, subset_key).values("category")
    categories = version.categories.filter(Q(pk__in=used) | Q(children__in=used))
    return sorted(categories.select_related("parent").distinct(), key=_tree_order)


@lru_cache(maxsize=128)
def _frozen_categories(version: Version, frozen_at: datetime, language: str, subset_key: str | None) -> list[Category]:
    """A frozen version never changes, so its categories are cached. `frozen_at` is only part of the cache's key."""
    return _used_categories(version, language, subset_key)


def _tree_order(category: Category) -> tuple[int, bool, int]:
    top = category.parent or category
    is_subcategory = category.parent is not None
    return top.position, is_subcategory, category.position
