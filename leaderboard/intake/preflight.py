"""What the first and last bytes of an archive give away, so that a mistake shows before gigabytes are sent."""

import io
from dataclasses import dataclass
from functools import partial
from typing import NoReturn

from benchmarks.errors import RefusalError
from leaderboard.intake import guards, tars
from leaderboard.intake.check import match_bundle
from leaderboard.intake.expected import Expected
from leaderboard.intake.limits import Limits
from leaderboard.intake.members import Bundle
from leaderboard.intake.report import Report
from leaderboard.intake.spans import Span, SpanReader
from leaderboard.intake.zips import explain_not_a_zip, open_zip

#: A zip's closing record lies within this many bytes of its end.
FIRST_TAIL = 2**17


@dataclass(frozen=True)
class Preflight:
    #: By paths alone. None where the ends cannot tell.
    report: Report | None = None
    #: A tail of this many bytes would tell.
    tail_needed: int = 0


class _NotSentError(Exception):
    pass


def preflight(name: str, size: int, head: bytes, tail: bytes, expected: Expected, limits: Limits) -> Preflight:
    guards.check_size(name, size, limits)
    if tars.is_tar(head):
        return Preflight()
    tail = tail[max(0, len(tail) - size) :]
    reader = SpanReader([Span(size - len(tail), _not_sent), Span(len(tail), partial(io.BytesIO, tail))])
    if len(tail) < min(size, FIRST_TAIL):
        return Preflight(tail_needed=min(size, FIRST_TAIL))
    try:
        bundle = open_zip(io.BufferedReader(reader), name, limits)
    except _NotSentError:
        if not (at := reader.tell()):  # it has failed, and is looking for the reason
            raise RefusalError(f"{name} {explain_not_a_zip(head)}") from None
        return Preflight(tail_needed=size - at)
    others = [member for member in bundle.members if not member.path.lower().endswith((".json", ".jsonl"))]
    try:
        return Preflight(match_bundle(Bundle(name, others), expected, limits))
    except RefusalError:
        if len(others) < len(bundle.members):  # a list may yet name the files
            return Preflight()
        raise


def _not_sent() -> NoReturn:
    raise _NotSentError
