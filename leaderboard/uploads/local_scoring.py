"""Checking outputs on this machine as the site would, and choosing the judge that the site would use."""

import logging
from collections.abc import Callable
from pathlib import Path

from benchmarks.models import Version
from editrank.outputs.archives import open_path
from editrank.outputs.check import check_bundle
from editrank.outputs.report import Expected, Report
from judging.models import Judge
from judging.services.judges import register_judge, renew_judge
from leaderboard.boards.opening import current_judge
from leaderboard.models import Board
from leaderboard.uploads.expected_files import site_limits

logger = logging.getLogger(__name__)


def choose_judge(version: Version, language: str, name: str | None) -> Judge:
    """Return the named judge, or else the judge of the benchmark's newest board, so that the scores match that board.

    A named judge keeps the wording that it has on the benchmark's board. Where the board has another fingerprint of
    the same judge, as after an upgrade, a warning says so.
    """
    boards = version.boards.filter(language=language).exclude(state=Board.State.RETIRED).order_by("pk")

    if name:
        board = boards.filter(judge__name=name).last()
        judge = renew_judge(board.judge) if board else register_judge(name, version.protocol)
    else:
        judge = current_judge(version, language)
        board = boards.last()

    if board and board.judge != judge:
        logger.warning(
            "The board of %s was scored by %s, which this machine's release and settings no longer give. These scores "
            "are by %s, and cannot be compared with the board's. Restart `editrank serve` to move the board.",
            version,
            board.judge,
            judge,
        )
    return judge


def validate(path: Path, expected: Expected, progress: Callable[[int, int], None]) -> Report:
    """Check a folder or archive of outputs, as the site would check an upload."""
    with open_path(path, site_limits()) as bundle:
        return check_bundle(bundle, expected, site_limits(), progress)
