"""Inviting and removing the people who own a model."""

from django.db import transaction

from editrank.errors import RefusalError
from leaderboard.accounts import roles
from leaderboard.accounts.rights import Action, require
from leaderboard.models import Editor, Invitation, Upload, User
from leaderboard.submissions.model_names import share_former_names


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
        upload.delete_archive()
        upload.delete()
