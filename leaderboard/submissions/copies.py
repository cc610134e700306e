"""Flagging outputs that are copies of another model's outputs."""

import hashlib
import zipfile
from collections.abc import Collection, Sequence
from dataclasses import replace

from django.db.models import Q, QuerySet

from benchmarks import storage
from benchmarks.models import Asset, Benchmark
from editrank.outputs.report import Match, ModelReport
from leaderboard.models import Editor, Output, Submission, Upload
from leaderboard.submissions.model_names import name_key


def flag_copies_in_upload(model: ModelReport, upload: Upload) -> None:
    """Flag copies while an upload is checked, before its owner has named the model.

    What seem to be the same model's earlier outputs do not count, and neither do the files of the site's sample zip.
    """
    if upload.adds_to:
        same_model = Editor.objects.filter(pk=upload.adds_to.editor_id)
    else:
        same_model = upload.owner.editors.filter(Q(key=name_key(model.name)) | Q(submissions__folder=model.name))
    flag_copies(model, ignoring=same_model, sparing=_sample_hashes(upload.version.benchmark))


def confirm_flags(model: ModelReport, editor: Editor) -> None:
    """Check the flags again once the model's name is known. No output gets a flag that its owner has not seen."""
    unflagged = {match.sha256 for match in model.matched if not match.copied}
    flag_copies(model, ignoring=Editor.objects.filter(pk=editor.pk), sparing=unflagged)


def flag_copies(model: ModelReport, ignoring: QuerySet[Editor], sparing: Collection[str] = ()) -> None:
    """Set or clear `copied` on each matched file of a report.

    The outputs of the models in `ignoring` are not searched. A file whose hash is in `sparing` is never flagged.
    Neither is a copy of its source, which has a flag for that already.
    """

    def may_be_flagged(match: Match) -> bool:
        return not match.unchanged and match.sha256 not in sparing

    candidates = [match for match in model.matched if may_be_flagged(match)]
    origin_by_hash = _find_origins(candidates, ignoring)

    matches = []
    for match in model.matched:
        origin = origin_by_hash.get(match.pixels) or origin_by_hash.get(match.sha256)
        if origin and may_be_flagged(match):
            matches.append(replace(match, copied=f"is the same as an earlier output of {origin}"))
        else:
            matches.append(replace(match, copied=""))
    model.matched = matches


def _find_origins(matches: Sequence[Match], ignoring: QuerySet[Editor]) -> dict[str | None, str]:
    """Who has these files already, by the hash of a file or of its pixels. Only a public entry's model is named."""
    file_hashes = [match.sha256 for match in matches]
    pixel_hashes = [match.pixels for match in matches if match.pixels]
    same_assets = Asset.objects.filter(Q(pk__in=file_hashes) | Q(pixels__in=pixel_hashes))

    # They are read newest first, so that the oldest output's name is the one left in the dict.
    outputs = Output.objects.filter(asset__in=same_assets).exclude(submission__editor__in=ignoring).order_by("-pk")
    public_submissions = Submission.objects.published().filter(version__benchmark__private=False)
    public_outputs = outputs.filter(submission__in=public_submissions)

    origins: dict[str | None, str] = {}
    for hashes in outputs.values_list("asset", "asset__pixels"):
        for content_hash in filter(None, hashes):
            origins[content_hash] = "another entry"
    for file_hash, pixel_hash, name in public_outputs.values_list("asset", "asset__pixels", "submission__editor__name"):
        for content_hash in filter(None, (file_hash, pixel_hash)):
            origins[content_hash] = name
    return origins


def _sample_hashes(benchmark: Benchmark) -> set[str]:
    """The hashes of the files in a benchmark's sample zip, which the site itself hands out."""
    if not benchmark.sample_outputs:
        return set()

    with storage.open_file(str(benchmark.sample_outputs.name)) as file, zipfile.ZipFile(file) as archive:
        return {hashlib.sha256(archive.read(member)).hexdigest() for member in archive.infolist()}
