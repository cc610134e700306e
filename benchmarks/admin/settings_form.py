"""The form for a benchmark's own fields."""

from typing import Any

from django import forms
from django.db import transaction

from benchmarks.models import Benchmark
from benchmarks.services import drafts
from benchmarks.services.disclosure import columns_of
from editrank.cases.about import column_meant
from editrank.cases.tables.text_files import column_name
from editrank.errors import RefusalError
from editrank.hashing import digest
from editrank.protocols import DEFAULT_PROTOCOL, all_protocols
from editrank.protocols.base import Protocol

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

    protocol = forms.ChoiceField(
        choices=lambda: [(key, protocol.name) for key, protocol in all_protocols().items()], initial=DEFAULT_PROTOCOL
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._draft = self.instance.draft() if self.instance.pk else None
        if self._draft:
            self.initial["protocol"] = self._draft.protocol_key
            self._offer(self._draft.protocol)

    def _offer(self, protocol: Protocol) -> None:
        """Add a protocol of the benchmark's own to the choices, so that saving the settings keeps it."""
        field = self.fields["protocol"]
        assert isinstance(field, forms.ChoiceField)
        choices = {key: registered.name for key, registered in all_protocols().items()}
        field.choices = list((choices | {protocol.key: protocol.name}).items())

    def clean_protocol(self) -> str:
        """Make the change and undo it, to learn whether the draft's cases fit the protocol."""
        key = str(self.cleaned_data["protocol"])
        if self._draft and key != self._draft.protocol_key:
            try:
                with transaction.atomic():
                    drafts.change_protocol(self._draft, key)
                    transaction.set_rollback(True)
            except RefusalError as error:
                raise forms.ValidationError(str(error)) from error
        return key
