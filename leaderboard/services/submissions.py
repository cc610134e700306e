"""Making a submission out of a checked model, and completing one later."""

from django.db import transaction
from django.utils import timezone

from benchmarks.models import Version
from judging.models import Run
from judging.services import runs
from leaderboard.intake.report import ModelReport
from leaderboard.models import Entry, Output, Submission, Upload
from leaderboard.services import entries
from leaderboard.services.boards import accepting_board
from leaderboard.services.editors import claim_editor
from leaderboard.services.outputs import outputs_of


@transaction.atomic
def submit(model: ModelReport, name: str, version: Version, language: str, upload: Upload | None) -> Entry:
    """Publishes a model whose files are stored, and queues it on the latest version. No upload means an example."""
    user = upload.owner if upload else None
    submission = Submission.objects.create(
        editor=claim_editor(name, user),
        version=version,
        language=language,
        uploader=user,
        upload=upload,
        published_at=timezone.now(),
    )
    _save(submission, outputs_of(model))
    board = accepting_board(version.benchmark.latest_version() or version, language)
    entry = entries.create_entry(submission, board, Run.Priority.NORMAL if upload else Run.Priority.BACKGROUND)
    runs.start_run(entry.run)
    return entry


@transaction.atomic
def add_outputs(submission: Submission, model: ModelReport) -> None:
    """Fills gaps only. A usable output is never replaced, or one entry could be tried against the judge for ever."""
    version = Submission.objects.select_for_update().get(pk=submission.pk).version
    usable = set(submission.outputs.exclude(asset=None).values_list("case", "slot"))
    new = {key: output for output in outputs_of(model) if (key := (output.case_id, output.slot)) not in usable}
    unusable = submission.outputs.filter(asset=None)
    unusable.filter(pk__in=[output.pk for output in unusable if (output.case_id, output.slot) in new]).delete()
    _save(submission, list(new.values()))
    board = accepting_board(version.benchmark.latest_version() or version, submission.language)
    if entry := submission.entries.filter(board=board).first():
        entries.update_entry(entry)
    else:
        runs.start_run(entries.create_entry(submission, board, Run.Priority.NORMAL).run)


def _save(submission: Submission, outputs: list[Output]) -> None:
    for output in outputs:
        output.submission = submission
    Output.objects.bulk_create(outputs)
