"""Reading a page's state from its address."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from django.core.paginator import Page, Paginator
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, QueryDict, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header

from benchmarks.errors import RefusalError
from benchmarks.models import Benchmark, Case, Category, Version
from benchmarks.protocols.base import Field
from benchmarks.services.versions import choose_language
from leaderboard.accounts.rate_limits import RateLimitError, count_request
from leaderboard.models import Entry, User, Viewer

CASES_A_PAGE = 24
#: In the session.
REVIEW_KEYS = "review_keys"


def check_visible(request: HttpRequest, benchmark: Benchmark) -> None:
    if not benchmark.is_visible_to(request.user):
        raise Http404


def visible_benchmark(request: HttpRequest, slug: str) -> Benchmark:
    benchmark = get_object_or_404(Benchmark, slug=slug)
    check_visible(request, benchmark)
    return benchmark


def too_many_downloads(request: HttpRequest) -> HttpResponse | None:
    """Counts a large download. The page that refuses it, once the hour's limit is reached."""
    try:
        count_request(request, "export")
    except RateLimitError as error:
        response = render(request, "429.html", {"reason": str(error)}, status=429)
        response["Retry-After"] = error.seconds
        return response
    return None


def latest_cases(request: HttpRequest, slug: str) -> tuple[Version, str]:
    """A benchmark's latest version, and the language that the address asks for."""
    if not (version := visible_benchmark(request, slug).latest_version()):
        raise Http404
    try:
        return version, choose_language(version, request.GET.get("language"))
    except RefusalError as error:
        raise Http404 from error


@dataclass
class Scope:
    """The subset and the category that an address narrows a version's cases to."""

    request: Any
    version: Version
    language: str

    @cached_property
    def subsets(self) -> list[Field]:
        cases = self.version.cases_in(self.language)
        return [one for one in self.version.protocol.subsets if cases.filter(extras__has_key=one.key).exists()]

    @cached_property
    def subset(self) -> Field | None:
        if not (slug := self.request.GET.get("subset")):
            return None
        if not (found := [one for one in self.subsets if one.slug == slug]):
            raise Http404
        return found[0]

    @cached_property
    def categories(self) -> list[Category]:
        """Those that have a case here, each followed by those that it holds."""
        used = self._subset_cases().values("category")
        found = self.version.categories.filter(Q(pk__in=used) | Q(children__in=used)).select_related("parent")
        return sorted(found.distinct(), key=lambda one: ((one.parent or one).position, bool(one.parent), one.position))

    @cached_property
    def category(self) -> Category | None:
        if not (key := self.request.GET.get("category")):
            return None
        if not (found := [one for one in self.categories if one.key == key]):
            raise Http404
        return found[0]

    @property
    def top(self) -> Category | None:
        return self.category and (self.category.parent or self.category)

    @property
    def inner(self) -> list[Category]:
        return [one for one in self.categories if one.parent and one.parent == self.top]

    @property
    def keys(self) -> tuple[str | None, str | None]:
        """Of the category and the subset, as standings name them."""
        return self.category.key if self.category else None, self.subset.slug if self.subset else None

    def cases(self) -> QuerySet[Case]:
        cases = self._subset_cases()
        return cases.filter(Q(category=self.category) | Q(category__parent=self.category)) if self.category else cases

    def page(self) -> Page[Case]:
        return Paginator(self.cases(), CASES_A_PAGE).get_page(self.request.GET.get("page"))

    def _subset_cases(self) -> QuerySet[Case]:
        cases = self.version.cases_in(self.language)
        return cases.filter(extras__has_key=self.subset.key) if self.subset else cases


def viewer_of(request: Any) -> Viewer:
    return Viewer(request.user, tuple(request.session.get(REVIEW_KEYS, ())))


def visible_entry(request: HttpRequest, pk: int) -> Entry:
    return get_object_or_404(Entry.objects.visible_to(viewer_of(request)).for_display(), pk=pk)


def signed_in_user(request: Any) -> User:
    """For views that only signed-in people reach."""
    return cast(User, request.user)


def posted_data(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


def attachment(response: StreamingHttpResponse, name: str) -> StreamingHttpResponse:
    response["Content-Disposition"], response["Cache-Control"] = str(content_disposition_header(True, name)), "private"
    return response
