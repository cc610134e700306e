"""Who may start a benchmark of their own, and the people that its organisers let in."""

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.db import transaction
from django.db.models import Q

from benchmarks.models import Benchmark, Membership
from benchmarks.services import drafts
from editrank.errors import RefusalError
from editrank.protocols import DEFAULT_PROTOCOL
from leaderboard.accounts import invitations
from leaderboard.accounts.rights import Action, require
from leaderboard.accounts.sign_in import require_confirmed_email
from leaderboard.models import User

#: How many benchmarks one person may organise, unless they are a curator.
MAX_HOSTED = 20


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
def offer_role(benchmark: Benchmark, user: User, role: str, sender: User) -> bool:
    """Invite a user to a role, and return True. An organiser who is made a guest gains nothing, and is not asked."""
    require(sender, Action.CHANGE_PEOPLE, benchmark)
    membership = benchmark.memberships.filter(user=user).first()
    if membership and membership.role == role:
        raise RefusalError(f"{user} has that role already.")

    if membership and role == Membership.Role.GUEST:
        _check_not_last_organiser(benchmark, user)
        membership.role = role
        membership.save()
        benchmark.invitations.filter(sender=user).delete()
        return False

    invitations.invite(benchmark, user, role, sender)
    return True


@transaction.atomic
def remove_member(benchmark: Benchmark, username: str, remover: User) -> None:
    """Take an organiser or a guest out. The guests' link ends too, or they could come back through it."""
    require(remover, Action.CHANGE_PEOPLE, benchmark)
    membership = benchmark.memberships.filter(user__username__iexact=username).first()
    if membership is None:
        raise RefusalError(f"{username} is neither an organiser nor a guest.")

    user = membership.user
    _check_not_last_organiser(benchmark, user)
    membership.delete()
    benchmark.invitations.filter(Q(user=None) | Q(user=user) | Q(sender=user)).delete()


def _check_not_last_organiser(benchmark: Benchmark, user: User) -> None:
    Benchmark.objects.select_for_update().get(pk=benchmark.pk)
    organisers = benchmark.memberships.filter(role=Membership.Role.ORGANISER)
    if [member.user_id for member in organisers] == [user.pk]:
        raise RefusalError(f"{user} is the only organiser. Add another first.")
