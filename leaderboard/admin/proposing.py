"""The page that takes a zip of pictures, for a model to propose cases for them."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from benchmarks.admin.base import page
from benchmarks.models import Benchmark
from editrank.cases.languages import DEFAULT_LANGUAGE
from editrank.errors import RefusalError
from editrank.pipeline import proposing
from editrank.pipeline.model import writing_models
from editrank.pipeline.proposal_run import language_codes
from editrank.pipeline.taxonomy import taxonomy_from_text
from judging.services.judges import backend_options, known_judges
from leaderboard.accounts.rate_limits import count_request
from leaderboard.curation import case_imports
from leaderboard.curation.proposed_cases import MAX_PICTURES
from leaderboard.views.common import signed_in_user


def _model_choices() -> list[tuple[str, str]]:
    """Those that need no GPU come first."""
    names = sorted(writing_models(backend_options()), key=lambda name: known_judges()[name].wants_gpu)
    return [(name, name) for name in names]


class ProposeForm(forms.Form):
    file = forms.FileField(label="Zip of pictures")
    model = forms.ChoiceField(
        choices=_model_choices, help_text="smolvlm runs anywhere, but many of its proposals need rewriting."
    )
    per_picture = forms.IntegerField(
        label="Instructions for each picture",
        min_value=proposing.FEWEST,
        max_value=proposing.MOST,
        initial=proposing.USUAL,
    )
    languages = forms.CharField(initial=DEFAULT_LANGUAGE, max_length=30, help_text="Such as: en, zh")
    subtasks = forms.CharField(
        label="Kinds of edit",
        required=False,
        max_length=10_000,
        widget=forms.Textarea(attrs={"rows": 3, "class": "vLargeTextField"}),
        help_text="Optional, with one on each line, such as 'Relight: change the light'. Empty takes UnicBench's 22.",
    )
    instruction = forms.CharField(
        label="Or one instruction for every picture",
        required=False,
        max_length=4000,
        widget=forms.TextInput(attrs={"class": "vLargeTextField"}),
        help_text="No model is asked then, and each picture gets only this one.",
    )

    def clean_languages(self) -> tuple[str, ...]:
        try:
            return language_codes(self.cleaned_data["languages"])
        except RefusalError as error:
            raise forms.ValidationError(str(error)) from error

    def clean_subtasks(self) -> str:
        text: str = self.cleaned_data["subtasks"]
        try:
            if text:
                taxonomy_from_text("The list", text)
        except RefusalError as error:
            raise forms.ValidationError(str(error)) from error
        return text

    def clean_instruction(self) -> str:
        instruction: str = self.cleaned_data["instruction"]
        if instruction and self.cleaned_data.get("subtasks"):
            raise forms.ValidationError("Give either kinds of edit for a model, or one instruction for every picture.")
        return instruction

    def proposal(self) -> dict[str, Any]:
        asked = {key: value for key, value in self.cleaned_data.items() if key != "file"}
        return asked | {"model": ""} if asked["instruction"] else asked


def propose_cases(request: HttpRequest, pk: int) -> HttpResponse:
    benchmark = get_object_or_404(Benchmark, pk=pk)
    form = ProposeForm(request.POST, request.FILES) if request.method == "POST" else ProposeForm()
    if form.is_valid():
        try:
            count_request(request, "trial")
            user = signed_in_user(request)
            job = case_imports.receive_zip(benchmark, form.cleaned_data["file"], user, proposal=form.proposal())
        except RefusalError as error:
            form.add_error("file", str(error))
        else:
            return redirect("admin:import", job.pk)

    return page(request, "propose", "Propose cases", benchmark, form=form, most_pictures=MAX_PICTURES)
