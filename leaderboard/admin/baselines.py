"""The page on which an organiser uploads the outputs of many models, to be published at once."""

import tempfile
from pathlib import Path
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from benchmarks.admin.base import page
from benchmarks.models import Benchmark
from editrank.cases.tables.decoding import EncodingError
from editrank.cases.tables.trial import try_tables
from editrank.errors import RefusalError
from leaderboard.accounts.rate_limits import count_request
from leaderboard.boards.opening import live_boards
from leaderboard.models import Entry
from leaderboard.submissions import baseline_details
from leaderboard.uploads import receiving
from leaderboard.views.common import signed_in_user
from leaderboard.views.uploads import UploadForm

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl")


class BaselinesForm(UploadForm):
    table = forms.FileField(
        label="Table of details",
        required=False,
        widget=forms.FileInput(attrs={"accept": ",".join(_TABLE_SUFFIXES)}),
        help_text=f"Optional. It has a row for each model, and any of: {', '.join(baseline_details.COLUMNS)}.",
    )
    encoding = forms.CharField(
        required=False,
        max_length=40,
        help_text="Only for a table that is not UTF-8. Examples are windows-1252 and gbk.",
    )

    def clean(self) -> dict[str, Any]:
        """Add the table's `details`, and the `notices` about it, to the cleaned data."""
        file = self.cleaned_data.get("table")
        encoding = self.cleaned_data.get("encoding")
        if not file:
            if encoding:
                self.add_error("encoding", "Choose the table that has this encoding, or clear it.")
            return self.cleaned_data | {"details": {}, "notices": []}

        with tempfile.TemporaryDirectory(dir=settings.EDITRANK_DATA / "tmp") as scratch:
            path = Path(scratch, Path(file.name).name[-100:])
            with path.open("wb") as copy:
                copy.writelines(file.chunks())
            try:
                try_tables(path.name, [path])
                details, notices = baseline_details.read_details(path, encoding or None)
            except EncodingError as error:
                advice = "Or choose it again and fill in the field Encoding, for example with windows-1252."
                raise forms.ValidationError({"table": f"{error} {advice}"}) from error
            except RefusalError as error:
                raise forms.ValidationError({"table": str(error).splitlines()}) from error
        return self.cleaned_data | {"details": details, "notices": notices}


def add_baselines(request: HttpRequest, pk: int) -> HttpResponse:
    """Take the archive. It then gets the report and the confirmation that any upload gets."""
    benchmark = get_object_or_404(Benchmark, pk=pk)
    boards = list(live_boards(benchmark))
    form = BaselinesForm(boards, request.POST, request.FILES) if request.method == "POST" else BaselinesForm(boards)

    if form.is_valid():
        data = form.cleaned_data
        try:
            count_request(request, "upload")
            upload = receiving.receive(signed_in_user(request), data["board"], data["file"], baselines=data["details"])
        except RefusalError as error:
            form.add_error("file", str(error))
        else:
            for notice in data["notices"]:
                messages.warning(request, notice)
            return redirect(upload)

    baselines = Entry.objects.published().filter(board__in=boards, submission__by_organiser=True)
    incomplete = baselines.filter(owed__gt=0).select_related("submission__editor").order_by("pk")
    return page(request, "baselines", "Add baselines", benchmark, form=form, boards=boards, incomplete=incomplete)
