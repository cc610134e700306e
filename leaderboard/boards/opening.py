"""Opening boards, and replacing one when its judge changes."""

import logging

from django.db import transaction
from django.db.models import QuerySet

from benchmarks.errors import RefusalError
from benchmarks.languages import language_name
from benchmarks.models import Benchmark, Version
from benchmarks.protocols.base import Protocol
from benchmarks.services.versions import choose_language, latest_version, latest_versions
from judging.backends.base import JudgeUnavailableError
from judging.models import Judge, Run
from judging.queue import runs
from judging.services.judges import default_judge_name, register_judge, renew_judge
from leaderboard.boards.baselines import add_baseline
from leaderboard.boards.entries import create_entry
from leaderboard.boards.page_cache import mark_boards_changed
from leaderboard.models import Board, Entry, Submission, User

logger = logging.getLogger(__name__)


def live_boards(benchmark: Benchmark) -> QuerySet[Board]:
    """Those of the latest version, English first."""
    boards = Board.objects.filter(version=benchmark.latest_version(), state=Board.State.LIVE)
    return boards.select_related("version__benchmark", "judge").order_by("pk")


def accepting_board(version: Version, language: str) -> Board:
    """Where a new submission goes: on the board that is filling if there is one, since only its judge runs."""
    boards = {board.state: board for board in version.boards.filter(language=language)}
    if board := boards.get(Board.State.FILLING) or boards.get(Board.State.LIVE):
        return board
    raise RefusalError(f"{version} has no board in {language_name(language)}.")


def protocol_with_board_prompts(version: Version, language: str | None = None) -> Protocol:
    """The version's protocol, worded as the judge of its live board is asked."""
    boards = version.boards.filter(state=Board.State.LIVE).select_related("judge").order_by("pk")
    board = (boards.filter(language=language) if language else boards).first()
    return board.judge.protocol if board else version.protocol


def open_first_boards(version: Version) -> None:
    for language in version.languages():
        if not version.boards.filter(language=language).exists():
            open_board(version, language, current_judge(version, language))


def current_judge(version: Version, language: str) -> Judge:
    """That of these cases' newest board. Else that of the last version's live board, so that its verdicts hold.

    An earlier version's move to another judge is followed only if the live judge is no longer set up.
    """
    alike = Board.objects.filter(version__benchmark=version.benchmark_id, judge__protocol_key=version.protocol_key)
    boards = alike.filter(version__number__lte=version.number).exclude(state=Board.State.RETIRED)

    def preference(board: Board) -> tuple[bool, int, bool]:
        best_state = Board.State.FILLING if board.version == version else Board.State.LIVE
        return board.language == language, board.version.number, board.state == best_state

    chosen = max(boards.select_related("version", "judge"), key=preference, default=None)
    if chosen is None:
        return register_judge(default_judge_name(version.protocol), version.protocol)
    try:
        return renew_judge(chosen.judge)
    except JudgeUnavailableError:
        filling = chosen.siblings().filter(state=Board.State.FILLING).exclude(pk=chosen.pk).first()
        if filling is None:
            raise
        return renew_judge(filling.judge)


def refresh_boards() -> None:
    """Brings the latest versions' boards in line with the judges as they are configured now."""
    for version in latest_versions():
        try:
            for language in version.languages():
                open_board(version, language, current_judge(version, language))
        except JudgeUnavailableError as error:
            logger.error("%s cannot be judged: %s", version, error)


@transaction.atomic
def open_board(version: Version, language: str, judge: Judge) -> Board:
    """The first board of these cases is live at once. A later one fills while the live one stays up."""
    if judge.protocol_key != version.protocol_key:
        raise RefusalError(f"{judge} scores under {judge.protocol_key}, and {version} under {version.protocol_key}.")
    boards = version.boards.filter(language=language)
    board, _ = Board.objects.get_or_create(
        version=version, language=language, judge=judge, defaults={"state": Board.State.RETIRED}
    )
    others = boards.exclude(pk=board.pk)
    runs.cancel_runs(Entry.objects.filter(board__in=others).values_list("run", flat=True))
    others.filter(state=Board.State.FILLING).update(state=Board.State.RETIRED)
    if board.state == Board.State.RETIRED:
        board.state = Board.State.FILLING
        board.save(update_fields=["state"])
    # Every entry exists before any run starts, or the first to finish would find the board full.
    wanted = Submission.objects.filter(entries__board__in=others, cancelled=False)
    for submission in wanted.exclude(entries__board=board).distinct():
        create_entry(submission, board, Run.Priority.BACKGROUND)
    add_baseline(board)
    for run in Run.objects.filter(entry__board=board, state=Run.State.CANCELLED, entry__submission__cancelled=False):
        runs.retry_run(run)
    for run in Run.objects.filter(entry__board=board, state=Run.State.OPEN):
        runs.start_run(run)
    promote_if_full(board)
    mark_boards_changed(version=version)
    board.refresh_from_db()
    return board


def promote_if_full(board: Board) -> None:
    """A filling board goes live once it ranks every submission that the live board ranks."""
    ranked = Entry.objects.published().filter(board__in=board.siblings(), board__state=Board.State.LIVE)
    owed = ranked.filter(standing__isnull=False).values("submission")
    if not board.entries.filter(submission__in=owed, standing=None).exists():
        promote(board)


@transaction.atomic
def promote(board: Board) -> None:
    filling = Board.objects.select_for_update().filter(pk=board.pk, state=Board.State.FILLING)
    if filling.exists():
        board.siblings().filter(state=Board.State.LIVE).update(state=Board.State.RETIRED)
        filling.update(state=Board.State.LIVE)
        mark_boards_changed(version=board.version_id)


def board_for_upload(slug: str, language: str | None, user: User | None = None) -> Board:
    version = latest_version(slug, Benchmark.objects.visible_to(user) if user else None)
    return accepting_board(version, choose_language(version, language))
