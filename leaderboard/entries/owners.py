"""Who owns a model: inviting and removing owners, and handing a baseline to the authors who claim it.

A model that an organiser ran exists on that benchmark alone, and so does a claim to it.
"""

from django.db import transaction
from django.db.models import QuerySet

from benchmarks.models import Benchmark
from editrank.errors import RefusalError
from leaderboard.accounts import roles
from leaderboard.accounts.rights import Action, require
from leaderboard.accounts.sign_in import require_confirmed_email
from leaderboard.entries.model_names import share_former_names
from leaderboard.models import Claim, Editor, Invitation, Upload, User


def invite_owner(editor: Editor, username: str, sender: User) -> Invitation:
    """Ask an active user to become an owner of a model and of its former names."""
    user = roles.find_user(username)
    if editor.owners.contains(user):
        raise RefusalError(f"{user} owns {editor} already.")
    return roles.invite(editor, user, Invitation.Role.OWNER, sender)


@transaction.atomic
def remove_owner(editor: Editor, username: str, remover: User) -> None:
    """Take a model away from one of its owners, with their unfinished uploads to it. The last owner must stay."""
    owners = Editor.objects.select_for_update().get(pk=editor.pk).owners
    require(remover, Action.CHANGE_OWNERS, editor)
    user = owners.filter(username__iexact=username).first()
    if user is None:
        raise RefusalError(f"{username} does not own {editor}.")
    if owners.count() == 1:
        raise RefusalError("A model needs one owner. Add another first.")

    owners.remove(user)
    share_former_names(editor)
    editor.invitations.filter(sender=user).delete()

    # An uploader gets the mail about a submission, and a removed owner must not.
    editor.submissions.filter(uploader=user).update(uploader=None)

    for upload in user.uploads.filter(adds_to__editor=editor).exclude(state=Upload.State.ACCEPTED):
        upload.discard()


def claim(editor: Editor, user: User, evidence: str) -> None:
    """Record that a user says that a model is theirs. Claiming it again replaces the evidence."""
    require_confirmed_email(user)
    if not editor.unclaimed:
        raise RefusalError(f"{editor} has an owner. Ask them, or an admin, to add you.")
    Claim.objects.update_or_create(editor=editor, user=user, defaults={"evidence": evidence})


def claims_on(benchmark: Benchmark) -> QuerySet[Claim]:
    """The open claims that this benchmark's organisers may decide."""
    return Claim.objects.filter(editor__benchmark=benchmark).select_related("editor", "user").order_by("pk")


@transaction.atomic
def decide_claim(benchmark: Benchmark, claim_id: int, decider: User, *, grant: bool) -> Claim:
    """Decline a claim, or make the claimant the model's owner. Other claims then end, and the owner can invite them."""
    require(decider, Action.CHANGE_PEOPLE, benchmark)
    decided = claims_on(benchmark).filter(pk=claim_id).first()
    if decided is None:
        raise RefusalError("That claim has been decided already.")
    if not grant:
        decided.delete()
        return decided

    if not Editor.objects.filter(pk=decided.editor_id, unclaimed=True).update(unclaimed=False):
        raise RefusalError(f"{decided.editor} has an owner already.")
    decided.editor.owners.add(decided.user)
    decided.editor.claims.all().delete()
    return decided
