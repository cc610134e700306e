"""Listing the outputs that were added to a submission later, and removing them if they were the wrong ones."""

from uuid import UUID

from django.db import transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from editrank.errors import RefusalError
from judging.queue import runs
from leaderboard.accounts.rights import Action, require
from leaderboard.boards import entries
from leaderboard.boards.entries import lock_submission
from leaderboard.challenges import rules
from leaderboard.entries import quotas
from leaderboard.entries.submitting import end_verification, require_pictures
from leaderboard.models import Entry, Event, Submission, Upload, User


def additions_to(submission: Submission) -> QuerySet[Upload]:
    """The uploads that added outputs to a submission, oldest first. Each has the count of its files as `number`."""
    counted = submission.additions.annotate(number=Count("added_outputs__path", distinct=True))
    return counted.filter(number__gt=0).order_by("created_at")


@transaction.atomic
def remove_addition(submission: Submission, upload_id: UUID, user: User) -> None:
    """Remove the outputs that one upload added, and score the submission without them.

    This counts as an attempt, or one entry could be tried against the judge for ever.
    """
    lock_submission(submission)
    require(user, Action.TAKE_BACK, submission)
    require_pictures(submission)
    rules.check_open(submission.version.benchmark)
    added_outputs = submission.outputs.filter(added_by=upload_id, ruled=False)
    case_ids = set(added_outputs.values_list("case", flat=True))
    if not case_ids:
        raise RefusalError("Those outputs have been taken back already.")

    if not submission.by_organiser:
        quotas.charge_extra_attempt(submission, user)

    added_outputs.delete()
    submission.additions.filter(pk=upload_id).delete()
    for entry in submission.entries.filter(board__version__cases__in=case_ids).distinct():
        _score_without(entry, case_ids)

    _record_removal(submission, user)


def _score_without(entry: Entry, case_ids: set[int]) -> None:
    """Drop cases from an entry's run. The run finishes again and stores a new standing, unless outputs are owed."""
    version = entry.board.version
    cases = list(version.cases_to_answer(entry.board.language))
    outputs = list(entry.submission.outputs.filter(case__version=version))

    entry.owed = len(entries.cases_needing_outputs(entry.submission, cases, outputs))
    entry.standings.filter(pk=entry.standing_id or 0).update(taken_back_at=timezone.now())
    entry.standing = None
    entry.save(update_fields=["owed", "standing"])

    runs.drop_cases(entry.run, case_ids)


def _record_removal(submission: Submission, user: User) -> None:
    has_history = submission.events.exists()
    if has_history:
        submission.events.create(kind=Event.Kind.TAKE_BACK, actor=user)

    end_verification(submission, "Outputs have been taken back.")

    if submission.published_at:
        submission.attempts_before += 1
        submission.save(update_fields=["attempts_before"])
