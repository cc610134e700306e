"""The forms that send an archive of outputs, and that confirm it once it has been checked."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.urls import reverse
from django.utils.html import format_html

from editrank.cases.languages import language_name
from editrank.errors import RefusalError
from editrank.outputs.report import ModelReport
from leaderboard.models import Board, Upload
from leaderboard.submissions import model_names
from leaderboard.uploads import receiving


class UploadForm(forms.Form):
    """An archive, and which of the given boards it is for."""

    board = forms.TypedChoiceField(label="Benchmark", coerce=int)
    file = forms.FileField(
        label="Archive of outputs",
        allow_empty_file=True,  # Checking the archive gives a better message for an empty file.
        widget=forms.FileInput(attrs={"accept": ".zip,.tar,.tgz,.gz"}),
    )

    def __init__(self, boards: Sequence[Board], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._boards = {board.pk: board for board in boards}

        field = self.fields["board"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [(board.pk, f"{board.version} ({language_name(board.language)})") for board in boards]
        field.error_messages["invalid_choice"] = "That benchmark has changed since this page loaded. Choose again."

    def clean_board(self) -> Board:
        return self._boards[self.cleaned_data["board"]]


class ConfirmForm(forms.Form):
    """Asks for the leaderboard name of each model in a checked upload.

    Of several models, one whose name is cleared is left out. One whose name could not be read must be given one,
    or it would be left out unnoticed. A model that answers several languages is named once.
    An upload that adds to an entry needs no name, so its form has no fields.
    """

    def __init__(self, upload: Upload, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._upload = upload
        self._reports = upload.report.models
        self._reports_by_field = _reports_to_name(self._reports)

        if not upload.adds_to:
            for field_name, report in self._reports_by_field.items():
                self.fields[field_name] = self._name_field(report)

    def _name_field(self, report: ModelReport) -> forms.CharField:
        is_only_model = len(self._reports_by_field) == 1
        suggested_name = receiving.suggest_name(self._upload, report.name)

        help_text = "" if is_only_model else "Clear it to leave this model out."
        if not suggested_name:
            help_text = _request_for_name(report)
        elif suggested_name != report.name and not self._upload.is_baselines:
            help_text = format_html("{} {}", self._why_not_called(report.name), help_text)

        return forms.CharField(
            label="Name on the leaderboard",
            initial=suggested_name,
            max_length=model_names.MAX_NAME,
            required=is_only_model or not suggested_name,
            help_text=help_text,
        )

    def _why_not_called(self, folder: str) -> str:
        """Say why another name than the folder's is suggested."""
        upload = self._upload
        if receiving.usual_name(upload, folder) != folder:
            return f"{folder} has been renamed."

        baseline = model_names.claimable(folder, upload.owner, upload.version.benchmark)
        if baseline is None:
            return f"{folder} is taken."
        return format_html(
            'An organiser has run {}. If it is your model, <a href="{}">claim it</a>. This upload waits meanwhile.',
            baseline,
            reverse("claim-model", args=[baseline.pk]),
        )

    def sections(self) -> list[tuple[ModelReport, forms.BoundField | None]]:
        """Pair each model's report with its name field, or with None if it has no field."""
        sections = []
        for index, report in enumerate(self._reports):
            field_name = _field_name(index)
            field = self[field_name] if field_name in self.fields else None
            sections.append((report, field))
        return sections

    def clean(self) -> dict[str, Any]:
        used_keys = set()
        for field_name, name in self._entered_names().items():
            try:
                receiving.check_name_for(self._upload, name)
            except RefusalError as error:
                self.add_error(field_name, str(error))

            key = model_names.name_key(name)
            if key in used_keys:
                self.add_error(field_name, "Another model in this upload has this name.")
            used_keys.add(key)
        return self.cleaned_data

    def names(self) -> dict[str, str]:
        """Map each model to judge, as the archive calls it, to its name on the leaderboard."""
        return {self._reports_by_field[field_name].name: name for field_name, name in self._entered_names().items()}

    def _entered_names(self) -> dict[str, str]:
        return {field_name: name for field_name, name in self.cleaned_data.items() if name}


def _request_for_name(report: ModelReport) -> str:
    """Ask for a name that cannot be read. One file's size lets the uploader tell which of their folders is meant."""
    match = report.matched[0]
    case = f"{match.target.category}/{match.target.stem}"
    return f"The name of this model's folder cannot be read, so please type it. Its {case} has {match.size:,} bytes."


def _field_name(report_index: int) -> str:
    return f"name_{report_index}"


def _reports_to_name(reports: Sequence[ModelReport]) -> dict[str, ModelReport]:
    """Pick each model's first report that has matched outputs, under the name of its form field."""
    reports_by_field = {}
    seen_models = set()
    for index, report in enumerate(reports):
        if report.matched and report.name not in seen_models:
            seen_models.add(report.name)
            reports_by_field[_field_name(index)] = report
    return reports_by_field
