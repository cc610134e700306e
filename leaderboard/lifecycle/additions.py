"""Outputs that were added to an entry later, and the way back from adding the wrong ones."""

from uuid import UUID

from django.db import transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from benchmarks.errors import RefusalError
from judging.queue import runs
from leaderboard.accounts import quotas
from leaderboard.boards import entries
from leaderboard.models import Entry, Event, Submission, Upload, User
from leaderboard.submissions.locking import lock_submission


def additions_to(submission: Submission) -> QuerySet[Upload]:
    """The uploads whose outputs it holds, each with their `number`."""
    counted = submission.additions.annotate(number=Count("added_outputs__path", distinct=True))
    return counted.filter(number__gt=0).order_by("created_at")


@transaction.atomic
def remove_addition(submission: Submission, upload_id: UUID, user: User) -> None:
    """It counts as an attempt, or one entry could be tried against the judge for ever."""
    added = lock_submission(submission).outputs.filter(added_by=upload_id, ruled=False)
    case_ids = set(added.values_list("case", flat=True))
    if not case_ids:
        raise RefusalError("Those outputs have been taken back already.")

    quotas.check_quota(User.objects.select_for_update().get(pk=user.pk), 1)
    submission.editor.attempts.create(
        benchmark=submission.version.benchmark, language=submission.language, user=user, charged_at=timezone.now()
    )
    added.delete()
    submission.additions.filter(pk=upload_id).delete()
    for entry in submission.entries.filter(board__version__cases__in=case_ids).distinct():
        _judge_without(entry, case_ids)
    _record(submission, user)


def _judge_without(entry: Entry, case_ids: set[int]) -> None:
    """The run finishes again and stores a new standing, unless the entry now owes an output."""
    version = entry.board.version
    outputs = list(entry.submission.outputs.filter(case__version=version))
    entry.owed = len(
        entries.cases_needing_outputs(entry.submission, list(version.cases_in(entry.board.language)), outputs)
    )
    entry.standing = None
    entry.save(update_fields=["owed", "standing"])
    runs.drop_cases(entry.run, case_ids)


def _record(submission: Submission, user: User) -> None:
    if submission.events.exists():
        submission.events.create(kind=Event.Kind.TAKE_BACK, actor=user)
    if submission.verified:
        submission.verified = False
        submission.events.create(kind=Event.Kind.UNVERIFY, reason="Outputs have been taken back.")
    if submission.published_at:
        submission.attempts_before += 1
    submission.save(update_fields=["verified", "attempts_before"])
