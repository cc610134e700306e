"""Deleting the pictures of old entries that no board ranks, where the operator has set a retention period.

The owners first get a notice. Scores, standings and past ranks all stay.
"""

import logging
from datetime import datetime, timedelta

from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.template.loader import render_to_string
from django.utils import timezone

from editrank.errors import RefusalError
from judging.models import Run
from leaderboard.accounts.sign_in import must_confirm_email
from leaderboard.boards.entries import lock_submission
from leaderboard.entries.notifications import is_permanent_refusal
from leaderboard.models import Board, Submission
from leaderboard.models.boards import mark_boards_changed
from leaderboard.standings.contenders import contenders

logger = logging.getLogger(__name__)

#: The time between the notice and the deletion.
NOTICE = timedelta(days=14)


def apply_retention() -> None:
    """Give the notices that are due, take back those that no longer apply, and delete what has had its notice."""
    now = timezone.now()
    expiring = _expiring(now)
    Submission.objects.exclude(pictures_expire_at=None).exclude(pk__in=expiring).update(pictures_expire_at=None)

    for submission in expiring.filter(pictures_expire_at__lte=now):
        _delete_pictures(submission, now)

    for submission in expiring.filter(pictures_expire_at=None):
        if not _give_notice(submission, now + NOTICE):
            return  # Each further mail would wait for the same server.


def _expiring(now: datetime, among: QuerySet[Submission] | None = None) -> QuerySet[Submission]:
    """The private and the superseded submissions that nothing has happened to for the retention period."""
    if not settings.EDITRANK_RETENTION_DAYS:
        return Submission.objects.none()

    submissions = Submission.objects.all() if among is None else among
    cutoff = now - timedelta(days=settings.EDITRANK_RETENTION_DAYS)
    left_alone = (
        submissions.filter(created_at__lt=cutoff, pictures_deleted=False, editor__is_example=False)
        .exclude(events__created_at__gte=cutoff)
        .exclude(additions__created_at__gte=cutoff)
        .exclude(entries__run__state=Run.State.OPEN)
    )
    # Reviewers may still be looking at an entry, and an admin's decision may need its evidence.
    unneeded = left_alone.filter(review_key=None, hidden=False)
    # Any of a team's entries may still be chosen for the final results.
    unneeded = unneeded.filter(Q(team=None) | Q(team__challenge__revealed_at__isnull=False))

    later_publications = Submission.objects.published().filter(
        editor=OuterRef("editor"),
        version__benchmark=OuterRef("version__benchmark"),
        language=OuterRef("language"),
        published_at__gt=OuterRef("published_at"),
    )
    private = unneeded.filter(published_at=None)
    superseded = unneeded.filter(Exists(later_publications))

    boards = Board.objects.filter(entries__submission__in=superseded).exclude(state=Board.State.RETIRED).distinct()
    return private | superseded.exclude(pk__in=_ranked_on(boards))


def _ranked_on(boards: QuerySet[Board]) -> set[int]:
    """The ids of the submissions that these boards rank. An earlier version's board may still rank an old one."""
    submission_ids: set[int] = set()
    for board in boards:
        submission_ids.update(entry.submission_id for entry, _ in contenders(board, None))
    return submission_ids


def _give_notice(submission: Submission, expire_at: datetime) -> bool:
    """Tell each owner, and start the notice period. Return False if the mail server is away, which starts none."""
    context = {
        "submission": submission,
        "entry": submission.entries.order_by("pk").last(),
        "expire_at": expire_at,
        "site": settings.EDITRANK_URL,
    }
    subject, _, body = render_to_string("mail/pictures_expire.txt", context).partition("\n")

    for owner in submission.editor.owners.filter(is_active=True).exclude(email=""):
        if must_confirm_email(owner):
            continue
        try:
            send_mail(f"[EditRank] {subject}", body.lstrip(), None, [owner.email])
        except OSError as error:
            logger.warning("The notice about %s was not sent: %s", submission, error)
            if not is_permanent_refusal(error):
                return False

    Submission.objects.filter(pk=submission.pk).update(pictures_expire_at=expire_at)
    return True


@transaction.atomic
def _delete_pictures(submission: Submission, now: datetime) -> None:
    """Let go of the files. The clean-up then deletes those that nothing else uses."""
    try:
        lock_submission(submission)
    except RefusalError:  # It has been deleted.
        return

    # Its owner may have published it since it was listed.
    itself = Submission.objects.filter(pk=submission.pk)
    if not _expiring(now, itself).exists():
        return

    submission.outputs.exclude(asset=None).update(asset=None, problem="was deleted after the retention period")
    itself.update(pictures_deleted=True, pictures_expire_at=None)
    mark_boards_changed(entries__submission=submission)
