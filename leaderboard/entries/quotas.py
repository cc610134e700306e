"""How much one person may send: entries in 24 hours, and bytes of outputs.

Each entry that goes to the judge is recorded as an `Attempt`. A file that someone has sent twice counts once.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet, Sum
from django.utils import timezone

from benchmarks.models import Asset
from editrank.errors import RefusalError
from editrank.outputs.bundles import size_in_words
from editrank.outputs.report import ModelReport
from leaderboard.challenges.rules import check_limits
from leaderboard.models import Attempt, Output, Submission, Team, User

WINDOW = timedelta(days=1)
_ADVICE = "Delete entries that you no longer need, or ask an admin for more space."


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


@dataclass(frozen=True)
class StorageQuota:
    """What a person keeps and may keep, in bytes."""

    used: int
    #: None where there is no limit.
    limit: int | None

    @property
    def in_words(self) -> str:
        """Such as "1.2 GB of 50 GB"."""
        used = size_in_words(self.used)
        return used if self.limit is None else f"{used} of {size_in_words(self.limit)}"


def storage_quota(user: User) -> StorageQuota:
    used = _assets_of(user).aggregate(total=Sum("size"))["total"] or 0
    return StorageQuota(used, _limit_of(user))


def check_not_full(user: User) -> None:
    """Refuse an upload before it is sent if nothing more would fit."""
    if _limit_of(user) is None:
        return

    quota = storage_quota(user)
    if quota.limit is not None and quota.used >= quota.limit:
        raise RefusalError(f"Your outputs take {quota.in_words}. {_ADVICE}")


def check_room_for(user: User, models: Iterable[ModelReport]) -> None:
    """Refuse outputs that would take the user over the limit."""
    limit = _limit_of(user)
    if limit is None:
        return

    kept_sizes = dict(_assets_of(user).values_list("pk", "size"))
    new_sizes: dict[str, int] = {}
    for model in models:
        new_sizes |= {match.sha256: match.size for match in model.matched if match.sha256 not in kept_sizes}

    quota = StorageQuota(sum(kept_sizes.values()), limit)
    needed = sum(new_sizes.values())
    if needed and quota.used + needed > limit:
        raise RefusalError(
            f"Your outputs take {quota.in_words}, and these need {size_in_words(needed)} more. {_ADVICE}"
        )


def _limit_of(user: User) -> int | None:
    gigabytes = settings.EDITRANK_STORAGE_GB if user.storage_gigabytes is None else user.storage_gigabytes
    return round(gigabytes * 10**9) if gigabytes else None


def _assets_of(user: User) -> QuerySet[Asset]:
    """An output counts for whoever sent it, which for one that was added later may be a co-owner."""
    sent_by_user = Q(added_by=None, submission__uploader=user) | Q(added_by__owner=user)
    outputs = Output.objects.filter(sent_by_user, submission__by_organiser=False)
    return Asset.objects.filter(pk__in=outputs.values("asset"))
