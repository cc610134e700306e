"""Clean the names that users give, so that they can be shown inside the site's own sentences."""

import re

#: Unicode's embeddings, overrides and isolates. They are invisible, and one left open reverses the text behind it.
_DIRECTION_MARKS = re.compile("[\u202a-\u202e\u2066-\u2069]")


def without_direction_marks(text: str) -> str:
    """Remove the marks that change the direction of text. Arabic and Hebrew are shown rightly without them."""
    return _DIRECTION_MARKS.sub("", text)
