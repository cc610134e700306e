"""The admin of a benchmark's settings, versions and files, and the page on which its draft is started and frozen."""

import re
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.models import LogEntry
from django.contrib.admin.options import get_content_type_for_model
from django.db import transaction
from django.db.models import Max, Model, Q, QuerySet, URLField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern
from django.utils.html import format_html

from benchmarks.admin.base import (
    ReadOnlyAdmin,
    benchmark_by_pk,
    case_names,
    curate_url,
    log,
    may,
    page,
    refusals_as_invalid,
    require,
    route,
    whole_number,
)
from benchmarks.admin.cases import review_proposals
from benchmarks.admin.protocols import edit_protocol
from benchmarks.flash import showing_refusals
from benchmarks.models import Asset, Benchmark, Category, Version
from benchmarks.services import drafts, versions
from benchmarks.services.comparison import compare
from benchmarks.services.disclosure import answer_columns, columns_of, disclosure
from benchmarks.services.proposals import holding_up_count
from benchmarks.services.versions import rename_category, unused_parts
from editrank.cases.about import column_meant
from editrank.errors import RefusalError
from editrank.hashing import digest
from editrank.protocols import DEFAULT_PROTOCOL, all_protocols, get_protocol
from editrank.protocols.fields import column_name

FIELDS = [
    "name",
    "slug",
    "description",
    "licence",
    "private",
    "download",
    "public_columns",
    "private_columns",
    "credit",
    "citation",
    "url",
]
_MAX_NOTE_LENGTH = 2000
_IN_WORDS = {True: "yes", False: "no", "": "nothing"}


class ColumnsField(forms.CharField):
    """A list of columns, written with commas between them."""

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        names = (value or "").split(",")
        return sorted({column_name(name) for name in names if name.strip()})


class BenchmarkForm(forms.ModelForm[Benchmark]):
    """The settings of a benchmark that has a frozen version."""

    public_columns = ColumnsField(
        required=False, help_text="Extra columns of the cases that visitors get, separated by commas."
    )
    private_columns = ColumnsField(
        required=False, help_text="Columns that visitors never get, such as a checklist, whatever an import says."
    )
    #: A hash of the settings when the form was opened, by which another admin's change is noticed.
    seen = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["seen"] = digest([getattr(self.instance, name) for name in FIELDS])

    def clean_public_columns(self) -> list[str]:
        public: list[str] = self.cleaned_data["public_columns"]
        version = self.instance.latest_version() if self.instance.pk else None
        if version and (answers := answer_columns(version.protocol).intersection(public)):
            raise forms.ValidationError(f"'{min(answers)}' holds the answers, which only the judge gets.")
        return public

    def clean_private_columns(self) -> list[str]:
        """A column that is taken off the public list becomes private, or the next import could publish it again."""
        public = set(self.cleaned_data.get("public_columns", ()))
        private = set(self.cleaned_data["private_columns"])
        if in_both := public & private:
            raise forms.ValidationError(f"'{min(in_both)}' is listed as public and as private. Keep one.")

        self._refuse_typos(private)
        withdrawn = set(self.instance.public_columns) - public
        return sorted(private | withdrawn)

    def _refuse_typos(self, private: set[str]) -> None:
        """After a typo, the column that was meant would stay public."""
        added = private - set(self.instance.private_columns)
        if not added or not self.instance.pk:
            return

        columns = {column for version in self.instance.versions.all() for column in columns_of(version)}
        for name in sorted(added - columns):
            if meant := column_meant(name, columns - private):
                raise forms.ValidationError(f"No case has an extra column '{name}'. Did you mean '{meant}'?")

    def clean(self) -> dict[str, Any]:
        """Refuse a form that was opened before someone else's change. It could make a benchmark public again."""
        super().clean()
        if self.cleaned_data.get("seen") in (None, "", self.initial["seen"]):
            return self.cleaned_data

        for name in self.changed_data:
            if name in FIELDS:
                stored = self.fields[name].prepare_value(self.initial[name])
                self.add_error(name, f"It now holds: {_IN_WORDS.get(stored, stored)}")

        self.data = dict(self.data.items(), seen=self.initial["seen"])  # so that saving again goes through
        raise forms.ValidationError(
            "Someone has changed these settings since you opened them, so nothing was saved. Each field that differs "
            "says what it holds now. Save again to replace that with what you typed."
        )


class NewBenchmarkForm(BenchmarkForm):
    """The settings of a benchmark that was never frozen, whose protocol can still change."""

    protocol = forms.ChoiceField(initial=DEFAULT_PROTOCOL)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._draft = self.instance.draft() if self.instance.pk else None

        choices = {key: protocol.name for key, protocol in all_protocols().items()}
        if self._draft:
            self.initial["protocol"] = self._draft.protocol_key
            # A protocol of the benchmark's own is offered too, so that saving the settings keeps it.
            choices[self._draft.protocol_key] = self._draft.protocol.name

        field = self.fields["protocol"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = list(choices.items())

    def clean_protocol(self) -> str:
        """Make the change and undo it, to learn whether the draft's cases fit the protocol."""
        key = str(self.cleaned_data["protocol"])
        if self._draft and key != self._draft.protocol_key:
            with refusals_as_invalid(), transaction.atomic():
                drafts.change_protocol(self._draft, key)
                transaction.set_rollback(True)
        return key


def _is_frozen(benchmark: Benchmark | None) -> bool:
    """Whether the benchmark has a frozen version. From then on, the admin cannot change its slug or protocol."""
    return bool(benchmark and benchmark.latest_version())


@admin.register(Benchmark)
class BenchmarkAdmin(admin.ModelAdmin[Benchmark]):
    list_display = ["curate", "slug", "latest_number", "draft_number", "private_mark", "download"]
    list_display_links = None
    ordering = ["name"]
    formfield_overrides = {URLField: {"assume_scheme": "https"}}
    change_list_template = "admin/curation/benchmark_list.html"

    @admin.display(description="name", ordering="name")
    def curate(self, benchmark: Benchmark) -> str:
        return format_html('<a href="{}"><b>{}</b></a>', curate_url(benchmark), benchmark.name)

    @admin.display(description="latest version")
    def latest_number(self, benchmark: Any) -> Any:
        return benchmark.latest_number

    @admin.display(description="draft")
    def draft_number(self, benchmark: Any) -> Any:
        return benchmark.draft_number

    @admin.display(description="private", ordering="private")
    def private_mark(self, benchmark: Benchmark) -> str:
        return "yes" if benchmark.private else "no"

    def get_form(self, request: HttpRequest, obj: Benchmark | None = None, change: bool = False, **kwargs: Any) -> Any:
        kwargs["form"] = BenchmarkForm if _is_frozen(obj) else NewBenchmarkForm
        return super().get_form(request, obj, change, **kwargs)

    def get_fields(self, request: HttpRequest, obj: Benchmark | None = None) -> Any:
        fields = [*FIELDS, "seen"]
        if not _is_frozen(obj):
            fields.insert(fields.index("slug") + 1, "protocol")
        return fields

    def get_readonly_fields(self, request: HttpRequest, obj: Benchmark | None = None) -> list[str]:
        return ["slug"] if _is_frozen(obj) else []

    def get_queryset(self, request: HttpRequest) -> QuerySet[Benchmark]:
        benchmarks = Benchmark.objects.filter(sealed=False).annotate(
            latest_number=Max("versions__number", filter=Q(versions__frozen_at__isnull=False)),
            draft_number=Max("versions__number", filter=Q(versions__frozen_at=None)),
        )
        return benchmarks if super().has_view_permission(request) else benchmarks.organised_by(request.user)

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Benchmark | None:
        """Of two people who save the settings at once, the second waits, and is then shown the first one's change."""
        benchmark: Benchmark | None = super().get_object(request, object_id, from_field)
        if benchmark and request.method == "POST" and transaction.get_connection().in_atomic_block:
            benchmark.refresh_from_db(from_queryset=Benchmark.objects.select_for_update())
        return benchmark

    def has_view_permission(self, request: HttpRequest, obj: Benchmark | None = None) -> bool:
        return super().has_view_permission(request) or Benchmark.objects.organised_by(request.user).exists()

    def has_change_permission(self, request: HttpRequest, obj: Benchmark | None = None) -> bool:
        return may(request, "benchmarks.change_benchmark", obj)

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Benchmark, form: Any, change: bool) -> None:
        obj.save()
        if protocol := form.cleaned_data.get("protocol"):
            draft = obj.draft() or drafts.empty_draft(obj, get_protocol(protocol))
            if protocol != draft.protocol_key:
                drafts.change_protocol(draft, protocol)

    def response_post_save_add(self, request: HttpRequest, obj: Benchmark) -> Any:
        return redirect(curate_url(obj))

    response_post_save_change = response_post_save_add

    def get_urls(self) -> list[URLPattern]:
        return [
            route("<int:pk>/curate/", curate, "curate", "benchmarks.view_case", benchmark_by_pk),
            route("<int:pk>/protocol/", edit_protocol, "protocol", "benchmarks.change_version", benchmark_by_pk),
            route("<int:pk>/proposals/", review_proposals, "proposals", "benchmarks.change_case", benchmark_by_pk),
            *super().get_urls(),
        ]


def curate(request: HttpRequest, pk: int) -> HttpResponse:
    """The page that compares a benchmark's draft with its latest version, and starts, freezes or discards it."""
    benchmark = get_object_or_404(Benchmark, pk=pk)
    if request.method == "POST":
        require(request, "benchmarks.change_version", benchmark)
        with showing_refusals(request), transaction.atomic():
            Benchmark.objects.select_for_update().get(pk=pk)  # a second click waits for the first
            _press_button(request, benchmark)
            return redirect(request.path)

    draft = benchmark.draft()
    latest = benchmark.latest_version()
    newest = draft or latest

    comparison = None
    draft_digest = None
    if draft:
        latest_cases = list(latest.all_cases()) if latest else []
        comparison = compare(latest_cases, list(draft.all_cases()))
        draft_digest = versions.content_digest(draft)

    history = LogEntry.objects.filter(content_type=get_content_type_for_model(benchmark), object_id=str(pk))
    return page(
        request,
        "curate",
        benchmark.name,
        benchmark,
        draft=draft,
        latest=latest,
        comparison=comparison,
        digest=draft_digest,
        note=request.POST.get("note", draft.note if draft else ""),
        protocol_differs=bool(draft and latest and draft.protocol != latest.protocol),
        hidden_count=draft.cases.filter(hidden=True).count() if draft else 0,
        unreviewed=holding_up_count(draft) if draft else 0,
        findings=unused_parts(draft) if draft else [],
        disclosure=disclosure(newest) if newest else None,
        history=history.select_related("user").order_by("-pk")[:12],
    )


def _press_button(request: HttpRequest, benchmark: Benchmark) -> None:
    """Do what the pressed button asks. The form also sends the digest of the draft as the curator saw it."""
    draft = benchmark.draft()
    latest = benchmark.latest_version()
    seen_digest = request.POST.get("digest")
    case_to_restore = whole_number(request.POST.get("restore", ""))

    if "start" in request.POST:
        draft = drafts.open_draft(benchmark)
        log(request, benchmark, f"Started a draft of version {draft.number}.")
    elif "freeze" in request.POST and latest and seen_digest == latest.digest:  # a second click
        messages.success(request, f"Version {latest.number} is frozen.")
    elif draft is None:
        raise RefusalError("There is no draft. Someone may have frozen or discarded it just now.")
    elif "discard" in request.POST:
        _discard(request, draft, seen_digest)
    elif latest and case_to_restore:
        cases = latest.all_cases().filter(pk=case_to_restore)
        drafts.restore_cases(draft, cases)
        log(request, benchmark, f"Restored {case_names(list(cases))}.")
    elif "hide" in request.POST:
        _hide_share(request, draft)
    elif "freeze" in request.POST:
        _freeze(request, draft, seen_digest)


def _hide_share(request: HttpRequest, draft: Version) -> None:
    percent = request.POST.get("percent", "")
    if not re.fullmatch(r"[0-9]{1,2}", percent):
        raise RefusalError("The hidden share must be a whole number from 0 to 99.")

    count = versions.hide_share(draft, int(percent))
    log(request, draft.benchmark, f"Chose a hidden split of {count:,} cases.")


def _discard(request: HttpRequest, draft: Version, seen_digest: str | None) -> None:
    if seen_digest not in (None, versions.content_digest(draft)):
        raise RefusalError("The draft has changed since you looked at it. Look again, then discard it.")

    drafts.discard_draft(draft)
    log(request, draft.benchmark, f"Discarded the draft of version {draft.number}.")


def _freeze(request: HttpRequest, draft: Version, seen_digest: str | None) -> None:
    note = request.POST.get("note", "").replace("\0", "").strip()
    versions.freeze_as_seen(draft, seen_digest, note[:_MAX_NOTE_LENGTH])
    log(request, draft.benchmark, f"Froze version {draft.number}.", draft.note)


@admin.register(Version)
class VersionAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "protocol_key", "frozen_at", "note"]
    list_filter = ["benchmark"]
    list_select_related = ["benchmark"]


@admin.register(Category)
class CategoryAdmin(ReadOnlyAdmin):
    """Only the name can change here, since no score and no upload depends on it."""

    list_display = ["name", "key", "parent", "version"]
    list_filter = ["version"]
    list_select_related = ["version__benchmark", "parent"]
    fields = ["name", "key", "parent", "version"]
    readonly_fields = ["key", "parent", "version"]

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        is_sealed = isinstance(obj, Category) and obj.version.benchmark.sealed
        return not is_sealed and request.user.has_perm("benchmarks.change_category")

    def save_model(self, request: HttpRequest, obj: Category, form: Any, change: bool) -> None:
        rename_category(obj, obj.name)
        if form.has_changed():
            log(request, obj.version.benchmark, f"Renamed {form.initial['name']} to {obj.name} in {obj.version}.")


@admin.register(Asset)
class AssetAdmin(ReadOnlyAdmin):
    list_display = ["sha256", "width", "height", "seconds", "size", "created_at"]
    search_fields = ["sha256"]
