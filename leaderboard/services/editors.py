"""Model names, and who may use them."""

import re
import unicodedata

from confusable_homoglyphs.confusables import confusables_data
from django.db import transaction

from benchmarks.errors import RefusalError
from leaderboard.models import Editor, User
from leaderboard.services.archives import delete_archive
from leaderboard.services.changes import touch_boards

MAX_NAME = 100


def name_key(name: str) -> str:
    """`Flux 1.5`, `FLUX-1.5` and `flux_1.5` are one name; `Flux 15` is another."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def _looks(name: str) -> str:
    """The same for names that differ only by letters of other scripts, accents or stray marks."""

    def latin(letter: str) -> str:
        twins = () if letter.isascii() else (one["c"] for one in confusables_data.get(letter, ()))
        return next((twin for twin in twins if twin.isascii()), letter)

    plain = "".join(map(latin, unicodedata.normalize("NFKD", name))).casefold()
    return "".join(re.findall(r"[^\W_]|\+|(?<=\d)\.(?=\d)", re.sub("[\u115f\u1160]", "", plain)))


def _taken(name: str, user: User | None) -> Editor | None:
    others = Editor.objects.exclude(owners=user) if user else Editor.objects.filter(is_example=False)
    key, looks = name_key(name), _looks(name)
    return next((one for one in others.only("name", "key") if one.key == key or _looks(one.name) == looks), None)


def check_name(name: str, user: User | None) -> None:
    if len(name) > MAX_NAME or len(name_key(name)) > 2 * MAX_NAME:
        raise RefusalError(f"A model's name can have at most {MAX_NAME} characters.")
    if not name.isprintable() or not any(character.isalnum() for character in _looks(name)):
        raise RefusalError("A model's name needs a letter or digit, and no invisible characters.")
    if not (user and user.editors.filter(key=name_key(name)).exists()) and _taken(name, user):
        raise RefusalError(f"The name {name}, or one that looks like it, belongs to someone else. Choose another.")


def free_name(name: str, user: User) -> str:
    """`name`, or a variant of it when another person owns it."""
    return (f"{name}-{user.username}" if _taken(name, user) else name)[:MAX_NAME]


def claim_editor(name: str, user: User | None) -> Editor:
    """No user means an example of the site's own."""
    check_name(name, user)
    editor, created = Editor.objects.get_or_create(
        key=name_key(name), defaults={"name": name, "is_example": user is None, "was_public": user is None}
    )
    if created and user:
        editor.owners.add(user)
    check_name(name, user)  # another person may have been quicker
    return editor


@transaction.atomic
def rename(editor: Editor, name: str, user: User) -> Editor:
    """Every entry and attempt follows. Another of the user's names joins the two models. A public name stays taken."""
    if not editor.owners.contains(user):
        raise RefusalError(f"Only an owner can rename {editor}.")
    is_new = not Editor.objects.filter(key=name_key(name)).exists()
    target = claim_editor(name, user)
    target.name, target.was_public = name, target.was_public or editor.was_public
    target.save()
    if target != editor:
        if is_new:
            target.owners.set(editor.owners.all())
        editor.submissions.update(editor=target)
        editor.attempts.update(editor=target)
        if not editor.was_public:
            editor.delete()
    touch_boards(entries__submission__editor=target)
    return target


def add_owner(editor: Editor, username: str) -> None:
    if not (user := User.objects.filter(username__iexact=username, is_active=True).first()):
        raise RefusalError(f"Nobody here has the username {username}.")
    editor.owners.add(user)


@transaction.atomic
def remove_owner(editor: Editor, username: str) -> None:
    owners = Editor.objects.select_for_update().get(pk=editor.pk).owners
    if not (user := owners.filter(username__iexact=username).first()):
        raise RefusalError(f"{username} does not own {editor}.")
    if owners.count() == 1:
        raise RefusalError("A model needs one owner. Add another first.")
    owners.remove(user)
    editor.submissions.filter(uploader=user).update(uploader=None)  # or they would still get its mail
    for upload in user.uploads.filter(adds_to__editor=editor).exclude(state="accepted"):
        delete_archive(upload)
        upload.delete()
