"""The judge's reasons as visitors get them. Pages, the API, exports and the gallery's search all read them here.

A reason can quote whatever the judge was given, so a case has none unless the benchmark makes all of that public.
Every entry that is passed in must be one that the viewer may see.
"""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from benchmarks.models import Case
from benchmarks.services.disclosure import shows_reasons
from judging.services import explanations
from leaderboard.models import Board, Entry
from leaderboard.standings.results import EntryCaseResult, entry_results

#: An excerpt has about this many characters before its first matching word, and this many in all.
_EXCERPT_LEAD = 50
_EXCERPT_LENGTH = 180


class PublicReasons:
    """Reads the reasons about some cases of a board, for one entry after another."""

    def __init__(self, board: Board, cases: Sequence[Case]) -> None:
        benchmark = board.version.benchmark
        protocol = board.version.protocol
        self._judge = board.judge
        self.cases = cases
        self._public_ids = {case.pk for case in cases if shows_reasons(benchmark, protocol, case)}

    def of(self, entry: Entry, skipped_ids: Iterable[int] = ()) -> Iterator[dict[str, str]]:
        """The reasons about each of the cases, in their order. They are empty where they are withheld or skipped."""
        read_ids = self._public_ids.difference(skipped_ids)
        read_cases = [case for case in self.cases if case.pk in read_ids]
        reasons = explanations.reasons_by_case(self._judge, entry.run_id, read_cases)
        for case in self.cases:
            yield next(reasons) if case.pk in read_ids else {}

    @property
    def are_withheld(self) -> bool:
        """Whether visitors may read the reasons about none of the cases."""
        return not self._public_ids


def has_public_reasons(board: Board, entries: Iterable[Entry]) -> bool:
    """Whether the judge gave these entries reasons, and the board has a case whose reasons visitors may read."""
    if not explanations.has_reasons([entry.run_id for entry in entries]):
        return False

    cases = board.version.cases_in(board.language).iterator(100)
    return any(not PublicReasons(board, [case]).are_withheld for case in cases)


def results_with_reasons(entry: Entry, cases: Sequence[Case], owed: Iterable[Case] = ()) -> list[EntryCaseResult]:
    """An entry's result on each of the cases, with the reasons that visitors may read."""
    pairs = zip(entry_results(entry, cases, owed), PublicReasons(entry.board, cases).of(entry), strict=True)
    return [replace(result, reasons=reasons) for result, reasons in pairs]


class Match(NamedTuple):
    """An entry's reasons about a case, in which a search found its words."""

    entry: Entry
    text: str


class Piece(NamedTuple):
    """A stretch of an excerpt."""

    text: str
    matches: bool


@dataclass(frozen=True)
class Search:
    """Words that must all be in a case's reasons, in any letter case.

    The database cannot do this. A stored reply can be JSON with escapes, and it holds more than the reasons.
    """

    words: frozenset[str]

    @classmethod
    def of(cls, text: str) -> "Search":
        return cls(frozenset(_composed(text).casefold().split()))

    def matches(self, reasons: PublicReasons, entry: Entry, found_ids: Iterable[int]) -> Iterator[tuple[Case, Match]]:
        """The cases about which an entry's public reasons have the words, apart from those already found."""
        for case, case_reasons in zip(reasons.cases, reasons.of(entry, found_ids), strict=True):
            text = " ".join(case_reasons.values())
            if self._finds(text):
                yield case, Match(entry, text)

    def _finds(self, text: str) -> bool:
        folded = _composed(text).casefold()
        return all(word in folded for word in self.words)

    def excerpt(self, text: str) -> list[Piece]:
        """Cut out the part around the first matching word of a text that the search finds."""
        text = _composed(text)
        matching = self._matching_places(text)
        start = max(0, min(matching) - _EXCERPT_LEAD)
        end = min(len(text), start + _EXCERPT_LENGTH)

        pieces = [Piece("…", False)] if start else []
        for matches, places in groupby(range(start, end), key=lambda place: place in matching):
            pieces.append(Piece("".join(text[place] for place in places), matches))
        if end < len(text):
            pieces.append(Piece("…", False))
        return pieces

    def _matching_places(self, text: str) -> set[int]:
        # Folding can make several letters of one, as it makes "ss" of "ß".
        origins = [place for place, letter in enumerate(text) for _ in letter.casefold()]
        folded = text.casefold()

        places = set()
        for word in self.words:
            start = folded.find(word)
            while start >= 0:
                places.update(origins[start : start + len(word)])
                start = folded.find(word, start + len(word))
        return places


def _composed(text: str) -> str:
    """An accented letter can be typed as one character or as two."""
    return unicodedata.normalize("NFC", text)
