"""Check an archive's file list before it is uploaded.

A zip keeps that list at its end, so the browser sends only the first and last bytes.
"""

import io
from dataclasses import dataclass
from functools import partial
from typing import NoReturn

from editrank.errors import RefusalError
from editrank.outputs import archives, bundles
from editrank.outputs.archives import explain_not_a_zip, open_zip
from editrank.outputs.bundles import Bundle, Limits, Span, SpanReader
from editrank.outputs.check import match_bundle
from editrank.outputs.report import Expected, Report

#: A zip's closing record lies within this many bytes of its end.
FIRST_TAIL = 2**17


@dataclass(frozen=True)
class Preflight:
    """What the first and last bytes of an archive showed."""

    #: A report from the paths alone. None where those bytes cannot tell.
    report: Report | None = None
    #: Where the tail was too short, the number of last bytes to send next.
    tail_needed: int = 0


class _NotSentError(Exception):
    """The zip reader asked for bytes that lie before the tail."""


def preflight(name: str, size: int, head: bytes, tail: bytes, expected: Expected, limits: Limits) -> Preflight:
    """Check an archive of `size` bytes from its `head` and its `tail`. Refuse it if the rest could not save it."""
    bundles.check_size(name, size, limits)
    if archives.is_tar(head):  # A tar has no file list.
        return Preflight()

    tail = tail[max(0, len(tail) - size) :]
    if len(tail) < min(size, FIRST_TAIL):
        return Preflight(tail_needed=min(size, FIRST_TAIL))

    # This file has the archive's full size, and raises when anything but its tail is read.
    reader = SpanReader([Span(size - len(tail), _not_sent), Span(len(tail), partial(io.BytesIO, tail))])
    try:
        bundle = open_zip(io.BufferedReader(reader), name, limits)
    except _NotSentError:
        position = reader.tell()
        if position == 0:  # `open_zip` has failed, and went back to the first bytes to explain why.
            raise RefusalError(f"{name} {explain_not_a_zip(head)}") from None
        return Preflight(tail_needed=size - position)

    # JSON lists of outputs cannot be read yet, so they are left out.
    members = [member for member in bundle.members if not member.path.lower().endswith((".json", ".jsonl"))]
    try:
        return Preflight(match_bundle(Bundle(name, members), expected, limits))
    except RefusalError:
        if len(members) < len(bundle.members):  # One of those lists may yet name the files.
            return Preflight()
        raise


def _not_sent() -> NoReturn:
    raise _NotSentError
