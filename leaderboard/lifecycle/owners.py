"""Adding and removing the people who own a model."""

from django.db import transaction

from benchmarks.errors import RefusalError
from leaderboard.models import Editor, User
from leaderboard.submissions.model_names import share_former_names
from leaderboard.uploads.archives import delete_archive


def add_owner(editor: Editor, username: str) -> None:
    if not (user := User.objects.filter(username__iexact=username, is_active=True).first()):
        raise RefusalError(f"Nobody here has the username {username}.")
    editor.owners.add(user)
    share_former_names(editor)


@transaction.atomic
def remove_owner(editor: Editor, username: str) -> None:
    owners = Editor.objects.select_for_update().get(pk=editor.pk).owners
    if not (user := owners.filter(username__iexact=username).first()):
        raise RefusalError(f"{username} does not own {editor}.")
    if owners.count() == 1:
        raise RefusalError("A model needs one owner. Add another first.")
    owners.remove(user)
    share_former_names(editor)
    editor.submissions.filter(uploader=user).update(uploader=None)  # or they would still get its mail
    for upload in user.uploads.filter(adds_to__editor=editor).exclude(state="accepted"):
        delete_archive(upload)
        upload.delete()
