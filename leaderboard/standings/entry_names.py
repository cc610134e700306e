"""Names that tell apart the entries on one page, though several may be of the same model."""

from collections import Counter
from collections.abc import Sequence

from django.utils.dateformat import format as format_date

from leaderboard.models import Entry


def distinct_names(entries: Sequence[Entry]) -> list[str]:
    """A different name for each entry.

    An entry goes by its model's name and its label. Entries that share those also get the date of their upload, or
    their numbers if the dates do not tell them apart.
    """
    plain_names = [entry.submission.name for entry in entries]
    name_counts = Counter(plain_names)

    for detail_of in (_upload_date, _number):
        names = [
            name if name_counts[name] == 1 else _name_with(entry, detail_of(entry))
            for entry, name in zip(entries, plain_names, strict=True)
        ]
        if len(set(names)) == len(names):
            return names

    # One entry's label reads like another's number.
    return [_name_with(entry, _number(entry)) for entry in entries]


def _upload_date(entry: Entry) -> str:
    return format_date(entry.submission.created_at, "j M Y")


def _number(entry: Entry) -> str:
    return f"entry {entry.pk}"


def _name_with(entry: Entry, detail: str) -> str:
    submission = entry.submission
    details = f"{submission.label}, {detail}" if submission.label else detail
    return f"{submission.editor.name} ({details})"
