"""Opening boards, choosing the score that they rank by, and replacing one when its judge changes.

A board is live, filling or retired. When the judge changes, a new board fills with the same submissions while the
live one stays up. Once it is full it goes live, and the other is retired.
"""

import logging

from django.db import transaction
from django.db.models import QuerySet

from benchmarks.models import Benchmark, Trace, Version
from benchmarks.services.disclosure import roles_of
from benchmarks.services.versions import choose_language, latest_version, latest_versions
from editrank.cases.languages import language_name
from editrank.errors import RefusalError
from editrank.judges.base import JudgeUnavailableError
from editrank.known.published import usual_headline
from editrank.protocols.base import REFERENCE, Protocol
from judging.models import Judge, Run
from judging.queue import runs
from judging.services.judges import (
    check_sees_references,
    default_judge_name,
    known_judges,
    lacks_references,
    register_judge,
    renew_judge,
)
from leaderboard.boards import second_judges
from leaderboard.boards.entries import add_baseline, create_entry
from leaderboard.models import Board, Entry, Submission, User
from leaderboard.models.boards import mark_boards_changed

logger = logging.getLogger(__name__)


def live_boards(benchmark: Benchmark) -> QuerySet[Board]:
    """The live boards of a benchmark's latest version, English first."""
    boards = Board.objects.filter(version=benchmark.latest_version(), state=Board.State.LIVE)
    return boards.select_related("version__benchmark", "judge").order_by("pk")


def accepting_board(version: Version, language: str) -> Board:
    """The board that takes new submissions. That is the filling one if there is one, since only its judge runs."""
    board_by_state = {board.state: board for board in version.boards.filter(language=language)}
    board = board_by_state.get(Board.State.FILLING) or board_by_state.get(Board.State.LIVE)
    if board is None:
        raise RefusalError(f"{version} has no board in {language_name(language)}.")
    return board


def board_for_upload(slug: str, language: str | None, user: User) -> Board:
    """The board that an upload for this benchmark goes to. It must be a benchmark that the user can see."""
    version = latest_version(slug, Benchmark.objects.visible_to(user))
    return accepting_board(version, choose_language(version, language))


def protocol_with_board_prompts(version: Version, language: str) -> Protocol:
    """The version's protocol, with the prompts that the judge of its live board is given."""
    board = version.boards.filter(state=Board.State.LIVE, language=language).select_related("judge").first()
    return board.protocol if board else version.protocol


def open_first_boards(version: Version) -> None:
    """Open a board for each language of a version that has none."""
    for language in version.languages():
        if not version.boards.filter(language=language).exists():
            board = open_board(version, language, current_judge(version, language))
            _inherit_second_judge(board)


def _inherit_second_judge(board: Board) -> None:
    """Give a new version's board the second judge that the version before it has."""
    version = board.version
    earlier = Board.second_opinions.filter(
        version__benchmark=version.benchmark_id, version__number=version.number - 1, language=board.language
    )
    second = earlier.first()
    if second and (judge := inherited_second_judge(second, version, board.judge)):
        second_judges.give_second_judge(board, judge, second.sample_size)


def inherited_second_judge(second: Board, version: Version, first_judge: Judge) -> Judge | None:
    """A second opinion's judge as it would score this version today. None if it cannot, or has become the first."""
    if not _can_go_on(second.judge, version):
        return None
    try:
        judge = renew_judge(second.judge, version.protocol)
    except JudgeUnavailableError as error:
        logger.error("%s cannot have its second judge: %s", version, error)
        return None

    _trace_if_draft(version, judge)
    return None if judge == first_judge else judge


def current_judge(version: Version, language: str) -> Judge:
    """The judge that a board of this version and language should have.

    It is the judge of their newest board. Without one, it is that of the last version's live board, so that its
    verdicts still hold. An earlier version's unfinished move to another judge is followed only if the live judge
    cannot be used. The site's default judge gets a benchmark's first board, and one that the last judge cannot score.
    """
    judge = _choose_judge(version, language)
    _trace_if_draft(version, judge)
    return judge


def _trace_if_draft(version: Version, judge: Judge) -> None:
    if not version.frozen_at:  # The judge holds the draft's rubric, and may never get a board.
        Trace.remember(version.benchmark_id, Trace.Kind.JUDGE, [judge.fingerprint])


def _choose_judge(version: Version, language: str) -> Judge:
    boards = Board.objects.filter(version__benchmark=version.benchmark_id, version__number__lte=version.number)
    boards = boards.exclude(state=Board.State.RETIRED)

    def preference(board: Board) -> tuple[bool, int, bool]:
        preferred_state = Board.State.FILLING if board.version == version else Board.State.LIVE
        return board.language == language, board.version.number, board.state == preferred_state

    closest_board = max(boards.select_related("version", "judge"), key=preference, default=None)
    if closest_board is None or not _can_go_on(closest_board.judge, version):
        name = default_judge_name(version.protocol, with_references=REFERENCE in roles_of(version))
        check_sees_references(name, version)
        return register_judge(name, version.protocol)

    try:
        return renew_judge(closest_board.judge, version.protocol)
    except JudgeUnavailableError:
        filling_board = closest_board.siblings().filter(state=Board.State.FILLING).exclude(pk=closest_board.pk).first()
        if filling_board is None:
            raise
        return renew_judge(filling_board.judge, version.protocol)


def _can_go_on(judge: Judge, version: Version) -> bool:
    """A new version may have gained references that its judge cannot see, or questions that it cannot answer."""
    kind = known_judges().get(judge.name)
    can_answer = judge.has_rubric_of(version.protocol) or kind is None or kind.serves(version.protocol)
    return can_answer and not lacks_references(judge.name, version)


def refresh_boards() -> None:
    """Bring the boards of the latest versions in line with the judges' present configuration."""
    for version in latest_versions():
        if version.benchmark.sealed:
            continue
        try:
            for language in version.languages():
                open_board(version, language, current_judge(version, language))
        except JudgeUnavailableError as error:
            logger.error("%s cannot be judged: %s", version, error)
        _refresh_second_judges(version)


def _refresh_second_judges(version: Version) -> None:
    for second in Board.second_opinions.filter(version=version):
        first = second.first_board
        assert first is not None
        judge = inherited_second_judge(second, version, first.judge)
        if judge and judge != second.judge:
            second_judges.give_second_judge(first, judge, second.sample_size)


@transaction.atomic
def open_board(version: Version, language: str, judge: Judge) -> Board:
    """Make this judge's board the one that is being judged, creating or reviving it if need be.

    The first board of a version and language is live at once. A later one fills while the live one stays up.
    """
    version.benchmark.check_not_sealed()
    if not judge.has_rubric_of(version.protocol):
        raise RefusalError(f"{judge} scores under {judge.protocol_key}, and {version} asks other questions.")
    check_sees_references(judge.name, version)

    board, _ = Board.objects.get_or_create(
        version=version, language=language, judge=judge, defaults={"state": Board.State.RETIRED}
    )
    other_boards = version.boards.filter(language=language).exclude(pk=board.pk)
    _stop_judging(other_boards)

    if board.state == Board.State.RETIRED:
        board.headline = initial_headline(version, language)
        board.state = Board.State.FILLING
        board.save(update_fields=["headline", "state"])

    # Every entry must exist before any run starts, or the first to finish would find the board full.
    _copy_entries(other_boards, board)
    add_baseline(board)
    _start_runs(board)

    promote_if_full(board)
    mark_boards_changed(version=version)
    board.refresh_from_db()
    return board


def _stop_judging(boards: QuerySet[Board]) -> None:
    runs.cancel_runs(Entry.objects.filter(board__in=boards).values_list("run", flat=True))
    boards.filter(state=Board.State.FILLING).update(state=Board.State.RETIRED)


def _copy_entries(other_boards: QuerySet[Board], board: Board) -> None:
    submissions = Submission.objects.filter(entries__board__in=other_boards, cancelled=False, pictures_deleted=False)
    for submission in submissions.exclude(entries__board=board).distinct():
        create_entry(submission, board, Run.Priority.BACKGROUND)


def _start_runs(board: Board) -> None:
    """Start the board's open runs, and resume those that a change of judge cancelled."""
    resumable = board.entries.filter(submission__cancelled=False, submission__pictures_deleted=False)
    for run in Run.objects.filter(entry__in=resumable, state=Run.State.CANCELLED):
        runs.retry_run(run)
    for run in Run.objects.filter(entry__board=board, state=Run.State.OPEN):
        runs.start_run(run)


def promote_if_full(board: Board) -> None:
    """Make a filling board live, if it ranks every submission that the live board ranks."""
    live_entries = Entry.objects.published().filter(board__in=board.siblings(), board__state=Board.State.LIVE)
    ranked_entries = live_entries.filter(standing__isnull=False, submission__pictures_deleted=False)

    waiting_entries = board.entries.filter(submission__in=ranked_entries.values("submission"), standing=None)
    if not waiting_entries.exists():
        promote(board)


@transaction.atomic
def promote(board: Board) -> None:
    """Make a filling board live. It takes over the second judge of the board that it retires.

    Any other board is left as it is.
    """
    filling = Board.objects.select_for_update().filter(pk=board.pk, state=Board.State.FILLING)
    if not filling.exists():
        return

    live = board.siblings().filter(state=Board.State.LIVE)
    replaced = live.first()
    live.update(state=Board.State.RETIRED)
    filling.update(state=Board.State.LIVE)
    if replaced:
        second_judges.hand_over(replaced, board)
    mark_boards_changed(version=board.version_id)


def initial_headline(version: Version, language: str) -> str:
    """The headline of a board that is being opened.

    It is that of the benchmark's latest board, in the same language if there is one. A new version whose protocol
    leads with another metric starts afresh.
    """
    boards = Board.objects.filter(version__benchmark=version.benchmark_id).exclude(state=Board.State.RETIRED)

    def closeness(board: Board) -> tuple[bool, int, int]:
        return board.language == language, board.version.number, board.pk

    closest_board = max(boards.select_related("version"), key=closeness, default=None)
    if closest_board and closest_board.version.protocol.arithmetic.headline == version.protocol.arithmetic.headline:
        return closest_board.headline

    return usual_headline(version.protocol, version.benchmark.url)


@transaction.atomic
def choose_headline(board: Board, headline: str) -> None:
    """Set the headline of a board, and of the board that is filling to replace it."""
    board.version.benchmark.check_not_sealed()
    affected_boards = [board]
    if board.state == Board.State.LIVE:
        affected_boards += board.siblings().filter(state=Board.State.FILLING)

    for affected_board in affected_boards:
        affected_board.headline = headline
        affected_board.save(update_fields=["headline"])
