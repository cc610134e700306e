"""The admin's forms for a draft's cases."""

import io
from functools import partial
from typing import IO, Any

from django import forms
from django.db import transaction

from benchmarks.admin.base import refusals_as_invalid
from benchmarks.models import Asset, Case, Category, Trace, Version
from benchmarks.services import drafts
from benchmarks.services.assets import open_original, store_asset
from editrank.cases.languages import language_code
from editrank.cases.masks import in_sentences, read_mask_file
from editrank.cases.records import MAX_NAME, CaseFile, is_file_name
from editrank.errors import RefusalError
from editrank.media.facts import Kind
from editrank.media.sandbox import MAX_FILE_BYTES, SandboxPool
from editrank.protocols.base import MASK, MAX_REFERENCES, REFERENCE, ROLES, TARGET, Field
from editrank.protocols.fields import PROPOSED_BY, REVIEWED_BY, clean_turns
from editrank.text import without_direction_marks

_TEXT = forms.Textarea(attrs={"rows": 4, "class": "vLargeTextField"})


def _check_file_name(name: str) -> None:
    if not is_file_name(without_direction_marks(name)):
        raise forms.ValidationError("This becomes a file's or folder's name: no slash, and no leading dot.")


class _SeveralFilesInput(forms.FileInput):
    allow_multiple_selected = True


class _SeveralFilesField(forms.FileField):
    widget = _SeveralFilesInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        return [forms.FileField.clean(self, file, initial) for file in data or () if file]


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
    later_turns = forms.CharField(
        widget=_TEXT, required=False, help_text="Further instructions, one a line. Each takes an output of its own."
    )
    is_hidden_case = forms.BooleanField(label="It is in the hidden split of a challenge", required=False)
    #: The case's state when the form was opened, by which another curator's change is noticed.
    seen = forms.CharField(widget=forms.HiddenInput, required=False)
    field_order = ["key", "language", "category", "new_category", "source", "instruction", "later_turns"]

    def __init__(self, case: Case, *args: Any) -> None:
        protocol = case.version.protocol
        initial = {
            "key": case.key,
            "language": case.language,
            "category": case.category_id,
            "instruction": case.turns[0] if case.turns else case.instruction,
            "later_turns": "\n".join(case.turns[1:]),
            "is_hidden_case": case.hidden,
            "seen": drafts.state_of(case) if case.pk else "",
        }
        super().__init__(case.version, *args, initial=initial)
        self.case = case
        self.is_stale = False
        #: Whole sentences about how the mask was read.
        self.notices: list[str] = []

        self.fields["source"].required = case.pk is None
        if case.pk:
            self.fields["instruction"].help_text = "With another source or instruction, every model owes a new output."
        if protocol.routes:
            self.fields["instruction"].help_text += " A case with two routes takes its instruction from them."

        for field in protocol.fields:
            self.fields[field.key] = _form_field(field, case.extras.get(field.key))
        if protocol.medium == Kind.IMAGE:
            self._add_picture_fields()

        if case.pk and drafts.translations(case).exists():
            label = "Change its other languages too, except for their instructions and captions"
            self.fields["all_languages"] = forms.BooleanField(label=label, required=False, initial=True)

    def _add_picture_fields(self) -> None:
        self.fields[f"new_{REFERENCE}"] = _SeveralFilesField(
            label="References", required=False, help_text="More pictures that a model gets. They replace any others."
        )
        self.fields[f"new_{MASK}"] = forms.FileField(
            label="Mask",
            required=False,
            help_text="White on black marks what may change, or a transparent hole.",
        )
        self.fields[f"new_{TARGET}"] = forms.FileField(
            label="Target", required=False, help_text="A right result, which only the judge sees."
        )
        for role in dict.fromkeys(role for role, _ in self.case.pictures):
            self.fields[f"remove_{role}"] = forms.BooleanField(label=f"Remove every {role}", required=False)

    @property
    def sent_file_labels(self) -> list[str]:
        """The fields for which files were sent. A browser empties them when it shows the form again."""
        return [str(field.label) for field in self if field.name in self.files]

    def clean_language(self) -> str:
        code = language_code(self.cleaned_data["language"])
        if not code:
            raise forms.ValidationError("A short code, such as en.")
        return code

    def clean_source(self) -> Asset | None:
        """Decode and store a new source. Without one, the case keeps the source that it has."""
        file = self.cleaned_data["source"]
        return self._stored(file, file.name) if file else None

    def clean_new_reference(self) -> list[Asset]:
        files = self.cleaned_data["new_reference"]
        if len(files) > MAX_REFERENCES:
            raise forms.ValidationError(f"A case can have {MAX_REFERENCES} references at most.")
        return [self._stored(file, file.name) for file in files]

    def clean_new_mask(self) -> list[Asset]:
        """Read a new mask against the source. A mask that stays is read again if the source is new."""
        upload = self.cleaned_data["new_mask"]
        new_source = self.cleaned_data.get("source")
        stored_masks = self.case.details.pictures_of(MASK) if self.case.pk else []

        if "source" in self.errors:
            return []
        if upload:
            mask = CaseFile(partial(io.BytesIO, upload.read(MAX_FILE_BYTES + 1)), f"The mask {upload.name}")
        elif new_source and stored_masks and not self.data.get(f"remove_{MASK}"):
            mask = CaseFile(partial(open_original, stored_masks[0]), "The case's mask")
        else:
            return []

        source_hash = new_source.pk if new_source else self.case.source_id
        source = CaseFile(partial(open_original, source_hash), "The source")
        with refusals_as_invalid(), SandboxPool() as sandbox:
            mask, notices = read_mask_file(mask, source, sandbox)

        self.notices = in_sentences(notices)
        with mask.open() as file:
            return [self._stored(file, mask.origin)]

    def clean_new_target(self) -> list[Asset]:
        file = self.cleaned_data["new_target"]
        return [self._stored(file, file.name)] if file else []

    def _stored(self, file: IO[bytes], name: str) -> Asset:
        with refusals_as_invalid():
            asset = store_asset(self.draft.protocol.medium, file, name)

        Trace.remember(self.draft.benchmark_id, Trace.Kind.ASSET, [asset.pk])  # The case may yet be refused.
        return asset

    def _pictures(self) -> list[list[str]]:
        """In each role, new pictures replace the old ones."""
        pictures = []
        for role in ROLES:
            if new_assets := self.cleaned_data.get(f"new_{role}"):
                pictures += [[role, asset.pk] for asset in new_assets]
            elif not self.cleaned_data.get(f"remove_{role}"):
                pictures += [picture for picture in self.case.pictures if picture[0] == role]
        return pictures

    def _turns(self) -> list[str]:
        """A stored turn may hold a line break, so the later turns are split only if they were edited."""
        later_turns = self.case.turns[1:]
        if "later_turns" in self.changed_data:
            later_turns = [line for line in self.cleaned_data["later_turns"].splitlines() if line.strip()]
        return list(clean_turns([self.cleaned_data["instruction"], *later_turns])) if later_turns else []

    def save(self, username: str) -> bool:
        """Save the case, and return whether that worked. A refusal becomes one of the form's errors.

        Saving a proposed case counts as this user's review of it.
        """
        case = self.case
        data = self.cleaned_data
        stored_state = drafts.state_of(case) if case.pk else ""

        case.key = without_direction_marks(data["key"])
        case.language = data["language"]
        case.instruction = data["instruction"]
        case.source = data["source"] or case.source
        case.pictures = self._pictures()
        case.hidden = data["is_hidden_case"]

        try:
            with transaction.atomic():  # a refused case leaves no new category behind
                if case.pk:
                    drafts.check_unchanged(case, data["seen"] or stored_state)
                case.category = self.chosen()
                case.turns = self._turns()
                extras = {field.key: data[field.key] for field in self.draft.protocol.fields}
                if PROPOSED_BY in case.extras and REVIEWED_BY not in case.extras:
                    extras[REVIEWED_BY] = username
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
    if field.kind in ("list", "checklist"):
        hint = "One a line." if field.kind == "list" else "One question a line. End it with [no] if that is right."
        value = "\n".join(value or [])
    return forms.CharField(label=field.label, required=False, widget=_TEXT, help_text=hint, initial=value)
