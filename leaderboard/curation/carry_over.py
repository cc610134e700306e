"""After a freeze, every earlier submission gets an entry on the new version's board."""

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
    version = board.version
    earlier = Submission.objects.filter(version__benchmark=version.benchmark_id, version__number__lt=version.number)
    earlier = earlier.exclude(editor__key=BASELINE_KEY)  # each version has its own
    return earlier.filter(language=board.language, cancelled=False).exclude(entries__board__version=version)


def carry_over() -> None:
    """One short transaction for each, so it can stop anywhere and never holds up the site."""
    for board in _current_boards():
        for pk in submissions_to_carry_over(board).order_by("-pk").values_list("pk", flat=True):
            with transaction.atomic():
                locked = Submission.objects.select_for_update().filter(pk=pk).first()
                if locked and submissions_to_carry_over(board).filter(pk=pk).exists():
                    accepting = accepting_board(board.version, board.language)
                    entry = create_entry(locked, accepting, Run.Priority.BACKGROUND)
                    if entry.owed and locked.visibility == "published":
                        Entry.objects.filter(pk=entry.pk).update(mail_due=True)
                    runs.start_run(entry.run)


def request_carry_over() -> None:
    if any(submissions_to_carry_over(board).exists() for board in _current_boards()):
        wake_workers("leaderboard.tasks.carry_entries_over")


def _current_boards() -> QuerySet[Board]:
    return Board.objects.filter(version__in=latest_versions(), state=Board.State.LIVE).select_related("version")
