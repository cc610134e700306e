"""The admin's pages for browsing cases, for changing those of a draft, and for reviewing proposed ones."""

from collections.abc import Callable, Iterator
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.db import transaction
from django.db.models import Exists, Model, OuterRef, Q, QuerySet
from django.forms.utils import pretty_name
from django.http import HttpRequest, HttpResponse, QueryDict
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.text import Truncator

from benchmarks.admin.base import (
    ReadOnlyAdmin,
    benchmark_by,
    case_names,
    curate_url,
    log,
    may,
    page,
    require,
    route,
    whole_number,
)
from benchmarks.admin.forms import CaseForm, CategoryForm
from benchmarks.flash import showing_refusals
from benchmarks.models import Benchmark, Case, Category, Version
from benchmarks.services import drafts, proposals
from benchmarks.services.comparison import change_of, pair_cases
from editrank.errors import RefusalError

_RETIRED = "Someone has retired this case, or discarded its draft, since you opened it."
_NOT_TYPED = ("csrfmiddlewaretoken", "seen", "category", "case")


def _versions(request: HttpRequest) -> QuerySet[Version]:
    """The versions whose cases the user may browse."""
    return Version.objects.filter(benchmark__in=Benchmark.objects.curated_by(request.user))


def _version_of(request: HttpRequest) -> Version | None:
    """The version that the list of cases is filtered by, if any."""
    version_id = whole_number(request.GET.get("version", ""))
    return _versions(request).filter(pk=version_id).first() if version_id else None


class VersionFilter(admin.SimpleListFilter):
    """Shows the cases of one version, or by default those of each benchmark's newest."""

    title = "version"
    parameter_name = "version"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        versions = _versions(request).select_related("benchmark").order_by("benchmark__name", "-number")
        return [(str(version.pk), str(version)) for version in versions]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Case]) -> QuerySet[Case]:
        if self.value():
            return queryset.filter(version=_version_of(request))

        # A draft has a higher number than any frozen version.
        later = Version.objects.filter(benchmark=OuterRef("version__benchmark"), number__gt=OuterRef("version__number"))
        return queryset.filter(~Exists(later))

    def choices(self, changelist: Any) -> Iterator[Any]:
        default_choice, *version_choices = super().choices(changelist)
        yield {**default_choice, "display": "Each benchmark's newest"}  # Django calls it "All".
        yield from version_choices

    def has_output(self) -> bool:
        return True


class CategoryFilter(admin.SimpleListFilter):
    """Shows the cases of one of the filtered version's categories, with those of its children."""

    title = "category"
    parameter_name = "category"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        categories = Category.objects.filter(version=_version_of(request)).select_related("parent")

        choices = []
        for category in sorted(categories, key=lambda category: category.path):
            indent = "\N{EM SPACE}" if category.parent else ""
            choices.append((category.key, indent + category.name))
        return choices

    def queryset(self, request: HttpRequest, queryset: QuerySet[Case]) -> QuerySet[Case]:
        key = self.value()
        if not key:
            return queryset
        return queryset.filter(Q(category__key=key) | Q(category__parent__key=key))


@admin.register(Case)
class CaseAdmin(ReadOnlyAdmin):
    """The list of cases. Its own pages and actions change a case, through `services.drafts`."""

    list_display = ["picture", "key", "text", "category", "language", "hidden_mark", "version"]
    list_display_links = ["picture", "key"]
    list_filter = [VersionFilter, "language", "hidden", CategoryFilter]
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

    @admin.display(description="hidden", ordering="hidden")
    def hidden_mark(self, case: Case) -> str:
        """Django's own mark for "no" is a red cross, which looks like an error."""
        return "yes" if case.hidden else "no"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Case]:
        return super().get_queryset(request).filter(version__in=_versions(request))

    def has_view_permission(self, request: HttpRequest, obj: Case | None = None) -> bool:
        return super().has_view_permission(request) or Benchmark.objects.organised_by(request.user).exists()

    def has_curate_permission(self, request: HttpRequest) -> bool:
        """Django asks this before it offers an action that has `permissions=["curate"]`."""
        version = _version_of(request)
        is_frozen = bool(version and version.frozen_at)
        return may(request, "benchmarks.change_case", version.benchmark if version else None) and not is_frozen

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        version = _version_of(request)
        context = {
            "title": f"Cases of {version}" if version else "Cases",
            "version": version,
            "benchmark": version.benchmark if version else None,
        }
        return super().changelist_view(request, context)

    @admin.action(description="Retire the selected cases", permissions=["curate"])
    def retire(self, request: HttpRequest, chosen: QuerySet[Case]) -> HttpResponse | None:
        """Ask for confirmation, and retire the cases once it is given."""
        with showing_refusals(request):
            draft = _only_draft_of(chosen)
            if "retire" not in request.POST:
                selection = _selection(request)
                return page(request, "retire", "Retire cases", draft.benchmark, cases=list(chosen), kept=selection)

            _retire(request, draft, chosen)
        return None

    @admin.action(description="Move the selected cases to another category", permissions=["curate"])
    def move(self, request: HttpRequest, chosen: QuerySet[Case]) -> HttpResponse | None:
        """Ask for a category, and move the cases once it is given."""
        with showing_refusals(request):
            draft = _only_draft_of(chosen)
            cases = list(chosen)

            form = CategoryForm(draft, request.POST if "move" in request.POST else None)
            if not form.is_valid():
                selection = _selection(request)
                return page(request, "move", "Move cases", draft.benchmark, form=form, cases=cases, kept=selection)

            old_names = case_names(cases)
            with transaction.atomic():  # a refused move leaves no new category behind
                category = form.chosen()
                drafts.move_cases(cases, category)
            log(request, draft.benchmark, f"Moved {_count(cases)} to {category.path}.", old_names)
        return None

    def get_urls(self) -> list[URLPattern]:
        adding = route("add/<int:pk>/", add_case, "add-case", "benchmarks.add_case", benchmark_by("versions"))
        editing = route("<int:pk>/change/", show_case, "case", "benchmarks.view_case", benchmark_by("versions__cases"))
        return [
            _keeping_text(adding, Version, "Someone has discarded the draft since you opened this page."),
            _keeping_text(editing, Case, _RETIRED),
            *super().get_urls(),
        ]


def _keeping_text(address: URLPattern, model: type[Model], reason: str) -> URLPattern:
    """Give a form's text back if the row that the address names has gone. No benchmark is left then to grant rights."""
    guarded_view: Callable[..., HttpResponseBase] = address.callback

    def view(request: HttpRequest, pk: int) -> HttpResponseBase:
        if request.method == "POST" and not model._default_manager.filter(pk=pk).exists():
            return admin.site.admin_view(unsaved)(request, reason, reverse("admin:index"))
        return guarded_view(request, pk=pk)

    return path(str(address.pattern), view, name=str(address.name))


def unsaved(request: HttpRequest, reason: str, onward: str) -> HttpResponse:
    """Show what was typed into a form that cannot be shown again, with a link to the address `onward`."""
    texts = []
    for name, text in request.POST.items():
        if name not in _NOT_TYPED and text not in ("", "on"):
            label = pretty_name(name.partition("-")[0])
            texts.append((label, text))
    return page(request, "unsaved", "Nothing was saved", None, reason=reason, texts=texts, onward=onward)


def _selection(request: HttpRequest) -> dict[str, list[str]]:
    """The form fields that say which cases are selected, for a confirmation page to send again.

    "Select all" is passed on as such, since a form can hold only so many ids.
    """
    return {name: request.POST.getlist(name) for name in ("action", "select_across", ACTION_CHECKBOX_NAME)}


def add_case(request: HttpRequest, pk: int) -> HttpResponse:
    """If the draft was frozen while the form was open, the case goes into the next one."""
    version = get_object_or_404(Version, pk=pk)
    if version.frozen_at:
        if request.method != "POST":
            return redirect(curate_url(version.benchmark))
        version = _draft_after(request, version)

    form = _case_form(request, Case(version=version))
    if form.is_valid() and form.save(request.user.get_username()):
        log(request, version.benchmark, f"Added {case_names([form.case])}.", form.case.instruction)
        return _leave_form(request, form)

    return page(request, "case", "Add a case", version.benchmark, form=form, version=version)


def show_case(request: HttpRequest, pk: int) -> HttpResponse:
    """One case's page. In a draft, it has a form to edit the case and a button to retire it.

    Whatever is sent for a frozen case goes to the same case in the draft. It may have been frozen only just now.
    """
    case = get_object_or_404(Case, pk=pk)
    benchmark = case.version.benchmark

    if request.method == "POST":
        require(request, "benchmarks.change_case", benchmark)
        case_in_draft = _in_draft(request, case) if case.version.frozen_at else case
        if case_in_draft is None:
            return _retired_already(request, case)

        case = case_in_draft
        if "in_draft" in request.POST:
            return redirect("admin:case", case.pk)
        if "retire" in request.POST:
            return _retire_from_own_page(request, case)

    version = case.version
    form = None
    if not version.frozen_at and may(request, "benchmarks.change_case", benchmark):
        # The form changes a copy of its own, so that `case` still shows what was stored.
        form = _case_form(request, Case.objects.get(pk=case.pk))

    if form and form.is_valid() and form.save(request.user.get_username()):
        change = change_of(case, form.case)
        details = "; ".join(f"{label}: {old!r} to {new!r}" for label, old, new in change.details)
        log(request, benchmark, f"Saved {case_names([form.case])}.", details)
        return _leave_form(request, form)

    return page(request, "case", case.path, benchmark, form=form, case=case, version=version)


def _draft_after(request: HttpRequest, frozen: Version) -> Version:
    """The draft that takes changes in place of a frozen version. It is started if there is none."""
    benchmark = frozen.benchmark
    draft = benchmark.draft()
    if not draft:
        draft = drafts.open_draft(benchmark)
        log(request, benchmark, f"Started a draft of version {draft.number}.")

    messages.info(request, f"Version {frozen.number} is frozen, so changes go into {draft}.")
    return draft


def _in_draft(request: HttpRequest, case: Case) -> Case | None:
    """The draft's case that continues a frozen one."""
    draft = _draft_after(request, case.version)
    for draft_case_id, frozen_case in pair_cases(case.version.all_cases(), draft.all_cases()).items():
        if frozen_case == case:
            return draft.cases.get(pk=draft_case_id)
    return None


def _retired_already(request: HttpRequest, case: Case) -> HttpResponse:
    reason = f"{case_names([case])} is retired already."
    onward = curate_url(case.version.benchmark)
    if "in_draft" not in request.POST:
        return unsaved(request, reason, onward)

    messages.warning(request, reason)
    return redirect(onward)


def _retire_from_own_page(request: HttpRequest, case: Case) -> HttpResponse:
    wanted = Q(pk=case.pk)
    if "all_languages" in request.POST:
        wanted |= Q(pk__in=drafts.translations(case))

    with showing_refusals(request):
        _retire(request, case.version, Case.objects.filter(wanted))
    return redirect(_case_list_url(request, case.version))


def _retire(request: HttpRequest, draft: Version, selected: QuerySet[Case]) -> None:
    cases = list(selected.select_related("category__parent"))  # loaded now, to be named once they have gone
    drafts.retire_cases(Case.objects.filter(pk__in=selected.values("pk")))
    log(request, draft.benchmark, f"Retired {_count(cases)}.", case_names(cases))


def _only_draft_of(cases: QuerySet[Case]) -> Version:
    versions = list(Version.objects.filter(pk__in=cases.values("version")))
    if len(versions) != 1 or versions[0].frozen_at:
        raise RefusalError("Choose cases of one draft. A frozen version never changes; start a draft from its page.")
    return versions[0]


def _count(cases: list[Case]) -> str:
    return "1 case" if len(cases) == 1 else f"{len(cases):,} cases"


def _case_form(request: HttpRequest, case: Case) -> CaseForm:
    if request.method != "POST":
        return CaseForm(case)

    # The form may have been opened in an earlier draft, whose categories were other rows.
    data = request.POST.copy()
    categories = Category.objects.filter(version__benchmark=case.version.benchmark_id)
    key_by_id = {str(pk): key for pk, key in categories.values_list("pk", "key")}
    if category := case.version.categories.filter(key=key_by_id.get(data.get("category", ""))).first():
        data["category"] = str(category.pk)
    return CaseForm(case, data, request.FILES)


def _leave_form(request: HttpRequest, form: CaseForm) -> HttpResponse:
    """Go back to the list of cases, and say there how the mask was read."""
    for notice in form.notices:
        messages.warning(request, notice)
    return redirect(_case_list_url(request, form.draft))


def _case_list_url(request: HttpRequest, version: Version) -> str:
    """The address of the list, with the filters and the page that the curator came from.

    If that was the list of a version that has been frozen since, it would not show the change.
    """
    filters = request.GET.get("_changelist_filters", "")
    if not filters or QueryDict(filters).get("version") not in (None, str(version.pk)):
        filters = f"version={version.pk}"
    return f"{reverse('admin:benchmarks_case_changelist')}?{filters}"


def review_proposals(request: HttpRequest, pk: int) -> HttpResponse:
    benchmark = get_object_or_404(Benchmark, pk=pk)
    if request.method == "POST":
        try:
            _decide(request, benchmark)
        except RefusalError as error:
            if "accept" in request.POST:
                return unsaved(request, str(error), request.get_full_path())
            messages.error(request, str(error))
        return redirect(request.get_full_path())

    draft = benchmark.draft()
    if draft is None:
        return redirect(curate_url(benchmark))

    quota = whole_number(request.GET.get("quota", ""))
    context = {
        "cases": proposals.next_proposal(draft, quota),
        "tallies": proposals.tallies(draft),
        "waiting": proposals.unreviewed_count(draft),
        "quota": quota,
    }
    return page(request, "proposals", "Review proposed cases", benchmark, **context)


def _decide(request: HttpRequest, benchmark: Benchmark) -> None:
    draft = benchmark.draft()
    if draft is None:
        raise RefusalError("Someone else has just frozen or discarded the draft.")

    if "reject_rest" in request.POST:
        log(request, benchmark, f"Rejected the remaining proposals: {proposals.reject_the_rest(draft)}.")
        return

    case = draft.cases.filter(pk=whole_number(request.POST.get("case", "")) or 0).first()
    if case is None:
        raise RefusalError("Someone else has just rejected that case.")

    if "reject" in request.POST:
        name = case_names([case])
        proposals.reject(case)
        log(request, benchmark, f"Rejected: {case.instruction[:200]}", name)
    else:
        typed = {one.pk: request.POST.get(f"instruction-{one.pk}") for one in proposals.in_all_languages(case)}
        instructions = {pk: text for pk, text in typed.items() if text is not None}
        proposals.accept(case, instructions, request.user.get_username())
        log(request, benchmark, f"Accepted: {case.instruction[:200]}", case_names([case]))
