"""The admin's forms for a draft's cases."""

from typing import Any

from django import forms
from django.db import transaction

from benchmarks.errors import RefusalError
from benchmarks.importers.records import MAX_NAME, is_file_name
from benchmarks.languages import language_code
from benchmarks.media.decode import UnreadableError
from benchmarks.media.sandbox import Sandbox
from benchmarks.models import Asset, Case, Category, Version
from benchmarks.protocols.base import Field
from benchmarks.services import drafts
from benchmarks.services.assets import store_asset
from benchmarks.text import without_direction_marks

_TEXT = forms.Textarea(attrs={"rows": 4, "class": "vLargeTextField"})


def _check_file_name(name: str) -> None:
    if not is_file_name(without_direction_marks(name)):
        raise forms.ValidationError("This becomes a file's or folder's name: no slash, and no leading dot.")


class CategoryForm(forms.Form):
    """Picks one of a draft's categories, or names a new one."""

    category = forms.TypedChoiceField(coerce=int, required=False)
    new_category = forms.CharField(
        label="Or a new category", required=False, max_length=MAX_NAME, validators=[_check_file_name]
    )

    def __init__(self, draft: Version, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.draft = draft

        categories = sorted(draft.categories.select_related("parent"), key=lambda category: category.path)
        field = self.fields["category"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [("", "---"), *((category.pk, category.path) for category in categories)]

    def clean(self) -> dict[str, Any]:
        if not self.errors and not self.cleaned_data["category"] and not self.cleaned_data["new_category"]:
            self.add_error("category", "Choose a category, or name a new one.")
        return self.cleaned_data

    def chosen(self) -> Category:
        """The category that was picked. A newly named one is added to the draft."""
        if key := self.cleaned_data["new_category"]:
            return drafts.category_named(self.draft, key)
        return self.draft.categories.get(pk=self.cleaned_data["category"])


class CaseForm(CategoryForm):
    """Adds a case to a draft, or edits one. It has an input for each field of the draft's protocol."""

    key = forms.CharField(
        label="Id", max_length=MAX_NAME, validators=[_check_file_name], help_text="Its file's name in an upload."
    )
    language = forms.CharField(max_length=8)
    source = forms.FileField(required=False)
    instruction = forms.CharField(widget=_TEXT, required=False)
    #: The case's state when the form was opened, by which another curator's change is noticed.
    seen = forms.CharField(widget=forms.HiddenInput, required=False)
    field_order = ["key", "language", "category", "new_category", "source", "instruction"]

    def __init__(self, case: Case, *args: Any) -> None:
        protocol = case.version.protocol
        initial = {
            "key": case.key,
            "language": case.language,
            "category": case.category_id,
            "instruction": case.instruction,
            "seen": drafts.state_of(case) if case.pk else "",
        }
        super().__init__(case.version, *args, initial=initial)
        self.case = case
        self.is_stale = False

        self.fields["source"].required = case.pk is None
        if case.pk:
            self.fields["instruction"].help_text = "With another source or instruction, every model owes a new output."
        if protocol.routes:
            self.fields["instruction"].help_text += " A case with two routes takes its instruction from them."

        for field in protocol.fields:
            self.fields[field.key] = _form_field(field, case.extras.get(field.key))

        if case.pk and drafts.translations(case).exists():
            label = "Change its other languages too, except for their instructions and captions"
            self.fields["all_languages"] = forms.BooleanField(label=label, required=False, initial=True)

    def clean_language(self) -> str:
        code = language_code(self.cleaned_data["language"])
        if not code:
            raise forms.ValidationError("A short code, such as en.")
        return code

    def clean_source(self) -> Asset | None:
        """Decode and store a new source. Without one, the case keeps the source that it has."""
        file = self.cleaned_data["source"]
        if not file:
            return None

        try:
            with Sandbox(self.draft.protocol.medium) as sandbox:
                return store_asset(sandbox, file)
        except UnreadableError as error:
            raise forms.ValidationError(f"{file.name} {error}.") from error

    def save(self) -> bool:
        """Save the case, and return whether that worked. A refusal becomes one of the form's errors."""
        case = self.case
        data = self.cleaned_data
        stored_state = drafts.state_of(case) if case.pk else ""

        case.key = without_direction_marks(data["key"])
        case.language = data["language"]
        case.instruction = data["instruction"]
        case.source = data["source"] or case.source

        try:
            with transaction.atomic():  # a refused case leaves no new category behind
                if case.pk:
                    drafts.check_unchanged(case, data["seen"] or stored_state)
                case.category = self.chosen()
                extras = {field.key: data[field.key] for field in self.draft.protocol.fields}
                drafts.save_case(case, extras, in_all_languages=data.get("all_languages", False))
        except drafts.StaleFormError as error:
            self.is_stale = True
            self.data = dict(self.data.items(), seen=stored_state)  # so that saving again goes through
            self.add_error(None, str(error))
        except RefusalError as error:
            self.add_error(None, str(error))
        return not self.errors


def _form_field(field: Field, value: Any) -> forms.Field:
    if field.kind == "flag":
        return forms.BooleanField(label=field.label, required=False, initial=bool(value))

    hint = ""
    if field.kind == "list":
        hint = "One a line."
        value = "\n".join(value or [])
    return forms.CharField(label=field.label, required=False, widget=_TEXT, help_text=hint, initial=value)
