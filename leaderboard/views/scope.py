"""Reading from a page's address which cases it is about: their language, subset and category."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest

from benchmarks.models import Case, Category, Version
from benchmarks.services.versions import choose_language
from editrank.errors import RefusalError
from editrank.protocols.base import Field
from leaderboard.standings.gallery import used_categories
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
        return used_categories(self.version, self.language, self.subset.key if self.subset else None)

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
        cases = self.version.cases_in(self.language)
        if self.subset:
            cases = cases.filter(extras__has_key=self.subset.key)
        if self.category:
            cases = cases.filter(Q(category=self.category) | Q(category__parent=self.category))
        return cases

    def page(self) -> Page[Case]:
        """Return the page of cases that `?page=` asks for."""
        return Paginator(self.cases(), CASES_A_PAGE).get_page(self.request.GET.get("page"))
