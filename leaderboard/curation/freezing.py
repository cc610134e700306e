"""What a freeze means for the boards.

Every earlier submission gets an entry on the new version's board. Beforehand, its organiser is told how many of the
judge's calls that would take, and whether any verdict is kept.
"""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet

from benchmarks.models import Case, Version
from benchmarks.services.versions import latest_versions
from editrank.errors import RefusalError
from judging.models import Judge, Run
from judging.queue import runs
from judging.queue.processes import wake_workers
from judging.services.metering import spending_of
from leaderboard.boards.cases import calls_about, sample_of
from leaderboard.boards.entries import create_entry, has_baseline
from leaderboard.boards.opening import accepting_board, current_judge, inherited_second_judge, live_boards
from leaderboard.boards.second_judges import second_board_of
from leaderboard.models import Board, Entry, Submission
from leaderboard.models.submissions import BASELINE_KEY


def submissions_to_carry_over(board: Board) -> QuerySet[Submission]:
    """Return the submissions to earlier versions, in the board's language, that have no entry for its version."""
    version = board.version
    earlier = Submission.objects.filter(version__benchmark=version.benchmark_id, version__number__lt=version.number)
    earlier = earlier.exclude(editor__key=BASELINE_KEY)  # each version has a baseline of its own
    earlier = earlier.filter(cancelled=False, pictures_deleted=False)
    return earlier.filter(language=board.language).exclude(entries__board__version=version)


def carry_over() -> None:
    """Carry over every submission that needs it, newest first.

    Each has a short transaction of its own, so that the work can stop anywhere and never holds up the site.
    """
    for board in _current_boards():
        for submission_id in submissions_to_carry_over(board).order_by("-pk").values_list("pk", flat=True):
            _carry_over_submission(submission_id, board)


@transaction.atomic
def _carry_over_submission(submission_id: int, board: Board) -> None:
    # The submission may have been deleted, or carried over by another worker, since it was listed.
    submission = Submission.objects.select_for_update().filter(pk=submission_id).first()
    if submission is None or not submissions_to_carry_over(board).filter(pk=submission_id).exists():
        return

    target_board = accepting_board(board.version, board.language)
    entry = create_entry(submission, target_board, Run.Priority.BACKGROUND)

    # The owner of a published entry is told when the new version has cases that it lacks outputs for.
    if entry.owed and submission.visibility == "published":
        Entry.objects.filter(pk=entry.pk).update(mail_due=True)
    runs.start_run(entry.run)


def request_carry_over() -> None:
    """Wake a worker if any submission is waiting to be carried over."""
    if any(submissions_to_carry_over(board).exists() for board in _current_boards()):
        wake_workers("leaderboard.tasks.carry_entries_over")


def _current_boards() -> QuerySet[Board]:
    return Board.objects.filter(version__in=latest_versions(), state=Board.State.LIVE).select_related("version")


@dataclass(frozen=True)
class FreezeCalls:
    """The calls for a draft's board in one language."""

    language: str
    judge: Judge
    #: The most calls that the freeze queues, for the unedited sources and the entries that are carried over.
    at_freeze: int
    #: The calls for each entry that is uploaded afterwards.
    for_an_entry: int
    #: The further calls for each finalist of a challenge, which are those about the hidden cases.
    for_a_finalist: int
    #: The judge's most calls in a day. None for a judge that is no endpoint.
    daily_cap: int | None


def _count_calls(draft: Version, language: str) -> FreezeCalls:
    """It raises `RefusalError` if no judge can score the draft."""
    judge = current_judge(draft, language)
    asked_before = _asked_before(draft, language, judge)

    earlier_cases = Case.objects.filter(version__benchmark=draft.benchmark_id, language=language).exclude(version=draft)
    earlier_tasks = {case.task for case in earlier_cases}
    carried_entries = submissions_to_carry_over(Board(version=draft, language=language)).count()

    at_freeze = 0
    for_an_entry = 0
    for case in draft.cases_in(language):
        calls = calls_about(case, judge)
        for_an_entry += len(calls)

        new_calls = len(calls - asked_before)
        if has_baseline(draft):
            at_freeze += new_calls
        if case.task in earlier_tasks:  # otherwise no earlier entry has an output for it
            at_freeze += new_calls * carried_entries

    hidden_cases = draft.cases_to_answer(language).filter(hidden=True)
    for_a_finalist = sum(len(calls_about(case, judge)) for case in hidden_cases)
    daily_cap = spending_of(judge).daily_cap if judge.model_name else None
    return FreezeCalls(language, judge, at_freeze, for_an_entry, for_a_finalist, daily_cap)


def _asked_before(draft: Version, language: str, judge: Judge) -> set[str]:
    """The calls that the latest version's board asks of the same judge. Their verdicts carry over."""
    latest = draft.benchmark.latest_version()
    if latest is None or not latest.boards.filter(language=language, judge=judge).exists():
        return set()

    calls: set[str] = set()
    for case in latest.cases_in(language):
        calls |= calls_about(case, judge)
    return calls


@dataclass(frozen=True)
class FreezeForecast:
    """What freezing a draft would mean for its judges."""

    calls: list[FreezeCalls]
    warnings: list[str]
    #: Whether a board would get another fingerprint, and so keep none of its verdicts.
    judges_afresh: bool = False


def freeze_forecast(draft: Version) -> FreezeForecast:
    try:
        all_calls = [_count_calls(draft, language) for language in draft.languages()]
    except RefusalError as error:
        return FreezeForecast([], [f"The new version would get no board. {error}"])

    live_by_language = {board.language: board for board in live_boards(draft.benchmark)}
    warnings = []
    judges_afresh = False
    for calls in all_calls:
        live = live_by_language.get(calls.language)
        if live is None:
            continue

        if notice := _second_judge_notice(live, draft, calls.judge):
            warnings.append(notice)

        if calls.judge != live.judge:
            judges_afresh = True
            warnings.append(f"{_why_afresh(live, calls.judge, draft)} So every entry is judged again.")

        filling = live.siblings().filter(state=Board.State.FILLING).first()
        if filling and calls.judge == live.judge:
            warnings.append(
                f"The move to {filling.judge} ({live.language}) is not finished. Freezing cancels it, and the new "
                f"version keeps {live.judge}."
            )
    return FreezeForecast(all_calls, warnings, judges_afresh)


def _second_judge_notice(live: Board, draft: Version, first_judge: Judge) -> str:
    """What becomes of a board's second judge in the next version. It is empty if the board has none."""
    second = second_board_of(live)
    if second is None:
        return ""

    opening = f"The second judge, {second.judge.name} ({live.language}),"
    judge = inherited_second_judge(second, draft, first_judge)
    if judge is None:
        return f"{opening} cannot go on, so the new version has one judge."

    call_count = sum(len(calls_about(case, judge)) for case in sample_of(draft, live.language, second.sample_size))
    return f"{opening} goes on. It takes up to {call_count:,} calls for each ranked entry."


def _why_afresh(live: Board, next_judge: Judge, draft: Version) -> str:
    judge = f"{live.judge.name} ({live.language})"
    if next_judge.name != live.judge.name:
        return f"The judge {judge} cannot score the new version, and {next_judge.name} takes its place."
    if live.judge.has_rubric_of(draft.protocol):
        return f"The settings of the judge {judge} have changed."

    wording = ", without the wording that an admin gave it" if live.judge.prompts else ""
    return f"The judge {judge} gets other questions or another scale{wording}."
