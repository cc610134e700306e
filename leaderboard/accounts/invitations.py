"""Offering a role, and accepting it. One user cannot make another an organiser, a guest or a co-owner unasked."""

from django.db import transaction

from benchmarks.models import Benchmark
from editrank.errors import RefusalError
from leaderboard.accounts.rights import Action, may, require
from leaderboard.models import Editor, Invitation, User

Role = Invitation.Role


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


def revoke(subject: Benchmark | Editor, invitation_id: int, user: User) -> None:
    require(user, _right_to_invite(subject), subject)
    subject.invitations.filter(pk=invitation_id).delete()


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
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
    decline(invitation, user)


def decline(invitation: Invitation, user: User) -> None:
    """End an invitation that names this user. A link stays for the others."""
    user.invitations.filter(pk=invitation.pk).delete()


def _right_to_invite(subject: Benchmark | Editor) -> Action:
    return Action.CHANGE_OWNERS if isinstance(subject, Editor) else Action.CHANGE_PEOPLE
