"""How many bytes of outputs one person may keep on the site. A file that they have sent twice counts once."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.conf import settings
from django.db.models import Q, QuerySet, Sum

from benchmarks.models import Asset
from editrank.errors import RefusalError
from editrank.outputs.bundles import size_in_words
from editrank.outputs.report import ModelReport
from leaderboard.models import Output, User

_ADVICE = "Delete entries that you no longer need, or ask an admin for more space."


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
