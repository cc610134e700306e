"""Giving a live board a second judge, and having that judge score the entries that the board ranks.

The second opinion is a board of its own, with one judge and one sample. Changing either ends that board and opens
another, so past tables keep the opinion of their time. Stored verdicts are reused, whichever board asked for them.

Only published entries are judged. Nobody can try outputs on the second judge in private.
"""

from contextlib import suppress
from dataclasses import dataclass

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from benchmarks.models import Version
from editrank.errors import RefusalError
from judging.models import Job, Judge, Run
from judging.queue import runs
from judging.queue.processes import wake_workers
from judging.services.judges import (
    check_sees_references,
    default_judge_name,
    judges_for,
    lacks_references,
    register_judge,
    renew_judge,
)
from judging.services.metering import spending_of
from leaderboard.accounts.rights import BENCHMARK_PERMISSIONS, Action, NotAllowedError, require
from leaderboard.boards.cases import calls_about, sample_of
from leaderboard.boards.entries import lock_submission
from leaderboard.models import Board, Entry, User
from leaderboard.models.boards import mark_boards_changed
from leaderboard.models.submissions import BASELINE_KEY


def second_board_of(board: Board) -> Board | None:
    """The second opinion that is in force for a board."""
    return Board.second_opinions.filter(first_board=board).select_related("judge").first()


def offered_judges(board: Board, user: User) -> list[str]:
    """The names of the judges that this user may choose as the board's second."""
    version = board.version
    names = {name for name in judges_for(version.protocol) if not lacks_references(name, version)}
    if not user.has_perm(BENCHMARK_PERMISSIONS[Action.GIVE_SECOND_JUDGE]):
        names &= _judges_of_organisers(version)
    return sorted(names - {board.judge.name})


def _judges_of_organisers(version: Version) -> set[str]:
    """The judges that an organiser can set to work anyway: those of new boards, and of the benchmark's live ones."""
    live_boards = Board.objects.filter(version__benchmark=version.benchmark_id, state=Board.State.LIVE)
    listed = settings.EDITRANK_JUDGE.replace(",", " ").split()
    return {*listed, default_judge_name(version.protocol), *live_boards.values_list("judge__name", flat=True)}


def choose_judge(board: Board, name: str, user: User) -> Judge:
    """The judge of this name, with the wording that it last had on these cases, so that its verdicts still hold."""
    require(user, Action.GIVE_SECOND_JUDGE, board.version.benchmark)
    if name not in offered_judges(board, user):
        raise NotAllowedError(f"You cannot choose {name} as the second judge of this board.")

    same_name = Board.with_second.filter(version=board.version_id, language=board.language, judge__name=name)
    earlier = same_name.order_by("pk").last()
    return renew_judge(earlier.judge) if earlier else register_judge(name, board.version.protocol)


@dataclass(frozen=True)
class SecondJudgeCalls:
    """What a second judge would be asked."""

    cases: int
    entries: int
    #: The most calls for the entries that are ranked today. Stored verdicts are not counted.
    now: int
    #: The calls for each entry that is published afterwards.
    for_an_entry: int
    #: The judge's most calls in a day. None for a judge that is no endpoint.
    daily_cap: int | None


def count_calls(board: Board, judge: Judge, sample_size: int | None) -> SecondJudgeCalls:
    _check(board, judge)
    cases = sample_of(board.version, board.language, sample_size)
    calls_by_case = {case.pk: len(calls_about(case, judge)) for case in cases}

    entries = _ranked_entries().filter(board=board)
    first_jobs = Job.objects.filter(run__entry__in=entries, case__in=cases).values_list("case", "outputs")
    wanted = {(case_id, *outputs) for case_id, outputs in first_jobs.distinct()}

    asked_questions = [question.key for question in judge.protocol.questions if not question.metric]
    answered = Job.objects.filter(run__judge=judge, case__in=cases, question__in=asked_questions).exclude(verdict=None)
    stored = answered.values_list("case", "outputs", "question", "part").distinct()
    stored_count = sum((case_id, *outputs) in wanted for case_id, outputs, *_ in stored)

    return SecondJudgeCalls(
        cases=len(cases),
        entries=entries.count(),
        now=sum(calls_by_case[case_id] for case_id, *_ in wanted) - stored_count,
        for_an_entry=sum(calls_by_case.values()),
        daily_cap=spending_of(judge).daily_cap if judge.model_name else None,
    )


def _check(board: Board, judge: Judge) -> None:
    board.version.benchmark.check_not_sealed()
    if board.state != Board.State.LIVE:
        raise RefusalError("Only a live board can have a second judge.")
    if judge == board.judge:
        raise RefusalError(f"{judge.name} is this board's first judge.")
    if not judge.has_rubric_of(board.version.protocol):
        raise RefusalError(f"{judge} scores under {judge.protocol_key}, and {board.version} asks other questions.")
    check_sees_references(judge.name, board.version)


@transaction.atomic
def give_second_judge(board: Board, judge: Judge, sample_size: int | None = None) -> Board:
    """Have this judge score all cases or a sample of them, in place of any earlier second judge or sample."""
    board.refresh_from_db(fields=["state"], from_queryset=Board.objects.select_for_update(no_key=True))
    _check(board, judge)

    cases = sample_of(board.version, board.language, sample_size)
    is_sample = len(cases) < board.version.cases_in(board.language).count()
    sample = [case.pk for case in cases] if is_sample else []

    present = second_board_of(board)
    if present and present.judge == judge and present.sample == sample:
        return present

    end_second_opinion(board)
    board.had_second_judge = True
    board.save(update_fields=["had_second_judge"])

    second = Board.with_second.create(
        first_board=board,
        version=board.version,
        language=board.language,
        judge=judge,
        sample=sample,
        state=Board.State.SECOND,
    )
    request_second_opinions()
    return second


def end_second_opinion(board: Board) -> None:
    """Leave a board with one judge. Its past tables keep the second, and the sweep cancels what is not yet judged."""
    in_force = Board.with_second.filter(first_board=board, ended_at=None)
    in_force.update(state=Board.State.RETIRED, ended_at=timezone.now())
    mark_boards_changed(pk=board.pk)


def hand_over(retired: Board, live: Board) -> None:
    """Move a second judge to the board that has replaced its first. Its verdicts are stored, so this takes no call.

    The retired board goes on showing the opinion that it had, or its doubtful leads would become clear.
    """
    second = second_board_of(retired)
    Board.second_opinions.filter(first_board=retired).update(state=Board.State.RETIRED)
    # A revived board still has the opinion that it was retired with.
    end_second_opinion(live)
    if second and second.judge != live.judge:
        give_second_judge(live, second.judge, second.sample_size)


@dataclass(frozen=True)
class SecondJudgeProgress:
    #: How many entries the board ranks, and how many of those the second judge has finished.
    entries: int
    finished: int
    #: The entries on which the second judge has given up.
    failed: list[Entry]

    @property
    def waiting(self) -> int:
        return self.entries - self.finished


def progress_of(second: Board) -> SecondJudgeProgress:
    ranked = _ranked_entries().filter(board=second.first_board_id)
    followers = Entry.with_second.filter(board=second, follows__in=ranked.values("standing"))
    failed = followers.filter(run__state=Run.State.FAILED).select_related("submission__editor", "run")
    return SecondJudgeProgress(ranked.count(), followers.filter(run__state=Run.State.DONE).count(), list(failed))


def retry_failures(second: Board) -> None:
    for entry in progress_of(second).failed:
        runs.retry_run(entry.run)


def request_second_opinions() -> None:
    """Wake a worker if a second judge has an entry to take up, or one to let go of."""
    if _entries_to_follow().exists() or _unwanted_entries().exists():
        wake_workers("leaderboard.tasks.queue_second_opinions")


def queue_second_opinions() -> None:
    """Bring the second judges' work in line with what their boards rank, in a short transaction for each entry."""
    runs.cancel_runs(_unwanted_entries().values_list("run", flat=True))

    for entry in _entries_to_follow().select_related("submission", "board").order_by("pk"):
        with suppress(RefusalError):  # It has been deleted since it was listed.
            _follow(entry)


def _ranked_entries() -> QuerySet[Entry]:
    """The entries that take a rank on any board: the latest published one of each model, and every finalist."""
    scored = Entry.objects.published().exclude(standing=None).exclude(submission__editor__key=BASELINE_KEY)
    later = scored.filter(
        board=OuterRef("board"),
        submission__editor=OuterRef("submission__editor"),
        submission__published_at__gt=OuterRef("submission__published_at"),
    )
    return scored.filter(Q(board__version__benchmark__sealed=True) | ~Exists(later))


def _entries_to_follow() -> QuerySet[Entry]:
    """The ranked entries whose present standing has not been given to their board's second judge."""
    followers = Entry.with_second.filter(board__state=Board.State.SECOND, follows=OuterRef("standing"))
    is_followed = Exists(followers.exclude(run__state=Run.State.CANCELLED))

    entries = _ranked_entries().filter(board__in=Board.second_opinions.values("first_board"))
    return entries.filter(~is_followed, run__state=Run.State.DONE, submission__pictures_deleted=False)


def _unwanted_entries() -> QuerySet[Entry]:
    """The unfinished entries of second opinions that have ended, and those whose standing ranks no more."""
    unfinished = Entry.with_second.exclude(follows=None).filter(run__state__in=[Run.State.OPEN, Run.State.FAILED])
    is_ranked = Exists(_ranked_entries().filter(standing=OuterRef("follows")))
    return unfinished.filter(~is_ranked | ~Q(board__state=Board.State.SECOND))


@transaction.atomic
def _follow(listed: Entry) -> None:
    """Give the second judge a new run, with exactly the outputs that the first has judged."""
    lock_submission(listed.submission, even_if_final=True)
    first = _entries_to_follow().filter(pk=listed.pk).first()
    second = second_board_of(listed.board)
    if first is None or second is None:
        return

    outputs_by_case = dict(first.run.jobs.values_list("case", "outputs"))
    outputs = [(case, outputs_by_case[case.pk]) for case in second.cases() if case.pk in outputs_by_case]
    run = runs.create_run(second.judge, outputs, owner_key=f"second:{second.pk}", priority=Run.Priority.BACKGROUND)

    followers = Entry.with_second.filter(board=second, submission=first.submission)
    earlier_run_ids = list(followers.values_list("run", flat=True))
    followers.update_or_create(
        board=second, submission=first.submission, defaults={"run": run, "follows": first.standing}
    )
    Run.objects.filter(pk__in=earlier_run_ids).delete()

    runs.start_run(run)
