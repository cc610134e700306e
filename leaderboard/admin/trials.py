"""The page on which a draft's rubric is tried on a few cases."""

from typing import Any

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect

from benchmarks.admin.base import curate_url, page
from benchmarks.models import Asset, Benchmark
from editrank.errors import RefusalError
from judging.models import Job, Run
from judging.queue.progress import run_progress
from judging.services.report_cards import report_card
from leaderboard.accounts.rate_limits import count_request
from leaderboard.curation import rubric_trials
from leaderboard.models import RubricTrial
from leaderboard.views.media import preview


class TrialForm(forms.Form):
    file = forms.FileField(
        label="A zip of outputs",
        required=False,
        help_text="Optional. Without one, a case gets a published output, or else its target, or else its own source.",
    )


def trial(request: HttpRequest, pk: int) -> HttpResponse:
    benchmark = get_object_or_404(Benchmark, pk=pk)
    draft = benchmark.draft()
    if draft is None:
        return redirect(curate_url(benchmark))

    form = TrialForm(request.POST, request.FILES) if request.method == "POST" else TrialForm()
    if form.is_valid():
        file = form.cleaned_data["file"]
        try:
            count_request(request, "trial")
            rubric_trials.start_trial(draft, file, file.name if file else "")
        except RefusalError as error:
            form.add_error(None, str(error))
        else:
            return redirect(request.path)

    last_trial = RubricTrial.objects.filter(version=draft).first()
    context = _trial_context(last_trial) if last_trial else {}
    return page(request, "trial", "Try the rubric", benchmark, form=form, count=rubric_trials.CASES, **context)


def _trial_context(trial: RubricTrial) -> dict[str, Any]:
    if rubric_trials.is_outdated(trial):
        return {"is_outdated": True}

    cases = rubric_trials.tried_cases(trial)
    return {
        "judge": trial.run.judge,
        "card": report_card(trial.run.judge),
        "protocol": trial.version.protocol,
        "cases": cases,
        "progress": run_progress(trial.run),
        "is_working": trial.run.state == Run.State.OPEN or any(case.is_explaining for case in cases),
    }


def tried_output(request: HttpRequest, pk: int, sha256: str) -> HttpResponseBase:
    """Send a preview of an output, if this benchmark's trial has it."""
    outputs = Job.objects.filter(run__trial__version__benchmark=pk).values_list("outputs", flat=True)
    if not any(sha256 in hashes for hashes in outputs):
        raise Http404
    return preview(request, get_object_or_404(Asset, pk=sha256), "small")
