"""Choosing the entry that counts for each team, scoring a challenge's hidden split, and revealing the ranks.

The final results are a benchmark of their own, with copies of the hidden cases and of the entries that count. It is
private until it is revealed. So the one rule that hides a private benchmark hides these scores everywhere.

It is also sealed, which makes the services refuse to change its cases, boards, settings and entries. Once it is
revealed, its table is the permanent link of that moment.
"""

from copy import copy
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from benchmarks.models import Benchmark, Membership, Version
from benchmarks.services import drafts, versions
from editrank.client.details import DETAILS
from editrank.errors import RefusalError
from judging.models import Run
from judging.queue import runs
from judging.queue.processes import wake_workers
from leaderboard.accounts.rights import Action, may
from leaderboard.boards import second_judges
from leaderboard.boards.entries import create_entry, lock_submission
from leaderboard.boards.opening import accepting_board, choose_headline, live_boards, open_board
from leaderboard.models import Board, Challenge, Editor, Entry, Output, Submission, Team, Upload, User
from leaderboard.models.submissions import AN_ADMIN, BASELINE_KEY
from leaderboard.standings.contenders import delete_keeping_past_ranks
from leaderboard.standings.figures import by_category
from leaderboard.standings.second_opinion import store_revealed_placings

#: What the final results take over from their challenge's benchmark, whenever that changes.
_SHARED_FIELDS = ("licence", "credit", "citation", "download", "private_columns", "public_columns")


def eligible_submissions(team: Team) -> QuerySet[Submission]:
    """The team's submissions that could count, oldest first."""
    return team.submissions.filter(cancelled=False, hidden=False, pictures_deleted=False).order_by("pk")


@transaction.atomic
def choose_finalist(team: Team, submission_id: int) -> Submission:
    """Make a submission the one that counts in its language. That is possible until the final scoring starts."""
    challenge = Challenge.objects.select_for_update().get(pk=team.challenge_id)
    if challenge.scoring_began_at:
        raise RefusalError("The final scoring has started, so the choice cannot change.")

    submission = eligible_submissions(team).filter(pk=submission_id).first()
    if submission is None:
        raise RefusalError(f"That is no entry of {team} that can count.")

    team.submissions.filter(language=submission.language).update(chosen=False)
    team.submissions.filter(pk=submission.pk).update(chosen=True)
    return submission


def counting_submissions(team: Team) -> list[Submission]:
    """One submission in each language: the chosen one, or else the best on the public board, or else the newest.

    One that answers no hidden case would come last in the final results, so it counts only if chosen or alone.
    """
    if team.challenge.final_id:
        return list(team.submissions.filter(pk__in=final_copies(team).values("copy_of")).select_related("editor"))

    scores = public_scores(team)

    def preference(submission: Submission) -> tuple[bool, bool, float, int]:
        answers_hidden_cases = submission.outputs.filter(case__hidden=True, asset__isnull=False).exists()
        return submission.chosen, answers_hidden_cases, scores.get(submission.pk, float("-inf")), submission.pk

    preferred_last = sorted(eligible_submissions(team).select_related("editor"), key=preference)
    return list({submission.language: submission for submission in preferred_last}.values())


def final_copies(team: Team) -> QuerySet[Submission]:
    """The team's lines in the final results. They bear its name, and once revealed they outlast the entries sent."""
    challenge = team.challenge
    copies = Submission.objects.filter(version__benchmark=challenge.final_id, by_organiser=False, hidden=False)
    if not challenge.is_revealed:
        copies = copies.filter(copy_of__hidden=False)
    return copies.filter(organisation=team.name).select_related("editor")


def public_scores(team: Team) -> dict[int, float]:
    """The headline score of each of the team's submissions that has one, by the submission's id."""
    scores = {}
    for board in live_boards(team.challenge.benchmark):
        entries = Entry.objects.filter(board=board, submission__team=team, standing__isnull=False)
        submission_by_standing = dict(entries.values_list("standing", "submission"))
        figures = by_category(board.version.protocol, submission_by_standing, None)

        for standing_id, submission_id in submission_by_standing.items():
            scores[submission_id] = figures[standing_id, ""].scores[board.headline].value
    return scores


def claimants_additions(submission: Submission) -> list[Upload]:
    """The uploads with which someone other than the organiser added outputs to a baseline. Older sites have such."""
    if not submission.by_organiser:
        return []
    return [upload for upload in submission.additions.all() if not may(upload.owner, Action.ADD_OUTPUTS, submission)]


def finalists(challenge: Challenge) -> list[Submission]:
    """The submissions that are scored in the end: the organiser's baselines, and then those of the teams."""
    # The board's own table would leave out a baseline whose authors have published an entry in its place.
    baselines = Submission.objects.published().filter(
        by_organiser=True, entries__board__in=live_boards(challenge.benchmark), entries__standing__isnull=False
    )
    latest_baselines = {(one.editor_id, one.language): one for one in baselines.order_by("published_at", "pk")}

    submissions = list(latest_baselines.values())
    for team in challenge.teams.order_by("pk"):
        submissions += counting_submissions(team)
    return submissions


@dataclass(frozen=True)
class FinalProgress:
    scored: int
    total: int
    #: The entries on which the judge has given up.
    failed: list[Entry]
    #: How many scored entries a second judge has not finished. The reveal does not wait for those.
    awaiting_second_judge: int

    @property
    def is_complete(self) -> bool:
        return self.scored == self.total


@transaction.atomic
def start_final_scoring(challenge: Challenge) -> None:
    """Fix which entries count, and have them scored. Without a hidden split, they are scored on all cases."""
    challenge.refresh_from_db(from_queryset=Challenge.objects.select_for_update())
    version = challenge.benchmark.latest_version()
    _check_ready(challenge, version)
    assert version is not None

    submissions = finalists(challenge)
    challenge.final = _final_benchmark(challenge.benchmark)
    challenge.scoring_began_at = challenge.scoring_began_at or timezone.now()
    challenge.revealed_at = None
    challenge.save()

    final_version = _final_version(challenge.final, version)
    for submission in submissions:
        if submission.language in final_version.languages():
            _copy_submission(submission, final_version)

    Benchmark.objects.filter(pk=challenge.final.pk).update(sealed=True)
    keep_in_step(challenge)
    request_queueing()


def _check_ready(challenge: Challenge, version: Version | None) -> None:
    if challenge.final_id:
        raise RefusalError("The final scoring has started already.")
    if version is None or not challenge.has_closed:
        raise RefusalError("The final scoring can start once the challenge has closed.")
    if Upload.objects.filter(version__benchmark=challenge.benchmark, state=Upload.State.STORING).exists():
        raise RefusalError("An upload that was confirmed in time is still being stored. Try again in a moment.")

    waiting = Entry.objects.filter(board__version=version, run__state=Run.State.OPEN)
    if count := waiting.exclude(submission__editor__key=BASELINE_KEY).count():
        raise RefusalError(f"The public board is still scoring {count} of its entries. Try again when it has finished.")


def _final_benchmark(benchmark: Benchmark) -> Benchmark:
    slug = f"{benchmark.slug[:40]}-final"
    number = 1
    while Benchmark.objects.filter(slug=slug).exists():
        number += 1
        slug = f"{benchmark.slug[:40]}-final-{number}"

    return Benchmark.objects.create(slug=slug, name=f"{benchmark.name[:85]}: final results", private=True)


def _final_version(final: Benchmark, version: Version) -> Version:
    """Freeze the cases that decide the ranks, and open boards with the judges and headlines of the public ones."""
    hidden_cases = version.cases.filter(hidden=True)
    has_hidden_split = hidden_cases.exists()

    final_version = drafts.empty_draft(final, version.protocol)
    drafts.restore_cases(final_version, hidden_cases if has_hidden_split else version.cases.all())
    drafts.set_hidden(final_version, ())

    cases = "the hidden cases" if has_hidden_split else "all cases"
    final_version.note = f"These are the final results of {version.benchmark}, on {cases}. Each team has one entry."
    versions.freeze(final_version)

    for language in final_version.languages():
        public_board = accepting_board(version, language)
        final_board = open_board(final_version, language, public_board.judge)
        choose_headline(final_board, public_board.headline)

        second = Board.second_opinions.filter(version=version, language=language).first()
        if second and second.judge != final_board.judge:
            second_judges.give_second_judge(final_board, second.judge, second.sample_size)
    return final_version


def _copy_submission(submission: Submission, final_version: Version) -> None:
    """Only a published entry's details are copied. A team has agreed to show its name, its model's and its outputs."""
    details = {key: getattr(submission, key) for key in DETAILS if submission.published_at or key == "label"}
    if submission.team:
        details["organisation"] = submission.team.name

    Submission.objects.create(
        editor=submission.editor,
        version=final_version,
        language=submission.language,
        published_at=timezone.now(),
        by_organiser=submission.by_organiser,
        copy_of=submission,
        overlap_mark=submission.overlap_mark,
        **details,
    )


def _waiting_copies() -> QuerySet[Submission]:
    return Submission.objects.filter(copy_of__isnull=False, entries=None)


def request_queueing() -> None:
    """Wake a worker if any finalist has yet to be given to the judge."""
    if _waiting_copies().exists():
        wake_workers("leaderboard.tasks.queue_finalists")


def queue_finalists() -> None:
    """Copy each finalist's outputs and queue it, in a short transaction of its own."""
    for submission_id in list(_waiting_copies().values_list("pk", flat=True)):
        with transaction.atomic():
            submission = Submission.objects.select_for_update().filter(pk=submission_id).first()
            if submission and submission.copy_of and not submission.entries.exists():
                _queue(submission, submission.copy_of)


def _queue(submission: Submission, original: Submission) -> None:
    cases_by_task = {(case.place, case.task): case for case in submission.version.cases_in(submission.language)}

    own_outputs = original.outputs.exclude(added_by__in=claimants_additions(original))

    # An output of a later version replaces that of an earlier one.
    outputs = {}
    for output in own_outputs.select_related("case__category__parent").order_by("case__version__number"):
        if case := cases_by_task.get((output.case.place, output.case.task)):
            copied = copy(output)
            copied.pk = None
            copied.submission = submission
            copied.case = case
            copied.added_by = None
            outputs[case.pk, output.slot] = copied
    Output.objects.bulk_create(outputs.values())

    board = accepting_board(submission.version, submission.language)
    runs.start_run(create_entry(submission, board, Run.Priority.NORMAL).run)


def _dropped_copies(challenge: Challenge) -> QuerySet[Submission]:
    """The copies of entries that have been hidden or deleted since the scoring began."""
    copies = Submission.objects.filter(version__benchmark=challenge.final).exclude(editor__key=BASELINE_KEY)
    return copies.filter(Q(copy_of=None) | Q(copy_of__hidden=True))


def final_progress(challenge: Challenge) -> FinalProgress:
    """A hidden entry does not count, so one that the judge always fails on blocks nothing."""
    submissions = Submission.objects.filter(version__benchmark=challenge.final, hidden=False)
    submissions = submissions.exclude(pk__in=_dropped_copies(challenge))
    failed = Entry.objects.filter(submission__in=submissions, run__state=Run.State.FAILED)

    scored = submissions.filter(entries__standing__isnull=False, entries__run__state=Run.State.DONE).distinct()

    second_boards = Board.second_opinions.filter(version__benchmark=challenge.final)
    awaiting = sum(second_judges.progress_of(second).waiting for second in second_boards)
    return FinalProgress(scored.count(), submissions.count(), list(failed.for_display()), awaiting)


@transaction.atomic
def reveal(challenge: Challenge) -> None:
    """Show the final results to everyone who can see the challenge. It cannot be undone."""
    challenge.refresh_from_db(from_queryset=Challenge.objects.select_for_update())
    if challenge.is_revealed:
        return
    if not challenge.final_id or not final_progress(challenge).is_complete:
        raise RefusalError("The ranks can be revealed once every entry that counts has its final score.")

    for submission in _dropped_copies(challenge):
        lock_submission(submission, even_if_final=True)
        delete_keeping_past_ranks(submission)

    challenge.revealed_at = timezone.now()
    challenge.save()
    keep_in_step(challenge)
    for board in Board.objects.filter(version__benchmark=challenge.final):
        if second := second_judges.second_board_of(board):
            store_revealed_placings(second, challenge.revealed_at)
            second_judges.end_second_opinion(board)  # The table of the reveal can show no later verdict.
    Editor.objects.filter(submissions__version__benchmark=challenge.final_id).update(was_public=True)


def check_may_discard(challenge: Challenge, user: User) -> None:
    """Refuse to discard a final scoring that is revealed, or to undo an admin's decision that way."""
    if challenge.is_revealed:
        raise RefusalError("The final results have been revealed, so they cannot be discarded.")

    for hidden in Submission.objects.filter(version__benchmark=challenge.final_id, hidden=True):
        if hidden.hidden_by == AN_ADMIN and not may(user, Action.OVERRULE_ADMIN, hidden):
            raise RefusalError(f"An admin has hidden {hidden.name}, so only an admin can discard this scoring.")


def keep_in_step(challenge: Challenge) -> None:
    """Give the final results the privacy and the people of their challenge. Guests get them only once revealed."""
    final = challenge.final
    if final is None:
        return

    benchmark = challenge.benchmark
    shared_settings = {field: getattr(benchmark, field) for field in _SHARED_FIELDS}
    is_private = benchmark.private or not challenge.is_revealed
    Benchmark.objects.filter(pk=final.pk).update(private=is_private, **shared_settings)
    final.refresh_from_db()

    members = benchmark.memberships.all()
    if not challenge.is_revealed:
        members = members.filter(role=Membership.Role.ORGANISER)
    final.memberships.all().delete()
    Membership.objects.bulk_create(Membership(benchmark=final, user_id=one.user_id, role=one.role) for one in members)
