"""Making a submission out of one model's checked files, and adding outputs to it later."""

from django.db import transaction
from django.utils import timezone

from benchmarks.models import Version
from editrank.errors import RefusalError
from editrank.outputs.report import ModelReport
from judging.models import Run
from judging.queue import runs
from leaderboard.boards import entries
from leaderboard.boards.entries import lock_submission
from leaderboard.boards.opening import accepting_board
from leaderboard.challenges import rules
from leaderboard.entries import quotas
from leaderboard.models import Editor, Entry, Output, Submission, Team, Upload, User
from leaderboard.submissions.copies import confirm_flags
from leaderboard.submissions.model_names import claim_editor
from leaderboard.submissions.pictures import require_pictures
from leaderboard.submissions.storing_outputs import output_rows
from leaderboard.submissions.verification import end_verification


@transaction.atomic
def submit(model: ModelReport, name: str, version: Version, language: str, upload: Upload | None) -> Entry:
    """Make a submission of a model whose files are stored, and queue it for the judge.

    The submission is private. One without an upload is the site's own example, and is published at once.
    """
    user = upload.owner if upload else None
    editor = claim_editor(name, user, version.benchmark)
    submission = Submission.objects.create(
        editor=editor,
        team=_team_for(editor, user, version) if user else None,
        version=version,
        language=language,
        uploader=user,
        upload=upload,
        folder=model.folder,
        published_at=None if upload else timezone.now(),
    )
    if user:
        quotas.charge(submission, user)

    Output.objects.bulk_create(_unsaved_outputs(submission, model))
    return queue_on_latest(submission)


def _team_for(editor: Editor, user: User, version: Version) -> Team | None:
    """A board ranks one entry of each model, so two teams cannot share one."""
    team = rules.entering_team(user, version.benchmark)
    if team and editor.submissions.filter(team__challenge=team.challenge_id).exclude(team=team).exists():
        raise RefusalError(f"Another team has entered {editor}. Give yours another name.")
    return team


@transaction.atomic
def add_outputs(submission: Submission, model: ModelReport, upload: Upload | None = None) -> None:
    """Fill a submission's gaps with a model's files, and queue it again.

    A usable output is never replaced, or one entry could be tried against the judge for ever.
    """
    lock_submission(submission)
    require_pictures(submission)
    filled_slots = set(submission.outputs.exclude(asset=None).values_list("case", "slot"))

    new_outputs = {}
    for output in _unsaved_outputs(submission, model):
        case_slot = (output.case_id, output.slot)
        if case_slot not in filled_slots:
            output.added_by = upload
            new_outputs[case_slot] = output

    unusable = submission.outputs.filter(asset=None)
    replaced_ids = [output.pk for output in unusable if (output.case_id, output.slot) in new_outputs]
    unusable.filter(pk__in=replaced_ids).delete()
    Output.objects.bulk_create(new_outputs.values())

    if new_outputs:
        end_verification(submission, "Outputs have been added.")
    if not submission.cancelled:
        queue_on_latest(submission)


def queue_on_latest(submission: Submission) -> Entry:
    """Have a submission judged on its benchmark's latest version, and return its entry there."""
    version = submission.version.benchmark.latest_version() or submission.version
    board = accepting_board(version, submission.language)
    priority = Run.Priority.BACKGROUND if submission.editor.is_example else Run.Priority.NORMAL

    existing_entry = submission.entries.filter(board=board).first()
    entry = existing_entry or entries.create_entry(submission, board, priority)
    Entry.objects.filter(pk=entry.pk).update(mail_due=submission.uploader is not None)

    if existing_entry:
        entries.update_entry(entry)
    else:
        runs.start_run(entry.run)
    return entry


def _unsaved_outputs(submission: Submission, model: ModelReport) -> list[Output]:
    confirm_flags(model, submission.editor)

    outputs = output_rows(model)
    for output in outputs:
        output.submission = submission
    return outputs
