"""Following, finishing early or cancelling the replacement of a board.

When a board gets another judge, or its benchmark a new version, a new board is judged in the background. Visitors
see the old board until the new one is ready.
"""

from contextlib import suppress
from dataclasses import dataclass

from django.db import transaction

from benchmarks.models import Version
from editrank.errors import RefusalError
from editrank.judges.base import JudgeUnavailableError
from judging.models import Job, Judge
from judging.queue.processes import workers_by_judge
from judging.services.judges import renew_judge, start_new_series, successor_of
from leaderboard.boards import opening
from leaderboard.boards.default_boards import count_ranked_models, default_boards
from leaderboard.boards.second_judges import give_second_judge
from leaderboard.models import Board
from leaderboard.operations import status


@dataclass(frozen=True)
class JudgeChange:
    """How far a new board is from replacing the one that visitors see."""

    #: The board that visitors see in its place. None once they see the new one.
    in_front: Board | None
    ranked: int
    ranked_in_front: int
    questions: int
    answered: int
    queue: status.JudgeQueue | None
    #: Whether a running worker takes this board's work.
    served: bool


def progress_of(board: Board) -> JudgeChange:
    in_front = _shown_instead(board)
    ranked = count_ranked_models([board, in_front] if in_front else [board])
    jobs = Job.objects.filter(run__entry__board=board, run__entry__submission__cancelled=False)
    queue = next((queue for queue in status.judge_queues() if queue.judge == board.judge), None)
    return JudgeChange(
        in_front=in_front,
        ranked=ranked[board.pk],
        ranked_in_front=ranked[in_front.pk] if in_front else 0,
        questions=jobs.count(),
        answered=jobs.exclude(verdict=None).count(),
        queue=queue,
        served=board.judge_id in workers_by_judge(board.version_id),
    )


def _shown_instead(board: Board) -> Board | None:
    """The board that visitors see in place of this one, if there is any."""
    if board.state == Board.State.FILLING:
        return board.siblings().filter(state=Board.State.LIVE).first()
    front = default_boards(board.version.benchmark.slug).get(board.language)
    is_behind = front and board.state == Board.State.LIVE and front.version.number < board.version.number
    return front if is_behind else None


@transaction.atomic
def make_live(board: Board) -> None:
    """Show a new board to visitors now, without waiting until it ranks the old board's entries."""
    board.refresh_from_db()
    if _shown_instead(board) is None:
        raise RefusalError(f"{board} is not waiting to replace another board.")
    if board.state == Board.State.FILLING:
        opening.promote(board)
    else:
        board.put_in_front = True
        board.save(update_fields=["put_in_front"])


def calls_to_start_anew(judge: Judge) -> int:
    """The most calls that judging the entries afresh takes, apart from checks and retries."""
    boards = status.replaceable_boards().filter(judge=judge)
    jobs = Job.objects.filter(run__entry__board__in=boards, run__entry__submission__cancelled=False)
    return jobs.values("key").distinct().count()


@transaction.atomic
def start_anew(judge: Judge) -> None:
    """Replace the boards of a judge that has drifted. Each entry is judged afresh, under a new fingerprint."""
    if not judge.drifted_at:
        raise RefusalError(f"{judge.name} has not been stopped.")

    successor = start_new_series(judge)
    # This comes first, so that a board that is replaced hands on the new second judge.
    for second in status.replaceable_boards().filter(judge=judge, state=Board.State.SECOND):
        if second.first_board and second.first_board.state == Board.State.LIVE:
            give_second_judge(second.first_board, successor, second.sample_size)

    for board in status.replaceable_boards().filter(judge=judge, first_board=None):
        # A board that is already being replaced by another judge's is left to that.
        if opening.accepting_board(board.version, board.language) == board:
            opening.open_board(board.version, board.language, successor)


def cancel_judge_change(filling: Board) -> None:
    """Give up a new board, and keep the live one.

    The live board takes uploads again, and judges those that arrived in the meantime. The new judge's verdicts
    stay stored.
    """
    filling.refresh_from_db()
    if filling.state != Board.State.FILLING:
        raise RefusalError(f"{filling} is no longer waiting to replace another board.")
    live = filling.siblings().get(state=Board.State.LIVE)
    if successor_of(live.judge):
        raise RefusalError(f"{live.judge} has drifted and been started anew, so it cannot judge any more.")
    if _renewed(live.judge) != live.judge:
        raise RefusalError(
            f"The settings of {live.judge} have changed, so it cannot judge any more. Restore them first."
        )
    opening.open_board(live.version, live.language, live.judge)


def cancel_earlier_judge_changes(version: Version) -> None:
    """Cancel the unfinished judge changes of earlier versions, after a freeze.

    The new version keeps the live judge, so nobody would ever see those boards.
    """
    earlier = Board.objects.filter(version__benchmark=version.benchmark_id, version__number__lt=version.number)
    for filling in earlier.filter(state=Board.State.FILLING):
        with suppress(RefusalError):
            cancel_judge_change(filling)


def _renewed(judge: Judge) -> Judge | None:
    """The judge of the same name under today's settings, or None if it cannot be set up any more."""
    try:
        return renew_judge(judge)
    except JudgeUnavailableError:
        return None
