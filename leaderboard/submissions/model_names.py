"""Model names, and who may use them."""

import re
import unicodedata
from itertools import chain

from confusable_homoglyphs.confusables import confusables_data
from django.db import transaction
from django.db.models import Q

from benchmarks.errors import RefusalError
from leaderboard.boards.page_cache import mark_boards_changed
from leaderboard.models import Editor, User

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
    """`name`, or a numbered variant of it when another person owns it. Nothing in it tells who the user is."""
    variants = (f"{name[: MAX_NAME - 5]}-{number}" for number in range(2, 100))
    return next((one for one in chain([name[:MAX_NAME]], variants) if not _taken(one, user)), name[:MAX_NAME])


def claim_editor(name: str, user: User | None) -> Editor:
    """No user means an example of the site's own."""
    check_name(name, user)
    editor, created = Editor.objects.get_or_create(
        key=name_key(name), defaults={"name": name, "is_example": user is None, "was_public": user is None}
    )
    if created and user:
        editor.owners.add(user)
    check_name(name, user)  # another person may have been quicker
    if editor.renamed_to_id:  # a former name becomes a model of its own again
        editor.renamed_to = None
        editor.save(update_fields=["renamed_to"])
    return editor


class MergeNeedsConsentError(RefusalError):
    """The new name is that of another of the user's models."""


@transaction.atomic
def rename(editor: Editor, name: str, user: User, *, merge: bool = True) -> Editor:
    """Every entry and attempt follows, and the owners stay the same. A name that was public stays taken.

    Taking the name of another of the user's models joins the two for good, under that model's owners. With
    `merge=False` that is refused, in words that say what it would do.
    """
    if not Editor.objects.select_for_update().filter(pk=editor.pk).exists() or not editor.owners.contains(user):
        raise RefusalError(f"Only an owner can rename {editor}.")
    editor.refresh_from_db()
    target = claim_editor(name, user)
    is_merge = target != editor and target.submissions.exists()
    if is_merge and not merge:
        raise MergeNeedsConsentError(_merge_warning(editor, target))

    target.name = name
    target.was_public = target.was_public or editor.was_public
    target.save()
    if target != editor:
        if not is_merge:
            target.owners.set(editor.owners.all())
        editor.submissions.update(editor=target)
        editor.attempts.update(editor=target)
        Editor.objects.filter(Q(pk=editor.pk) | Q(renamed_to=editor)).update(renamed_to=target)
        share_former_names(target)
        if not editor.was_public:
            editor.delete()
    mark_boards_changed(entries__submission__editor=target)
    return target


def _merge_warning(editor: Editor, target: Editor) -> str:
    sentences = [
        f"{target} is another of your models. Renaming merges {editor} into it for good: each board then ranks "
        "only their latest entry, and their attempts add up."
    ]
    owners = set(editor.owners.values_list("username", flat=True))
    new_owners = set(target.owners.values_list("username", flat=True))
    if gaining := sorted(new_owners - owners):
        sentences.append(f"{', '.join(gaining)} would see the private entries of {editor}.")
    if losing := sorted(owners - new_owners):
        sentences.append(f"{', '.join(losing)} would no longer own it.")
    return " ".join([*sentences, "Confirm the merge to go on."])


def share_former_names(editor: Editor) -> None:
    """Call it after a change of owners. Otherwise a removed owner could still submit under a former name."""
    for former in editor.former_names.all():
        former.owners.set(editor.owners.all())


def reveals_owner(editor: Editor) -> bool:
    """Whether the model's name holds an owner's username as a word."""
    usernames = editor.owners.values_list("username", flat=True)
    return any(re.search(rf"(?<![^\W_]){re.escape(one)}(?![^\W_])", editor.name, re.IGNORECASE) for one in usernames)
