"""Outputs that another model's entry has already."""

import hashlib
import zipfile
from collections.abc import Collection
from dataclasses import replace

from django.db.models import Q, QuerySet

from benchmarks import storage
from benchmarks.models import Asset, Benchmark
from leaderboard.intake.report import Match, ModelReport
from leaderboard.models import Editor, Output, Submission, Upload
from leaderboard.submissions.model_names import name_key


def flag_copies_in_upload(model: ModelReport, upload: Upload) -> None:
    """At the check. The model's earlier entries do not count, and neither do the files of the site's sample zip."""
    if upload.adds_to:
        same_model = Editor.objects.filter(pk=upload.adds_to.editor_id)
    else:
        same_model = upload.owner.editors.filter(Q(key=name_key(model.name)) | Q(submissions__folder=model.name))
    flag_copies(model, ignoring=same_model, sparing=_sample_files(upload.version.benchmark))


def confirm_flags(model: ModelReport, editor: Editor) -> None:
    """Once the model's name is known. An entry gets no flag that its owner did not see at the check."""
    unflagged = {match.sha256 for match in model.matched if not match.copied}
    flag_copies(model, ignoring=Editor.objects.filter(pk=editor.pk), sparing=unflagged)


def flag_copies(model: ModelReport, ignoring: QuerySet[Editor], sparing: Collection[str] = ()) -> None:
    """Only a public entry is named. Copies of a source are flagged as that already. `sparing` holds files' hashes."""
    edits = [match for match in model.matched if not match.unchanged and match.sha256 not in sparing]
    same = Q(pk__in=[one.sha256 for one in edits]) | Q(pixels__in=[one.pixels for one in edits if one.pixels])
    others = Output.objects.filter(asset__in=Asset.objects.filter(same)).exclude(submission__editor__in=ignoring)
    public = Submission.objects.published().filter(version__benchmark__private=False)

    found: dict[str | None, str] = {}
    for outputs, named in ((others, False), (others.filter(submission__in=public), True)):
        for *hashes, name in outputs.order_by("-pk").values_list("asset", "asset__pixels", "submission__editor__name"):
            found |= dict.fromkeys(filter(None, hashes), name if named else "another entry")

    def flagged(match: Match) -> Match:
        whose = found.get(match.pixels) or found.get(match.sha256)
        if not whose or match.unchanged or match.sha256 in sparing:
            return replace(match, copied="")
        return replace(match, copied=f"is the same as an earlier output of {whose}")

    model.matched = [flagged(match) for match in model.matched]


def _sample_files(benchmark: Benchmark) -> set[str]:
    """The hashes of the files in its sample zip, which is the site's own."""
    if not benchmark.sample_outputs:
        return set()
    with storage.open_file(str(benchmark.sample_outputs.name)) as file, zipfile.ZipFile(file) as archive:
        return {hashlib.sha256(archive.read(member)).hexdigest() for member in archive.infolist()}
