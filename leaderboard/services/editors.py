"""Model names, and who may use them."""

import re
import unicodedata

from benchmarks.errors import RefusalError
from leaderboard.models import Editor, User

MAX_NAME = 100


def name_key(name: str) -> str:
    """`Flux 1.5`, `FLUX-1.5` and `flux_1.5` are one name; `Flux 15` is another."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def check_name(name: str, user: User | None) -> None:
    if not name.isprintable() or not any(character.isalnum() for character in name):
        raise RefusalError("A model's name needs a letter or digit, and no invisible characters.")
    if len(name) > MAX_NAME or len(name_key(name)) > 2 * MAX_NAME:
        raise RefusalError(f"A model's name can have at most {MAX_NAME} characters.")
    if editor := Editor.objects.filter(key=name_key(name)).first():
        owns = editor.owners.contains(user) if user else editor.is_example
        if not owns:
            raise RefusalError(f"The name {editor.name} belongs to someone else. Choose another.")


def free_name(name: str, user: User) -> str:
    """`name`, or a variant of it when another person owns it."""
    others = Editor.objects.filter(key=name_key(name)).exclude(owners=user)
    return (f"{name}-{user.username}" if others.exists() else name)[:MAX_NAME]


def claim_editor(name: str, user: User | None) -> Editor:
    """No user means an example of the site's own."""
    check_name(name, user)
    editor, created = Editor.objects.get_or_create(
        key=name_key(name), defaults={"name": name, "is_example": user is None}
    )
    if created and user:
        editor.owners.add(user)
    check_name(name, user)  # another person may have been quicker
    return editor
