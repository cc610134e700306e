"""How an entry fails, beside the leader and by category. It is read from stored breakdowns, and never from verdicts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from benchmarks.models import Category
from editrank.protocols.base import Field, Protocol
from editrank.results.failure_modes import MISSING, FailureMode, failure_modes
from leaderboard.models import Board, Breakdown, Entry
from leaderboard.standings import tables
from leaderboard.standings.figures import UNCHANGED_CODE, USABLE_CODES, dimension_scores


class Failure(NamedTuple):
    """One way to fail, for an entry and for its rival if it has one."""

    own: FailureMode
    rival: FailureMode | None

    def within(self, positions: Sequence[int]) -> "Failure":
        return Failure(self.own.within(positions), self.rival.within(positions) if self.rival else None)


@dataclass(frozen=True)
class Failures:
    """What an entry's page says about how it fails."""

    #: The best of the other entries that the board ranks.
    rival: tables.Row | None
    overall: list[Failure]
    by_category: list[tuple[Category, list[Failure]]]

    @property
    def rival_title(self) -> str:
        place = self.rival.place if self.rival else 0
        return {1: "Leader", 2: "Runner-up"}.get(place, f"Position {place}")


def failures_of(entry: Entry, subset: Field | None, categories: list[Category]) -> Failures | None:
    """How an entry fails on a subset, or on all cases. It is None if the entry has no stored scores for each case."""
    board = entry.board
    view = tables.View(subset=subset.slug if subset else None, metric=board.headline)
    ranked = tables.table(board, view).ranked
    rival = next((row for row in ranked if row.entry != entry and not row.withdrawn), None)

    modes = _stored_modes(board, [entry.standing_id, rival.standing if rival else None])
    own_modes = modes.get(entry.standing_id or 0)
    if own_modes is None:
        return None
    rival_modes = {mode.key: mode for mode in modes.get(rival.standing, [])} if rival else {}

    positions = _positions_by_category(board, subset)
    failures = [Failure(mode, rival_modes.get(mode.key)).within(positions[None]) for mode in own_modes]
    failures = [failure for failure in failures if _is_worth_a_line(failure.own)]

    by_category = [(one, [failure.within(positions[one.pk]) for failure in failures]) for one in categories]
    return Failures(rival, failures, by_category)


def _is_worth_a_line(mode: FailureMode) -> bool:
    return bool(mode.cases if mode.key == MISSING else mode.among)


def _positions_by_category(board: Board, subset: Field | None) -> dict[int | None, list[int]]:
    """Where a subset's cases stand in a breakdown, by the id of their category or its parent. None has them all."""
    position_of = {pk: position for position, pk in enumerate(_case_ids(board))}
    cases = board.version.cases_in(board.language)
    if subset:
        cases = cases.filter(extras__has_key=subset.key)

    positions = defaultdict(list)
    for pk, category_id, parent_id in cases.values_list("pk", "category", "category__parent"):
        for key in {None, category_id, parent_id}:
            positions[key].append(position_of[pk])
    return positions


def failing_case_ids(board: Board, standing_id: int | None, key: str) -> set[int]:
    """The primary keys of the cases in which a standing fails in one way."""
    modes = _stored_modes(board, [standing_id]).get(standing_id or 0, [])
    case_ids = _case_ids(board)
    return {case_ids[position] for mode in modes if mode.key == key for position in mode.cases}


def ways_to_fail(protocol: Protocol) -> list[FailureMode]:
    """A protocol's failure modes, without any cases."""
    return _modes_of(protocol, Breakdown(marks="", scores=b""))


def _case_ids(board: Board) -> list[int]:
    return list(board.version.cases_in(board.language).values_list("pk", flat=True))


def _stored_modes(board: Board, standing_ids: Iterable[int | None]) -> dict[int, list[FailureMode]]:
    breakdowns = Breakdown.objects.filter(pk__in=standing_ids)
    return {breakdown.pk: _modes_of(board.version.protocol, breakdown) for breakdown in breakdowns}


def _modes_of(protocol: Protocol, breakdown: Breakdown) -> list[FailureMode]:
    lacks_output = [code not in USABLE_CODES for code in breakdown.marks]
    is_copy = [code == UNCHANGED_CODE for code in breakdown.marks]
    return failure_modes(protocol, dimension_scores(protocol, breakdown), lacks_output, is_copy)
