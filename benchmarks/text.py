"""Names that are shown among our own words."""

import re

#: Unicode's embeddings, overrides and isolates. They are invisible, and one left open reverses the text behind it.
_DIRECTION_MARKS = re.compile("[\u202a-\u202e\u2066-\u2069]")


def without_direction_marks(text: str) -> str:
    """Arabic and Hebrew letters need none of them to be shown in their own direction."""
    return _DIRECTION_MARKS.sub("", text)
