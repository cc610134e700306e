"""How many entries one person may send to the judge in 24 hours. Each of them is recorded as an `Attempt`."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from editrank.errors import RefusalError
from leaderboard.challenges.rules import check_limits
from leaderboard.models import Attempt, Submission, Team, User

WINDOW = timedelta(days=1)


@dataclass(frozen=True)
class Quota:
    """How many entries a user may send in 24 hours, and how many of them are left."""

    limit: int
    left: int
    #: When the oldest entry that counts stops counting.
    frees_at: datetime | None


def quota(user: User) -> Quota:
    """The user's quota at this moment."""
    limit = settings.EDITRANK_DAILY_ENTRIES if user.daily_entries is None else user.daily_entries

    recent = user.attempts.filter(charged_at__gt=timezone.now() - WINDOW).order_by("charged_at")
    charge_times = [time for time in recent.values_list("charged_at", flat=True) if time]

    left = max(0, limit - len(charge_times))
    frees_at = charge_times[0] + WINDOW if charge_times else None
    return Quota(limit, left, frees_at)


def check_quota(user: User, entries: int) -> None:
    """Refuse unless the user has this many entries left."""
    current = quota(user)
    if entries <= current.left:
        return

    when = f" You get one more at {current.frees_at:%H:%M} UTC." if current.frees_at else ""
    raise RefusalError(
        f"You have {current.left} of your {current.limit} entries a day left, and this needs {entries}.{when} "
        "An admin can raise your quota."
    )


@transaction.atomic
def charge(submission: Submission, user: User) -> None:
    """Take one entry of the user's quota for a submission. A resumed submission is still the same attempt."""
    _lock_and_check_quota(user)
    if not Attempt.objects.filter(submission=submission).exists():
        _lock_and_check_team(submission)
    Attempt.objects.update_or_create(submission=submission, defaults=_attempt_fields(submission, user))


@transaction.atomic
def charge_extra_attempt(submission: Submission, user: User) -> None:
    """Take one more entry of the user's quota, for an attempt that counts beside the submission's own."""
    _lock_and_check_quota(user)
    _lock_and_check_team(submission)
    Attempt.objects.create(**_attempt_fields(submission, user))


def _lock_and_check_quota(user: User) -> None:
    """Lock the user's row first, so that two requests cannot both take the last entry."""
    locked_user = User.objects.select_for_update().get(pk=user.pk)
    check_quota(locked_user, 1)


def _lock_and_check_team(submission: Submission) -> None:
    if submission.team_id:
        check_limits(Team.objects.select_for_update(no_key=True).get(pk=submission.team_id), 1)


def _attempt_fields(submission: Submission, user: User) -> dict[str, Any]:
    return {
        "editor": submission.editor,
        "benchmark": submission.version.benchmark,
        "language": submission.language,
        "user": user,
        "team": submission.team,
        "charged_at": timezone.now(),
    }


def refund(submission: Submission, *, scores_seen: bool) -> None:
    """Give a submission's entry back to the quota. Once any of its scores could be seen, it stays an attempt."""
    attempts = Attempt.objects.filter(submission=submission)
    if scores_seen:
        attempts.update(charged_at=None)
    else:
        attempts.delete()
