"""Checking outputs on this machine as the site would, and choosing the judge that the site would use."""

from collections.abc import Callable
from pathlib import Path

from benchmarks.models import Version
from judging.models import Judge
from judging.services.judges import earlier_spec, known_judges, register_judge
from leaderboard.boards.opening import current_judge
from leaderboard.intake.bundles import open_path
from leaderboard.intake.check import check_bundle
from leaderboard.intake.expected import Expected
from leaderboard.intake.report import Report
from leaderboard.models import Board
from leaderboard.uploads.expected_files import site_limits


def choose_judge(version: Version, language: str, name: str | None) -> Judge:
    """Return the named judge, or else the judge of the benchmark's newest board, so that the scores match that board.

    A named judge keeps the wording that it has on the benchmark's board.
    """
    boards = version.boards.filter(language=language).exclude(state=Board.State.RETIRED).order_by("pk")

    if not name:
        # After an upgrade, a board keeps the earlier edition of its judge until `serve` opens a new board.
        newest_board = boards.last()
        if newest_board and newest_board.judge.name in known_judges() and earlier_spec(newest_board.judge):
            return newest_board.judge
        return current_judge(version, language)

    board = boards.filter(judge__name=name).last()
    prompts = board.judge.prompts if board else None
    return register_judge(name, version.protocol, prompts)


def validate(path: Path, expected: Expected, progress: Callable[[int, int], None]) -> Report:
    """Check a folder or archive of outputs, as the site would check an upload."""
    with open_path(path, site_limits()) as bundle:
        return check_bundle(bundle, expected, site_limits(), progress)
