"""Reading a page's state from its address."""

from django.core.paginator import Page, Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django_htmx.http import HttpResponseClientRedirect

from benchmarks.models import Benchmark, Case, Category, Version
from leaderboard.services.scoring import choose_language

CASES_A_PAGE = 24


def latest_cases(request: HttpRequest, slug: str) -> tuple[Version, str]:
    """A benchmark's latest version, and the language that the address asks for."""
    version = get_object_or_404(Benchmark, slug=slug).latest_version()
    wanted = request.GET.get("language") or None
    if version is None or (wanted and wanted not in version.languages()):
        raise Http404
    return version, choose_language(version, wanted)


def categories_of(request: HttpRequest, version: Version, language: str) -> tuple[list[Category], Category | None]:
    """All categories, and the one that the address asks for."""
    categories = list(version.categories.filter(cases__language=language).distinct())
    if not (key := request.GET.get("category")):
        return categories, None
    for category in categories:
        if category.key == key:
            return categories, category
    raise Http404


def page_of_cases(request: HttpRequest, version: Version, language: str, category: Category | None) -> Page[Case]:
    cases = version.cases_in(language)
    if category is not None:
        cases = cases.filter(category=category)
    return Paginator(cases, CASES_A_PAGE).get_page(request.GET.get("page"))


def is_htmx(request: HttpRequest) -> bool:
    return bool(getattr(request, "htmx", False))


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    return HttpResponseClientRedirect(url) if is_htmx(request) else redirect(url)
