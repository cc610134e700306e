"""What a board's page says around its table: its other languages, waiting entries, and boards that replace it.

This is the same at every address of a board, so each process looks it up once after the board has changed.
"""

import time
from datetime import datetime
from functools import lru_cache
from typing import Any

from judging.models import Run
from judging.queue.processes import workers_by_judge
from judging.services.blind_spots import blind_spot_notice
from leaderboard.boards.opening import live_boards
from leaderboard.curation.carry_over import submissions_to_carry_over
from leaderboard.lifecycle.moderation import hidden_entries
from leaderboard.models import Board
from leaderboard.standings import tables

_UNRANKED_LISTED = 25
#: Like a cached page, what was looked up is kept for an hour at most.
_KEPT_SECONDS = 3600


def surroundings(board: Board, shows_past: bool) -> dict[str, Any]:
    """Return the template's context. Callers share it, and must not change it."""
    period = int(time.monotonic() // _KEPT_SECONDS)
    context = _cached_surroundings(board, shows_past, board.changed_at, period)

    # Work in progress moves on without the board being marked as changed.
    if context["changing"]:
        return _look_up(board, shows_past)
    return context


@lru_cache(maxsize=48)
def _cached_surroundings(board: Board, shows_past: bool, changed_at: datetime, period: int) -> dict[str, Any]:
    """`changed_at` and `period` are only there to be part of the cache's key."""
    return _look_up(board, shows_past)


def _look_up(board: Board, shows_past: bool) -> dict[str, Any]:
    benchmark = board.version.benchmark
    outdated = not benchmark.sealed and board.version != benchmark.latest_version()

    unranked = [] if shows_past else tables.unranked_entries(board)
    run_states = {entry.run.state for entry in unranked}
    is_judging = Run.State.OPEN in run_states

    # Submissions to an earlier version that have yet to be carried over to this board.
    arriving = 0
    if not outdated and not shows_past:
        arriving = submissions_to_carry_over(board).count()

    newest = None
    if outdated:
        newest = live_boards(benchmark).filter(language=board.language).first()

    return {
        "languages": _language_links(board),
        "unranked": unranked[:_UNRANKED_LISTED],
        "more_unranked": len(unranked[_UNRANKED_LISTED:]),
        "is_judging": is_judging,
        # Entries are waiting, and no worker runs their judge.
        "unserved": is_judging and not workers_by_judge()[board.judge_id],
        "arriving": arriving,
        "hidden": hidden_entries(board),
        "changing": arriving or is_judging or Run.State.FAILED in run_states,
        "successor": board.siblings().exclude(pk=board.pk).exclude(state=Board.State.RETIRED).first(),
        "outdated": outdated,
        "newest": newest,
        "blind_spot": blind_spot_notice(board.judge.name, board.version),
        "hidden_count": board.version.cases_to_answer(board.language).filter(hidden=True).count(),
    }


def _language_links(board: Board) -> list[tuple[str, str]]:
    version = board.version
    live_by_language = {live.language: live for live in version.boards.filter(state=Board.State.LIVE)}
    return [
        (code, live_by_language[code].get_absolute_url()) for code in version.languages() if code in live_by_language
    ]
