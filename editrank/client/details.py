"""The rule for the short texts that stand beside a model's name: its organisation and its label."""

import unicodedata

from editrank.errors import RefusalError

#: The details of a submission that must keep to the rule.
SINGLE_LINE_DETAILS = ("organisation", "label")


def clean_single_line(text: str, field_name: str) -> str:
    """Return the text without spaces at its ends, or refuse it.

    It goes into table rows, charts and the subjects of mails. A line break there would split the subject, and a
    direction mark would reverse the scores that follow it.
    """
    spaced = "".join(" " if unicodedata.category(character) == "Zs" else character for character in text)
    line = spaced.strip()
    if not line.isprintable():
        raise RefusalError(f"The {field_name} must be one line of plain text, with no invisible characters.")
    return line
