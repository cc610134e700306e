"""A board whose judge can no longer be computed, as after an upgrade, until `serve` has moved it."""

import pytest

from judging.queue import processes
from leaderboard.boards.opening import refresh_boards
from leaderboard.management.host import board_judge
from tests.support.files import outputs
from tests.support.flows import queued


@pytest.mark.parametrize("name", [None, "fake"])
def test_scoring_with_todays_judge_says_that_the_board_has_another(board, fake, caplog, name):
    fake.revision = 2
    judge = board_judge(board.version, "en", name)
    assert judge != board.judge
    assert f"was scored by {board.judge}" in caplog.text
    assert "Restart `editrank serve`" in caplog.text


def test_nothing_is_said_once_the_board_has_moved(board, fake, caplog):
    fake.revision = 2
    refresh_boards()
    board_judge(board.version, "en", None)
    assert "was scored by" not in caplog.text


def test_an_upload_that_waits_for_the_old_judge_tells_the_admin_why(ada, board, fake, admin_client, monkeypatch):
    entry = queued(ada, board, outputs())
    fake.revision = 2
    monkeypatch.setattr(processes, "_looked_at", {})
    processes.announce("judge")

    assert "restart the site" in admin_client.get(entry.get_absolute_url()).text
