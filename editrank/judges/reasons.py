"""A judge's reasons for a case's scores, in the one shape that results, reports, the API and the exports have."""

from collections import defaultdict
from collections.abc import Iterable

from editrank.judges.prompts.replies import reasons_in
from editrank.protocols.parts import Part


def reasons_from(replies: Iterable[tuple[Part, str]]) -> dict[str, str]:
    """Gather the reasons in the replies to a case's calls, by the key of the dimension that each is about.

    A text about no single dimension is under "". Several texts under one key get a line each, which begins with its
    turn or its number in the checklist. Give every part of the case, also those whose reply is empty.
    """
    replies = list(replies)
    has_turns = any(part.turn for part, _ in replies)

    lines = defaultdict(list)
    for part, reply in replies:
        for named_key, text in reasons_in(reply).items():
            lines[_dimension_of(part, named_key)].append(_heading(part, has_turns) + _printable(text))
    return {key: "\n".join(texts) for key, texts in lines.items()}


def _dimension_of(part: Part, named_key: str) -> str:
    """A text that names none of its question's dimensions is about all of them."""
    reported = [dimension.key for dimension in part.question.reported]
    if named_key in (*part.question.keys, *reported):
        return named_key
    return reported[0] if len(reported) == 1 else ""


def _heading(part: Part, has_turns: bool) -> str:
    if part.item:
        return f"Question {part.number + 1}: "
    return f"Turn {part.turn + 1}: " if has_turns else ""


def _printable(text: str) -> str:
    """JSON can spell a null character or half an emoji, which no file or database takes."""
    return text.replace("\0", "").encode(errors="replace").decode().strip()
