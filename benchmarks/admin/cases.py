"""Looking through cases, and adding, editing, moving and retiring those of a draft."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, reverse
from django.utils.html import format_html
from django.utils.text import Truncator

from benchmarks.admin.base import ReadOnlyAdmin, case_names, curate_url, log, page, require, route
from benchmarks.admin.forms import CaseForm, CategoryForm
from benchmarks.errors import RefusalError
from benchmarks.flash import showing_refusals
from benchmarks.models import Benchmark, Case, Category, Version
from benchmarks.services import drafts
from benchmarks.services.comparison import change_of, pair_cases


def _version_of(request: HttpRequest) -> Version | None:
    wanted = request.GET.get("version", "")
    return Version.objects.filter(pk=int(wanted)).first() if wanted.isdecimal() else None


class VersionFilter(admin.SimpleListFilter):
    title = parameter_name = "version"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        versions = Version.objects.select_related("benchmark").order_by("benchmark__name", "-number")
        return [(str(version.pk), str(version)) for version in versions]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Case]) -> QuerySet[Case]:
        if self.value():
            return queryset.filter(version=_version_of(request))
        return queryset.filter(version__in=[one.draft() or one.latest_version() for one in Benchmark.objects.all()])

    def choices(self, changelist: Any) -> Iterator[Any]:
        for index, choice in enumerate(super().choices(changelist)):
            yield choice if index else {**choice, "display": "Each benchmark's newest"}

    def has_output(self) -> bool:
        return True


class CategoryFilter(admin.SimpleListFilter):
    title = parameter_name = "category"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        categories = Category.objects.filter(version=_version_of(request)).select_related("parent")
        return [(one.key, f"\u2003{one.name}" if one.parent else one.name) for one in sorted(categories, key=_path)]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Case]) -> QuerySet[Case]:
        key = self.value()
        return queryset.filter(Q(category__key=key) | Q(category__parent__key=key)) if key else queryset


def _path(category: Category) -> str:
    return category.path


@admin.register(Case)
class CaseAdmin(ReadOnlyAdmin):
    list_display = ["picture", "key", "text", "category", "language", "version"]
    list_display_links = ["picture", "key"]
    list_filter = [VersionFilter, "language", CategoryFilter]
    list_select_related = ["category", "version__benchmark"]
    list_per_page = 50
    search_fields = ["key", "instruction", "category__name", "extras"]
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False
    actions = ["move", "retire"]
    change_list_template = "admin/curation/case_list.html"

    @admin.display(description="source")
    def picture(self, case: Case) -> str:
        url = reverse("case-source", args=[case.pk, "small"])
        return format_html('<img class="thumbnail" src="{}" alt="Source of {}" loading="lazy">', url, case.key)

    @admin.display(description="instruction", ordering="instruction")
    def text(self, case: Case) -> str:
        return Truncator(case.instruction).chars(200)

    def has_curate_permission(self, request: HttpRequest) -> bool:
        version = _version_of(request)
        return request.user.has_perm("benchmarks.change_case") and not (version and version.frozen_at)

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        version = _version_of(request)
        context = {"version": version, "benchmark": version and version.benchmark}
        return super().changelist_view(request, context | {"title": f"Cases of {version}" if version else "Cases"})

    @admin.action(description="Retire the selected cases", permissions=["curate"])
    def retire(self, request: HttpRequest, chosen: QuerySet[Case]) -> HttpResponse | None:
        with showing_refusals(request):
            draft = _one_draft(chosen)
            if "retire" not in request.POST:
                return page(
                    request, "retire", "Retire cases", draft.benchmark, cases=list(chosen), kept=_choice(request)
                )
            _retire(request, draft, chosen)
        return None

    @admin.action(description="Move the selected cases to another category", permissions=["curate"])
    def move(self, request: HttpRequest, chosen: QuerySet[Case]) -> HttpResponse | None:
        with showing_refusals(request):
            draft, cases = _one_draft(chosen), list(chosen)
            form = CategoryForm(draft, request.POST if "move" in request.POST else None)
            if not form.is_valid():
                kept = _choice(request)
                return page(request, "move", "Move cases", draft.benchmark, form=form, cases=cases, kept=kept)
            names = case_names(cases)
            with transaction.atomic():  # a refused move leaves no new category behind
                category = form.chosen()
                drafts.move_cases(cases, category)
            log(request, draft.benchmark, f"Moved {_count(cases)} to {category.path}.", names)
        return None

    def get_urls(self) -> list[URLPattern]:
        return [
            route("add/<int:draft>/", add_case, "add-case", "benchmarks.add_case"),
            route("<int:pk>/change/", show_case, "case", "benchmarks.view_case"),
            *super().get_urls(),
        ]


def _choice(request: HttpRequest) -> dict[str, list[str]]:
    """The chosen cases, for a page that asks first. "All" is passed on as such, since a form holds few ids."""
    return {name: request.POST.getlist(name) for name in ("action", "select_across", ACTION_CHECKBOX_NAME)}


def add_case(request: HttpRequest, draft: int) -> HttpResponse:
    version = get_object_or_404(Version, pk=draft, frozen_at=None)
    form = CaseForm(Case(version=version), *_posted(request))
    if form.is_valid() and form.save():
        log(request, version.benchmark, f"Added {case_names([form.case])}.", form.case.instruction)
        return redirect(_back(request, version))
    return page(request, "case", "Add a case", version.benchmark, form=form, version=version)


def show_case(request: HttpRequest, pk: int) -> HttpResponse:
    case = get_object_or_404(Case, pk=pk)
    version, benchmark = case.version, case.version.benchmark
    if request.method == "POST":
        require(request, "benchmarks.change_case")
        if "in_draft" in request.POST:
            return _in_draft(request, case)
        if version.frozen_at:
            raise PermissionDenied
        if "retire" in request.POST:
            with showing_refusals(request):
                twins = drafts.translations(case) if "all_languages" in request.POST else Case.objects.none()
                _retire(request, version, Case.objects.filter(Q(pk=pk) | Q(pk__in=twins)))
            return redirect(_back(request, version))
    editable = not version.frozen_at and request.user.has_perm("benchmarks.change_case")
    form = CaseForm(Case.objects.get(pk=pk), *_posted(request)) if editable else None
    if form and form.is_valid() and form.save():
        details = "; ".join(f"{name}: {old!r} to {new!r}" for name, old, new in change_of(case, form.case).details)
        log(request, benchmark, f"Saved {case_names([form.case])}.", details)
        return redirect(_back(request, version))
    title = f"{case.category.folder}/{case.key}"
    return page(request, "case", title, benchmark, form=form, case=case, version=version)


def _in_draft(request: HttpRequest, case: Case) -> HttpResponse:
    benchmark = case.version.benchmark
    if not (draft := benchmark.draft()):
        draft = drafts.open_draft(benchmark)
        log(request, benchmark, f"Started a draft of version {draft.number}.")
    for pk, old in pair_cases(case.version.all_cases(), draft.all_cases()).items():
        if old == case:
            return redirect("admin:case", pk)
    messages.warning(request, f"{case_names([case])} is retired already.")
    return redirect(curate_url(benchmark))


def _retire(request: HttpRequest, draft: Version, chosen: QuerySet[Case]) -> None:
    cases = list(chosen.select_related("category__parent"))
    drafts.retire_cases(Case.objects.filter(pk__in=chosen.values("pk")))
    log(request, draft.benchmark, f"Retired {_count(cases)}.", case_names(cases))


def _one_draft(cases: QuerySet[Case]) -> Version:
    versions = list(Version.objects.filter(pk__in=cases.values("version")))
    if len(versions) != 1 or versions[0].frozen_at:
        raise RefusalError("Choose cases of one draft. A frozen version never changes; start a draft from its page.")
    return versions[0]


def _count(cases: list[Case]) -> str:
    return f"{len(cases):,} case{'s' * (len(cases) != 1)}"


def _posted(request: HttpRequest) -> tuple[Any, ...]:
    return (request.POST, request.FILES) if request.method == "POST" else ()


def _back(request: HttpRequest, version: Version) -> str:
    """To the list, with the filters and the page that the curator came from."""
    filters = request.GET.get("_changelist_filters") or f"version={version.pk}"
    return f"{reverse('admin:benchmarks_case_changelist')}?{filters}"
