"""A second fake judge, and giving it to a board."""

from editrank.judges import built_in_judges
from editrank.judges.base import JudgeKind
from judging.services.judges import register_judge
from leaderboard.boards import second_judges
from tests.support.fake_judge import FakeJudge
from tests.support.flows import drain, later


def add_fake_judge(monkeypatch, name="other"):
    """It scores as the fixture `fake` does, until its `meddle` is set."""
    other = FakeJudge()
    monkeypatch.setitem(built_in_judges(), name, JudgeKind("Another judge for tests.", lambda options: other.spec()))
    return other


def give_second_judge_now(board, name="other", sample_size=None):
    """Return the second board, once its judge has finished."""
    second = second_judges.give_second_judge(board, register_judge(name, board.version.protocol), sample_size)
    drain()
    return second


def catch_up():
    """Let the sweep find what a second judge has yet to do, and do it."""
    later()
    drain()
