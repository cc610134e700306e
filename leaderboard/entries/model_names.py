"""The names of editing models: which count as the same, who may use one, and changing one."""

import re
import unicodedata

from confusable_homoglyphs.confusables import confusables_data
from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse

from benchmarks.models import Benchmark
from editrank.cases.archive_names import is_unreadable
from editrank.errors import RefusalError
from editrank.outputs.paths import is_placeholder
from editrank.text import name_key
from leaderboard.accounts.rights import Action, require
from leaderboard.challenges.teams import models_of_team
from leaderboard.models import Editor, Submission, User
from leaderboard.models.boards import mark_boards_changed
from leaderboard.models.submissions import AN_ADMIN
from leaderboard.standings import contenders

MAX_NAME = 100

#: Unicode counts these two as letters, but they are invisible.
_HANGUL_FILLERS = re.compile("[\u115f\u1160]")
#: What tells two names apart: a letter or digit, a plus sign, or a point between digits.
_SIGNIFICANT_CHARACTER = re.compile(r"[^\W_]|\+|(?<=\d)\.(?=\d)")


class MergeNeedsConsentError(RefusalError):
    """The new name is that of another of the user's models."""


def _appearance(name: str) -> str:
    """A form that is the same for names that differ only by letters of other scripts, accents or stray marks."""
    decomposed = unicodedata.normalize("NFKD", name)
    latin = "".join(map(_ascii_lookalike, decomposed)).casefold()
    visible = _HANGUL_FILLERS.sub("", latin)
    return "".join(_SIGNIFICANT_CHARACTER.findall(visible))


def _ascii_lookalike(character: str) -> str:
    if character.isascii():
        return character

    for confusable in confusables_data.get(character, ()):
        lookalike: str = confusable["c"]
        if lookalike.isascii():
            return lookalike
    return character


def _lookalikes(name: str, editors: QuerySet[Editor]) -> list[Editor]:
    """Those of the models that have this name, or one that looks like it."""
    key = name_key(name)
    appearance = _appearance(name)
    return [editor for editor in editors if editor.key == key or _appearance(editor.name) == appearance]


def _teams_model(name: str, user: User | None, benchmark: Benchmark | None) -> Editor | None:
    if user is None or benchmark is None:
        return None
    return models_of_team(user, benchmark).filter(key=name_key(name)).first()


def _in_the_way(name: str, user: User | None, benchmark: Benchmark | None) -> list[Editor]:
    """The other people's models that keep a user from submitting under a name. No user means the site itself.

    A baseline keeps its name on its own benchmark. If that is public, no new model of the site can take it either.
    """
    if _teams_model(name, user, benchmark):
        return []

    others = Editor.objects.exclude(owners=user) if user else Editor.objects.filter(is_example=False)
    own = Editor.objects.filter(key=name_key(name), owners=user) if user else Editor.objects.none()
    if benchmark and own.filter(benchmark=benchmark).exists():
        return []

    rivals = _lookalikes(name, others.filter(benchmark=benchmark)) if benchmark else []
    if rivals or own.filter(benchmark=None).exists():
        return rivals
    return _lookalikes(name, others.exclude(benchmark__private=True))


def claimable(name: str, user: User | None, benchmark: Benchmark | None) -> Editor | None:
    """The baseline that keeps a user from this name, if its authors can still claim it."""
    for editor in _in_the_way(name, user, benchmark):
        if editor.unclaimed and editor.submissions.exists():
            return editor
    return None


def check_name(name: str, user: User | None, benchmark: Benchmark | None = None) -> None:
    """Refuse a name that is malformed, or that this user may not submit under on this benchmark."""
    _check_form(name)

    if not _in_the_way(name, user, benchmark):
        return
    if unclaimed := claimable(name, user, benchmark):
        address = settings.EDITRANK_URL + reverse("claim-model", args=[unclaimed.pk])
        raise RefusalError(f"An organiser has run {unclaimed}. If it is yours, claim it at {address}")
    raise RefusalError(f"The name {name}, or one that looks like it, belongs to someone else. Choose another.")


def check_baseline_name(name: str, benchmark: Benchmark) -> None:
    """An organiser may use the name of a baseline of this benchmark, or one that no user has."""
    _check_form(name)

    is_their_baseline = benchmark.editors.filter(key=name_key(name)).exists()
    if not is_their_baseline and _lookalikes(name, Editor.objects.filter(Q(benchmark=None) | Q(benchmark=benchmark))):
        raise RefusalError(
            f"The name {name}, or one that looks like it, belongs to someone. Use another, such as {name} (our run)."
        )


def baseline_editor(name: str, benchmark: Benchmark) -> Editor:
    """Get or create the model under which a benchmark's organiser publishes a baseline."""
    check_baseline_name(name, benchmark)

    defaults = {"name": name, "was_public": True, "unclaimed": True}
    editor, _ = benchmark.editors.get_or_create(key=name_key(name), defaults=defaults)
    if any(submission.hidden_by == AN_ADMIN for submission in editor.submissions.filter(hidden=True)):
        raise RefusalError(f"An admin has hidden {editor}. Ask the admins to show or delete it, and then send this.")
    return editor


def _check_form(name: str) -> None:
    if is_placeholder(name) or is_unreadable(name):
        raise RefusalError(f"{name} stands for a name that could not be read. Give the model's own name.")
    if len(name) > MAX_NAME or len(name_key(name)) > 2 * MAX_NAME:
        raise RefusalError(f"A model's name can have at most {MAX_NAME} characters.")
    if not name.isprintable() or not any(character.isalnum() for character in _appearance(name)):
        raise RefusalError("A model's name needs a letter or digit, and no invisible characters.")


def free_name(name: str, user: User, benchmark: Benchmark) -> str:
    """Suggest `name`, or a numbered variant of it if another person owns it. Nothing in it tells who the user is."""
    plain_name = name[:MAX_NAME]
    if not _in_the_way(plain_name, user, benchmark):
        return plain_name

    stem = name[: MAX_NAME - 5]
    for number in range(2, 100):
        variant = f"{stem}-{number}"
        if not _in_the_way(variant, user, benchmark):
            return variant
    return plain_name


def current_name(folder: str, user: User) -> str:
    """The name of the user's model that was renamed after it came from this folder. Otherwise the folder's own."""
    namesake = user.editors.filter(key=name_key(folder)).select_related("renamed_to").first()
    if namesake:
        return namesake.renamed_to.name if namesake.renamed_to else folder

    earlier = Submission.objects.owned_by(user).filter(folder=folder, by_organiser=False).order_by("pk").last()
    if earlier is None or earlier.upload is None:
        return folder

    # A name that was only typed for one upload says nothing about the next.
    was_renamed = name_key(earlier.upload.names.get(folder, "")) != earlier.editor.key
    return earlier.editor.name if was_renamed else folder


def claim_editor(name: str, user: User | None, benchmark: Benchmark | None = None) -> Editor:
    """Get the user's model of this name, or create it. No user means an example of the site's own."""
    check_name(name, user, benchmark)
    if teams_model := _teams_model(name, user, benchmark):
        return teams_model
    if benchmark and (claimed := benchmark.editors.filter(key=name_key(name)).first()):
        return claimed

    is_example = user is None
    editor, created = Editor.objects.get_or_create(
        key=name_key(name), benchmark=None, defaults={"name": name, "is_example": is_example, "was_public": is_example}
    )
    if created and user:
        editor.owners.add(user)

    # Another person may have claimed the name since the first check.
    check_name(name, user, benchmark)

    # A former name becomes a model of its own again.
    if editor.renamed_to_id:
        editor.renamed_to = None
        editor.save(update_fields=["renamed_to"])
    return editor


@transaction.atomic
def rename(editor: Editor, name: str, user: User, *, merge: bool = True) -> Editor:
    """Rename a model, and return the `Editor` that has the new name.

    Every entry and attempt follows, and the owners stay the same. A name that was public stays taken.

    Taking the name of another of the user's models joins the two for good, under that model's owners. With
    `merge=False` that is refused, in words that say what it would do.
    """
    still_exists = Editor.objects.select_for_update().filter(pk=editor.pk).exists()
    if not still_exists:
        raise RefusalError(f"{editor} has been renamed or deleted.")
    editor.refresh_from_db()
    require(user, Action.RENAME, editor)

    beside_it = Editor.objects.filter(benchmark__versions__submissions__editor=editor)
    if name_key(name) != editor.key and _lookalikes(name, beside_it):
        raise RefusalError(f"A board that has {editor} also has a baseline called {name}. Choose another name.")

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
            editor.invitations.update(editor=target)
        _move_records(editor, target)

    mark_boards_changed(entries__submission__editor=target)
    return target


def _move_records(editor: Editor, target: Editor) -> None:
    """Hand a model's submissions, attempts and former names to another. It stays as a former name if it was public."""
    contenders.remember_details(editor.submissions.all())
    editor.submissions.update(editor=target)
    editor.attempts.update(editor=target)

    Editor.objects.filter(Q(pk=editor.pk) | Q(renamed_to=editor)).update(renamed_to=target)
    share_former_names(target)

    if not editor.was_public:
        editor.delete()


def _merge_warning(editor: Editor, target: Editor) -> str:
    owners = set(editor.owners.values_list("username", flat=True))
    new_owners = set(target.owners.values_list("username", flat=True))

    sentences = [
        f"{target} is another of your models. Renaming merges {editor} into it for good: each board then ranks "
        "only their latest entry, and their attempts add up."
    ]
    if gaining := sorted(new_owners - owners):
        sentences.append(f"{', '.join(gaining)} would see the private entries of {editor}.")
    if losing := sorted(owners - new_owners):
        sentences.append(f"{', '.join(losing)} would no longer own it.")
    sentences.append("Confirm the merge to go on.")
    return " ".join(sentences)


def share_former_names(editor: Editor) -> None:
    """Give a model's former names the model's owners.

    Call it after a change of owners. Otherwise a removed owner could still submit under a former name.
    """
    for former in editor.former_names.all():
        former.owners.set(editor.owners.all())


def reveals_owner(editor: Editor) -> bool:
    """Whether the model's name holds an owner's username as a word."""
    for username in editor.owners.values_list("username", flat=True):
        whole_word = rf"(?<![^\W_]){re.escape(username)}(?![^\W_])"  # No letter or digit on either side.
        if re.search(whole_word, editor.name, re.IGNORECASE):
            return True
    return False
