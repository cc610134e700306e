"""Giving people roles: invitations, hosting a benchmark, and the curators' group.

One user cannot make another an organiser, a guest or a co-owner unasked.
"""

from django.conf import settings
from django.contrib.auth.models import AnonymousUser, Group, Permission
from django.db import transaction
from django.db.models import Q

from benchmarks.models import Benchmark, Membership
from benchmarks.services import drafts
from editrank.errors import RefusalError
from editrank.protocols import DEFAULT_PROTOCOL, get_protocol
from leaderboard.accounts.rights import Action, may, require
from leaderboard.accounts.sign_in import require_confirmed_email
from leaderboard.models import Editor, Invitation, User

Role = Invitation.Role
#: How many benchmarks one person may organise, unless they are a curator.
MAX_HOSTED = 20
#: The group whose members look after the cases, and can do nothing else in the admin.
CURATORS = "Curators"
_CURATORS_PERMISSIONS = {
    "benchmarks": [
        "add_benchmark",
        "change_benchmark",
        "view_benchmark",
        "change_version",
        "view_version",
        "add_case",
        "change_case",
        "view_case",
        "change_category",
        "view_category",
    ],
    "leaderboard": ["add_caseimport", "view_caseimport", "change_casereport", "view_casereport"],
}


def find_user(username: str) -> User:
    user = User.objects.filter(username__iexact=username, is_active=True).first()
    if user is None:
        raise RefusalError(f"Nobody here has the username {username}.")
    return user


@transaction.atomic
def invite(subject: Benchmark | Editor, user: User | None, role: str, sender: User) -> Invitation:
    """Offer a role, in place of any earlier offer. Without a user, it is a link that makes anyone a guest."""
    require(sender, _right_to_invite(subject), subject)
    if isinstance(subject, Benchmark):
        subject.check_not_sealed()

    subject.invitations.filter(user=user).delete()
    return subject.invitations.create(user=user, role=role, sender=sender)


def revoke_invitation(subject: Benchmark | Editor, invitation_id: int, user: User) -> None:
    require(user, _right_to_invite(subject), subject)
    subject.invitations.filter(pk=invitation_id).delete()


@transaction.atomic
def accept_invitation(invitation: Invitation, user: User) -> None:
    """Take the role. An invitation holds only while its sender could still make it."""
    subject = invitation.benchmark or invitation.editor
    assert subject is not None
    is_open = Invitation.objects.open().select_for_update(of=["self"]).filter(pk=invitation.pk).exists()
    is_theirs = invitation.user in (None, user)
    if not (is_open and is_theirs and may(invitation.sender, _right_to_invite(subject), subject)):
        raise RefusalError("This invitation no longer holds. Ask for a new one.")

    if isinstance(subject, Editor):
        for name in [subject, *subject.former_names.all()]:
            name.owners.add(user)
    elif invitation.role == Role.ORGANISER:
        subject.memberships.update_or_create(user=user, defaults={"role": Role.ORGANISER})
    else:
        subject.memberships.get_or_create(user=user, defaults={"role": Role.GUEST})
    decline_invitation(invitation, user)


def decline_invitation(invitation: Invitation, user: User) -> None:
    """End an invitation that names this user. A link stays for the others."""
    user.invitations.filter(pk=invitation.pk).delete()


def _right_to_invite(subject: Benchmark | Editor) -> Action:
    return Action.CHANGE_OWNERS if isinstance(subject, Editor) else Action.CHANGE_PEOPLE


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
    drafts.empty_draft(benchmark, get_protocol(DEFAULT_PROTOCOL))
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

    invite(benchmark, user, role, sender)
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


def ensure_curators_group() -> None:
    """Create the group and give it its permissions. None is ever removed, so those that an admin gave stay."""
    group, _ = Group.objects.get_or_create(name=CURATORS)
    for app_label, codenames in _CURATORS_PERMISSIONS.items():
        permissions = Permission.objects.filter(content_type__app_label=app_label, codename__in=codenames)
        group.permissions.add(*permissions)
