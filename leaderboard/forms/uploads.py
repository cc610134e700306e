from collections.abc import Sequence
from typing import Any

from django import forms

from benchmarks.errors import RefusalError
from benchmarks.languages import language_name
from leaderboard.intake.report import ModelReport
from leaderboard.models import Board, Upload
from leaderboard.submissions import model_names


class UploadForm(forms.Form):
    board = forms.TypedChoiceField(label="Benchmark", coerce=int)
    file = forms.FileField(
        label="Archive of outputs",
        allow_empty_file=True,  # intake has a better message for it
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
    """A name for each model of a checked upload. Of several models, one with no name is left out.

    A model that answers several languages is named once.
    """

    def __init__(self, upload: Upload, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._owner, self._reports = upload.owner, upload.report.models
        first = {model.name: index for index, model in reversed(list(enumerate(self._reports))) if model.matched}
        self._models = usable = {f"name_{index}": self._reports[index] for index in sorted(first.values())}
        for key, model in {} if upload.adds_to else usable.items():
            name = model_names.free_name(model.name, upload.owner)
            hint = "Clear it to leave this model out." if len(usable) > 1 else ""
            self.fields[key] = forms.CharField(
                label="Name on the leaderboard",
                initial=name,
                max_length=model_names.MAX_NAME,
                required=len(usable) == 1,
                help_text=hint if name == model.name else f"{model.name} is taken. {hint}",
            )

    def sections(self) -> list[tuple[ModelReport, forms.BoundField | None]]:
        return [
            (model, self[key] if (key := f"name_{at}") in self.fields else None)
            for at, model in enumerate(self._reports)
        ]

    def clean(self) -> dict[str, Any]:
        used = set()
        for key, name in self._named().items():
            try:
                model_names.check_name(name, self._owner)
            except RefusalError as error:
                self.add_error(key, str(error))
            if model_names.name_key(name) in used:
                self.add_error(key, "Another model in this upload has this name.")
            used.add(model_names.name_key(name))
        return self.cleaned_data

    def names(self) -> dict[str, str]:
        return {self._models[key].name: name for key, name in self._named().items()}

    def _named(self) -> dict[str, str]:
        return {key: name for key, name in self.cleaned_data.items() if name}
