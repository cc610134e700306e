"""How many entries one person may send to the judge in 24 hours."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from benchmarks.errors import RefusalError
from leaderboard.models import Attempt, Submission, User

WINDOW = timedelta(days=1)


@dataclass(frozen=True)
class Quota:
    limit: int
    left: int
    #: When the oldest entry that counts stops counting.
    frees_at: datetime | None


def quota(user: User) -> Quota:
    limit = settings.EDITRANK_DAILY_ENTRIES if user.daily_entries is None else user.daily_entries
    recent = user.attempts.filter(charged_at__gt=timezone.now() - WINDOW).order_by("charged_at")
    times = [time for time in recent.values_list("charged_at", flat=True) if time]
    return Quota(limit, max(0, limit - len(times)), times[0] + WINDOW if times else None)


def check_quota(user: User, entries: int) -> None:
    if entries > (found := quota(user)).left:
        when = f" The next frees at {found.frees_at:%H:%M} UTC." if found.frees_at else ""
        raise RefusalError(
            f"You have {found.left} of your {found.limit} entries a day left, and this needs {entries}.{when} "
            "An admin can raise your quota."
        )


@transaction.atomic
def charge(submission: Submission, user: User) -> None:
    check_quota(User.objects.select_for_update().get(pk=user.pk), 1)
    facts = {"editor": submission.editor, "benchmark": submission.version.benchmark, "language": submission.language}
    Attempt.objects.update_or_create(
        submission=submission, defaults={**facts, "user": user, "charged_at": timezone.now()}
    )


def refund(submission: Submission, *, scores_seen: bool) -> None:
    """Once any of its scores could be seen, it still counts as an attempt."""
    attempts = Attempt.objects.filter(submission=submission)
    if scores_seen:
        attempts.update(charged_at=None)
    else:
        attempts.delete()
