from editrank.judges.base import Failed
from leaderboard.boards.opening import refresh_boards
from leaderboard.models import Board
from leaderboard.standings import tables
from tests.support.files import outputs
from tests.support.flows import drain, exhaust, fresh, judged, later, queued


def change_judge(fake, revision=2):
    fake.revision = revision
    refresh_boards()
    return Board.objects.get(judge__description__revision=revision)


def names(board):
    return [row.name for row in tables.table(board).ranked]


def test_an_unchanged_judge_changes_nothing(ada, board, fake):
    judged(ada, board, outputs())
    refresh_boards()
    drain()
    assert list(Board.objects.values_list("state", flat=True)) == ["live"]
    assert fake.calls == 4


def test_a_new_board_fills_while_the_old_one_stays_up(ada, board, fake):
    judged(ada, board, outputs("Alpha") | outputs("Beta", (5, 5, 5, 5)))
    new = change_judge(fake)
    assert fresh(board).state == "live"
    assert new.state == "filling"
    assert names(board) == ["Beta", "Alpha"]
    assert names(new) == []
    drain()
    assert fresh(board).state == "retired"
    assert fresh(new).state == "live"
    assert fake.calls == 16
    assert names(board) == names(new) == ["Beta", "Alpha"]


def test_waiting_and_new_uploads_move_to_the_filling_board(ada, board, fake):
    judged(ada, board, outputs("Alpha"))
    waiting = queued(ada, board, outputs("Beta"))
    new = change_judge(fake)
    assert queued(ada, board, outputs("Gamma")).board == new
    drain()
    assert fresh(waiting).run.state == "cancelled"
    assert names(new) == ["Alpha", "Beta", "Gamma"]


def test_a_new_judge_that_fails_does_not_replace_the_board(ada, board, fake):
    judged(ada, board, outputs())
    fake.meddle = lambda request: Failed("no")
    new = change_judge(fake)
    exhaust()
    assert fresh(board).state == "live"
    assert fresh(new).state == "filling"


def test_going_back_to_an_earlier_judge_reuses_its_board_and_verdicts(ada, board, fake):
    judged(ada, board, outputs("Alpha"))
    second = change_judge(fake)
    judged(ada, board, outputs("Beta"))
    calls = fake.calls
    assert change_judge(fake, revision=1) == board
    later()  # The worker has noted that it cannot run the first judge, and waits before it looks again.
    drain()
    assert fresh(board).state == "live"
    assert fresh(second).state == "retired"
    assert names(board) == ["Alpha", "Beta"]
    assert fake.calls - calls == 4
