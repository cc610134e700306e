"""Who may start a benchmark of their own, and the people that its organisers let in."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.core import signing
from django.db import transaction

from benchmarks.errors import RefusalError
from benchmarks.models import Benchmark, Membership
from benchmarks.protocols import DEFAULT_PROTOCOL
from benchmarks.services import drafts
from leaderboard.accounts.email_confirmation import require_confirmed_email
from leaderboard.models import User

#: How many benchmarks one person may organise, unless they are a curator.
MAX_HOSTED = 20
INVITATION_LASTS = timedelta(days=14)


def may_host(user: User | AnonymousUser) -> bool:
    if not isinstance(user, User):
        return False
    return settings.EDITRANK_OPEN_HOSTING or user.may_host or user.has_perm("benchmarks.add_benchmark")


@transaction.atomic
def host_benchmark(benchmark: Benchmark, user: User) -> None:
    """Save a new benchmark with an empty draft, and make the user its organiser."""
    require_confirmed_email(user)
    is_curator = user.has_perm("benchmarks.add_benchmark")
    if not is_curator and Benchmark.objects.organised_by(user).count() >= MAX_HOSTED:
        raise RefusalError(f"You organise {MAX_HOSTED} benchmarks, which is the limit.")

    benchmark.save()
    drafts.empty_draft(benchmark, DEFAULT_PROTOCOL)
    benchmark.memberships.create(user=user, role=Membership.Role.ORGANISER)


@transaction.atomic
def set_role(benchmark: Benchmark, username: str, role: str) -> User:
    """Make a user an organiser or a guest. An empty role takes them out."""
    user = User.objects.filter(username__iexact=username, is_active=True).first()
    if user is None:
        raise RefusalError(f"Nobody here has the username {username}.")

    Benchmark.objects.select_for_update().get(pk=benchmark.pk)
    organisers = benchmark.memberships.filter(role=Membership.Role.ORGANISER)
    if role != Membership.Role.ORGANISER and [member.user_id for member in organisers] == [user.pk]:
        raise RefusalError(f"{user} is the only organiser. Add another first.")

    if role:
        benchmark.memberships.update_or_create(user=user, defaults={"role": role})
    else:
        benchmark.memberships.filter(user=user).delete()
    return user


def invitation_key(benchmark: Benchmark) -> str:
    """Make the secret part of a link that lets anyone become a guest, for `INVITATION_LASTS`."""
    return signing.dumps(benchmark.pk, salt="invitation")


def invited_benchmark(key: str) -> Benchmark | None:
    """The benchmark that a link is for. It is None if the link is wrong or too old."""
    try:
        return Benchmark.objects.filter(pk=signing.loads(key, salt="invitation", max_age=INVITATION_LASTS)).first()
    except signing.BadSignature:
        return None


def accept_invitation(benchmark: Benchmark, user: User) -> None:
    benchmark.memberships.get_or_create(user=user, defaults={"role": Membership.Role.GUEST})
