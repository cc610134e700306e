"""After a freeze, every earlier submission gets an entry on the new version's board."""

from django.db import transaction
from django.db.models import QuerySet

from benchmarks.services.versions import latest_versions
from judging.models import Run
from judging.services import runs
from judging.services.nudges import nudge
from leaderboard.models import Board, Entry, Submission
from leaderboard.models.submissions import BASELINE_KEY
from leaderboard.services.boards import accepting_board
from leaderboard.services.entries import create_entry


def waiting_for(board: Board) -> QuerySet[Submission]:
    version = board.version
    earlier = Submission.objects.filter(version__benchmark=version.benchmark_id, version__number__lt=version.number)
    earlier = earlier.exclude(editor__key=BASELINE_KEY)  # each version has its own
    return earlier.filter(language=board.language, cancelled=False).exclude(entries__board__version=version)


def carry_over() -> None:
    """One short transaction for each, so it can stop anywhere and never holds up the site."""
    for board in _current_boards():
        for pk in waiting_for(board).order_by("-pk").values_list("pk", flat=True):
            with transaction.atomic():
                locked = Submission.objects.select_for_update().filter(pk=pk).first()
                if locked and waiting_for(board).filter(pk=pk).exists():
                    accepting = accepting_board(board.version, board.language)
                    entry = create_entry(locked, accepting, Run.Priority.BACKGROUND)
                    if entry.owed and locked.visibility == "published":
                        Entry.objects.filter(pk=entry.pk).update(mail_due=True)
                    runs.start_run(entry.run)


def nudge_carry_over() -> None:
    if any(waiting_for(board).exists() for board in _current_boards()):
        nudge("leaderboard.tasks.carry_entries_over")


def _current_boards() -> QuerySet[Board]:
    return Board.objects.filter(version__in=latest_versions(), state=Board.State.LIVE).select_related("version")
