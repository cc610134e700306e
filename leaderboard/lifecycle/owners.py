"""Adding and removing the people who own a model."""

from django.db import transaction

from benchmarks.errors import RefusalError
from leaderboard.models import Editor, Upload, User
from leaderboard.submissions.model_names import share_former_names
from leaderboard.uploads.archives import delete_archive


def add_owner(editor: Editor, username: str) -> None:
    """Make an active user an owner of a model and of its former names."""
    user = User.objects.filter(username__iexact=username, is_active=True).first()
    if user is None:
        raise RefusalError(f"Nobody here has the username {username}.")

    editor.owners.add(user)
    share_former_names(editor)


@transaction.atomic
def remove_owner(editor: Editor, username: str) -> None:
    """Take a model away from one of its owners, with their unfinished uploads to it. The last owner must stay."""
    owners = Editor.objects.select_for_update().get(pk=editor.pk).owners
    user = owners.filter(username__iexact=username).first()
    if user is None:
        raise RefusalError(f"{username} does not own {editor}.")
    if owners.count() == 1:
        raise RefusalError("A model needs one owner. Add another first.")

    owners.remove(user)
    share_former_names(editor)

    # An uploader gets the mail about a submission, and a removed owner must not.
    editor.submissions.filter(uploader=user).update(uploader=None)

    for upload in user.uploads.filter(adds_to__editor=editor).exclude(state=Upload.State.ACCEPTED):
        delete_archive(upload)
        upload.delete()
