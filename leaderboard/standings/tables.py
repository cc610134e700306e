"""A board as the table that visitors see. It reads stored standings and resamples, and never a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import numpy as np

from benchmarks.protocols.base import Protocol
from leaderboard.models import Board, Entry, Event, Slice, Standing
from leaderboard.standings.figures import Figures, deviations_of
from leaderboard.standings.ranking.metrics import OVERALL
from leaderboard.standings.ranking.places import places, rank_ranges

#: An entry with the standing of it that counts.
Contender = tuple[Entry, int]


@dataclass(frozen=True)
class View:
    """Which cases are ranked, by what, and as of when."""

    category: str | None = None
    subset: str | None = None
    metric: str = OVERALL
    at: datetime | None = None


@dataclass(frozen=True)
class Row:
    entry: Entry
    standing: int
    figures: Figures
    #: By its score alone, and the range that the cases leave open. All are 0 for the unchanged source.
    place: int = 0
    best: int = 0
    worst: int = 0

    @property
    def name(self) -> str:
        return self.entry.submission.editor.name

    @property
    def rank(self) -> str:
        return "" if not self.place else str(self.best) if self.best == self.worst else f"{self.best}\u2013{self.worst}"


@dataclass(frozen=True)
class Table:
    #: Best first, with the unchanged source in its place.
    rows: list[Row]
    #: Those that take a rank, with any that were public at the time and no longer are.
    models: int

    @property
    def ranked(self) -> list[Row]:
        return [row for row in self.rows if row.place]

    @property
    def baseline(self) -> Row | None:
        return next((row for row in self.rows if not row.place), None)


def table(board: Board, view: View | None = None) -> Table:
    """Callers share it, and must not change it."""
    return _table(board, Board.objects.values_list("changed_at", flat=True).get(pk=board.pk), view or View())


def ranked_rows(board: Board, category: str | None = None, subset: str | None = None) -> list[Row]:
    return table(board, View(category, subset)).ranked


@lru_cache(maxsize=48)
def _table(board: Board, changed_at: datetime, view: View) -> Table:
    rows = _rank(board.version.protocol, _contenders(board, view.at), view)
    return Table(
        [row for row in rows if row.entry.submission.visibility == "published"], sum(bool(row.place) for row in rows)
    )


def _contenders(board: Board, at: datetime | None) -> list[Contender]:
    """Each model's most recently published entry that has a standing."""
    entries = (
        board.entries.filter(standing__isnull=False).select_related("submission__editor").defer("submission__settings")
    )
    if at is None:
        found = [(one.submission.published_at, one, one.standing_id) for one in entries.all().published()]
    else:
        events = Event.objects.filter(submission__entries__board=board)
        kinds = (Event.Kind.PUBLISH, Event.Kind.WITHDRAW, Event.Kind.HIDE, Event.Kind.SHOW)
        since: dict[int, datetime | None] = {}
        hidden: dict[int, bool] = {}
        for pk, kind, time in events.filter(kind__in=kinds).values_list("submission", "kind", "created_at"):
            since.setdefault(pk, None)
            if time <= at and kind in kinds[:2]:
                since[pk] = time if kind == Event.Kind.PUBLISH else None
            elif time <= at:
                hidden[pk] = kind == Event.Kind.HIDE
        earlier = Standing.objects.filter(entry__board=board, created_at__lte=at, breakdown__isnull=False)
        standings = dict(earlier.order_by("pk").values_list("entry", "pk"))
        found = [
            (since.get(one.submission_id, one.submission.published_at), one, standings.get(one.pk))
            for one in entries
            if not hidden.get(one.submission_id)
        ]
    dated = [
        (time, entry.submission_id, entry, standing)
        for time, entry, standing in found
        if time and standing and (at is None or time <= at)
    ]
    return list(
        {
            entry.submission.editor_id: (entry, standing)
            for *_, entry, standing in sorted(dated, key=lambda one: one[:2])
        }.values()
    )


def _rank(protocol: Protocol, contenders: Sequence[Contender], view: View) -> list[Row]:
    entries = {standing: entry for entry, standing in contenders}
    slices = Slice.objects.filter(standing__in=entries, subset=view.subset or "", category=view.category or "")
    baselines, rivals, deviations = [], [], []
    for standing, stored, resampled in slices.values_list("standing", "figures", "deviations"):
        if view.metric in stored["metrics"]:
            row = Row(entries[standing], standing, Figures.of(protocol, stored))
            if row.entry.submission.editor.is_baseline:
                baselines.append(row)
            else:
                rivals.append(row)
                deviations.append(deviations_of(protocol, resampled, view.metric))
    scores = [row.figures.scores[view.metric] for row in rivals]
    values = [score.value for score in scores]
    ranges = rank_ranges(values, np.array(deviations), scores[0].freedom if scores else 0)
    ranked = [
        Row(row.entry, row.standing, row.figures, place, *ends)
        for row, place, ends in zip(rivals, places(values), ranges, strict=True)
    ]
    return sorted(
        [*ranked, *baselines],
        key=lambda row: (-row.figures.scores[view.metric].value, not row.place, row.name.casefold()),
    )


@dataclass(frozen=True)
class Position:
    row: Row
    models: int
    #: False where the board does not rank the entry, and this is the rank that it would take.
    ranked: bool


def position(entry: Entry, subset: str | None = None) -> Position | None:
    if entry.standing_id is None or entry.submission.editor.is_baseline:
        return None
    view = View(subset=subset)
    rows = table(entry.board, view).ranked
    if not (ranked := any(row.entry == entry for row in rows)):
        others = [
            (row.entry, row.standing) for row in rows if row.entry.submission.editor_id != entry.submission.editor_id
        ]
        rows = _rank(entry.board.version.protocol, [*others, (entry, entry.standing_id)], view)
    return Position(next(row for row in rows if row.entry == entry), len(rows), ranked)


def unranked_entries(board: Board) -> list[Entry]:
    waiting = board.entries.all().published().filter(standing=None)
    return list(waiting.select_related("submission__editor", "run").order_by("pk"))
