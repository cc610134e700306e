"""Making a submission out of a checked model, and completing one later."""

from django.db import transaction
from django.utils import timezone

from benchmarks.models import Version
from judging.models import Run
from judging.queue import runs
from leaderboard.accounts import quotas
from leaderboard.boards import entries
from leaderboard.boards.opening import accepting_board
from leaderboard.boards.outputs import output_rows
from leaderboard.intake.report import ModelReport
from leaderboard.models import Entry, Event, Output, Submission, Upload
from leaderboard.submissions.copies import confirm_flags
from leaderboard.submissions.locking import lock_submission
from leaderboard.submissions.model_names import claim_editor


@transaction.atomic
def submit(model: ModelReport, name: str, version: Version, language: str, upload: Upload | None) -> Entry:
    """Queues a model whose files are stored. It is private, unless it has no upload and so is an example."""
    user = upload.owner if upload else None
    submission = Submission.objects.create(
        editor=claim_editor(name, user),
        version=version,
        language=language,
        uploader=user,
        upload=upload,
        folder=model.name,
        published_at=None if upload else timezone.now(),
    )
    if user:
        quotas.charge(submission, user)
    _save(submission, _outputs(submission, model))
    return queue_on_latest(submission)


@transaction.atomic
def add_outputs(submission: Submission, model: ModelReport, upload: Upload | None = None) -> None:
    """Fills gaps only. A usable output is never replaced, or one entry could be tried against the judge for ever."""
    usable = set(lock_submission(submission).outputs.exclude(asset=None).values_list("case", "slot"))
    new = {key: one for one in _outputs(submission, model) if (key := (one.case_id, one.slot)) not in usable}
    unusable = submission.outputs.filter(asset=None)
    unusable.filter(pk__in=[output.pk for output in unusable if (output.case_id, output.slot) in new]).delete()
    for output in new.values():
        output.added_by = upload
    _save(submission, list(new.values()))
    if new and submission.verified:
        submission.verified = False
        submission.save(update_fields=["verified"])
        submission.events.create(kind=Event.Kind.UNVERIFY, reason="Outputs have been added.")
    if not submission.cancelled:
        queue_on_latest(submission)


def queue_on_latest(submission: Submission) -> Entry:
    version, priority = (
        submission.version,
        Run.Priority.BACKGROUND if submission.editor.is_example else Run.Priority.NORMAL,
    )
    board = accepting_board(version.benchmark.latest_version() or version, submission.language)
    present = submission.entries.filter(board=board).first()
    entry = present or entries.create_entry(submission, board, priority)
    Entry.objects.filter(pk=entry.pk).update(mail_due=submission.uploader is not None)
    if present:
        entries.update_entry(entry)
    else:
        runs.start_run(entry.run)
    return entry


def _outputs(submission: Submission, model: ModelReport) -> list[Output]:
    confirm_flags(model, submission.editor)
    return output_rows(model)


def _save(submission: Submission, outputs: list[Output]) -> None:
    for output in outputs:
        output.submission = submission
    Output.objects.bulk_create(outputs)
