"""Carrying submissions over: after a version is frozen, every earlier submission gets an entry on its board."""

from django.db import transaction
from django.db.models import QuerySet

from benchmarks.services.versions import latest_versions
from judging.models import Run
from judging.queue import runs
from judging.queue.messages import wake_workers
from leaderboard.boards.entries import create_entry
from leaderboard.boards.opening import accepting_board
from leaderboard.models import Board, Entry, Submission
from leaderboard.models.submissions import BASELINE_KEY


def submissions_to_carry_over(board: Board) -> QuerySet[Submission]:
    """Return the submissions to earlier versions, in the board's language, that have no entry for its version."""
    version = board.version
    earlier = Submission.objects.filter(version__benchmark=version.benchmark_id, version__number__lt=version.number)
    earlier = earlier.exclude(editor__key=BASELINE_KEY)  # each version has a baseline of its own
    earlier = earlier.filter(cancelled=False, pictures_deleted=False)
    return earlier.filter(language=board.language).exclude(entries__board__version=version)


def carry_over() -> None:
    """Carry over every submission that needs it, newest first.

    Each has a short transaction of its own, so that the work can stop anywhere and never holds up the site.
    """
    for board in _current_boards():
        for submission_id in submissions_to_carry_over(board).order_by("-pk").values_list("pk", flat=True):
            _carry_over_submission(submission_id, board)


@transaction.atomic
def _carry_over_submission(submission_id: int, board: Board) -> None:
    # The submission may have been deleted, or carried over by another worker, since it was listed.
    submission = Submission.objects.select_for_update().filter(pk=submission_id).first()
    if submission is None or not submissions_to_carry_over(board).filter(pk=submission_id).exists():
        return

    target_board = accepting_board(board.version, board.language)
    entry = create_entry(submission, target_board, Run.Priority.BACKGROUND)

    # The owner of a published entry is told when the new version has cases that it lacks outputs for.
    if entry.owed and submission.visibility == "published":
        Entry.objects.filter(pk=entry.pk).update(mail_due=True)
    runs.start_run(entry.run)


def request_carry_over() -> None:
    """Wake a worker if any submission is waiting to be carried over."""
    if any(submissions_to_carry_over(board).exists() for board in _current_boards()):
        wake_workers("leaderboard.tasks.carry_entries_over")


def _current_boards() -> QuerySet[Board]:
    return Board.objects.filter(version__in=latest_versions(), state=Board.State.LIVE).select_related("version")
