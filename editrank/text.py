"""Cleaning the names that users give, and deciding when two names are the same."""

import re
import unicodedata

#: Unicode's embeddings, overrides and isolates. They are invisible, and one left open reverses the text behind it.
_DIRECTION_MARKS = re.compile("[\u202a-\u202e\u2066-\u2069]")


def without_direction_marks(text: str) -> str:
    """Remove the marks that change the direction of text. Arabic and Hebrew are shown rightly without them."""
    return _DIRECTION_MARKS.sub("", text)


def fold_case(name: str) -> str:
    """Reduce a name to a form in which letter case, letter width and direction marks make no difference."""
    return unicodedata.normalize("NFKC", without_direction_marks(name)).casefold()


def fold_name(name: str, separator: str = "_") -> str:
    """Fold a name's case, and replace each run of spaces, hyphens and underscores with `separator`.

    Names of models, folders and files are all compared in this form. Model keys are stored in it, so it must not
    change.
    """
    return re.sub(r"[\s_-]+", separator, fold_case(name).strip())
