"""A board as the ranked table that visitors see. It reads stored slices, and never a verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, lru_cache

import numpy as np

from benchmarks.protocols.base import Protocol
from leaderboard.models import Board, Entry, Slice
from leaderboard.standings.contenders import Contender, contenders
from leaderboard.standings.figures import Figures, deviations_of
from leaderboard.standings.ranking.metrics import OVERALL, Array
from leaderboard.standings.ranking.places import clear_leads, places, ranges_from_leads
from leaderboard.standings.removed_entries import removed_strengths


@dataclass(frozen=True)
class View:
    """Which cases are ranked, by which metric, and as of when."""

    category: str | None = None
    subset: str | None = None
    metric: str = OVERALL
    at: datetime | None = None


@dataclass(frozen=True)
class Row:
    """One entry in a table. The baseline, which returns the source unchanged, has 0 for its place and range."""

    entry: Entry
    #: The id of the standing that the figures come from.
    standing: int
    figures: Figures
    #: The place by the score alone.
    place: int = 0
    #: The best and the worst place that the entry could hold, given the uncertainty of the scores.
    best: int = 0
    worst: int = 0

    @property
    def name(self) -> str:
        """The model's name, with the entry's label if it has one."""
        return self.entry.submission.name

    @property
    def rank(self) -> str:
        """The range of places as text, or one number if the range is a single place."""
        if not self.place:
            return ""
        if self.best == self.worst:
            return str(self.best)
        return f"{self.best}\u2013{self.worst}"


@dataclass(frozen=True)
class Table:
    """A board's rows under one view."""

    #: Best first, with the baseline where its score puts it.
    rows: list[Row]
    #: How many models take a rank. A past table also counts those that were public then, though it has no row for them.
    models: int
    #: For each ranked standing's id, a mask of the models that it is clearly ahead of, in this dict's order.
    leads: dict[int, Array] = field(default_factory=dict, compare=False, repr=False)
    #: False if the places leave out a deleted entry that was ranked then. That happens only on a single case.
    places_kept: bool = True

    def rivals(self, row: Row) -> list[Row]:
        """The other ranked rows that this one is not clearly ahead of."""
        is_behind = dict(zip(self.leads, self.leads[row.standing], strict=True))
        return [other for other in self.ranked if other.standing != row.standing and not is_behind[other.standing]]

    @cached_property
    def ranked(self) -> list[Row]:
        return [row for row in self.rows if row.place]

    @property
    def baseline(self) -> Row | None:
        return next((row for row in self.rows if not row.place), None)


@dataclass(frozen=True)
class Position:
    """Where one entry stands on its board."""

    row: Row
    models: int
    #: False if the board does not rank the entry. Then the row holds the rank that it would take.
    ranked: bool


def table(board: Board, view: View | None = None) -> Table:
    """A board's table. It is cached until the board changes, so callers share it and must not change it."""
    changed_at = Board.objects.values_list("changed_at", flat=True).get(pk=board.pk)
    return _cached_table(board, changed_at, view or View())


def ranked_rows(board: Board, category: str | None = None, subset: str | None = None) -> list[Row]:
    """The rows of today's table by overall score, without the baseline."""
    return table(board, View(category, subset)).ranked


def position(entry: Entry, subset: str | None = None, metric: str = OVERALL) -> Position | None:
    """The rank that an entry has, or would take in place of its model's ranked entry.

    It is None for the baseline and for an entry without a standing. Pages pass the board's headline as `metric`.
    """
    if entry.standing_id is None or entry.submission.editor.is_baseline:
        return None

    view = View(subset=subset, metric=metric)
    rows = table(entry.board, view).ranked
    is_ranked = any(row.entry == entry for row in rows)

    if not is_ranked:
        editor_id = entry.submission.editor_id
        others = [(row.entry, row.standing) for row in rows if row.entry.submission.editor_id != editor_id]
        rows = _rank(entry.board.version.protocol, [*others, (entry, entry.standing_id)], view).ranked

    own_row = next(row for row in rows if row.entry == entry)
    return Position(own_row, len(rows), is_ranked)


def rows_with(board: Board, view: View, entries: Sequence[Entry]) -> list[Row]:
    """The table's rows as they would be if the board also ranked these entries, which must have standings."""
    candidates = {row.entry: row.standing for row in table(board, view).rows}
    for entry in entries:
        assert entry.standing_id is not None
        candidates.setdefault(entry, entry.standing_id)

    return _rank(board.version.protocol, list(candidates.items()), view).rows


def unranked_entries(board: Board) -> list[Entry]:
    """The published entries that have no standing yet."""
    waiting = board.entries.all().published().filter(standing=None)
    return list(waiting.select_related("submission__editor", "run").order_by("pk"))


@lru_cache(maxsize=48)
def _cached_table(board: Board, changed_at: datetime, view: View) -> Table:
    """`changed_at` is only there to be part of the cache's key."""
    removed = removed_strengths(board, view.at, view.subset, view.category, view.metric) if view.at else []
    whole = _rank(board.version.protocol, contenders(board, view.at), view, removed)

    public_rows = [row for row in whole.rows if row.entry.submission.visibility == "published"]
    return replace(whole, rows=public_rows)


def _rank(
    protocol: Protocol, candidates: Sequence[Contender], view: View, removed: Sequence[Mapping[int, int]] = ()
) -> Table:
    """A table with a row for each contender that has the view's metric, best first.

    `removed` holds the `lead_strengths` of each deleted entry that takes a rank too, by the others' standing ids.
    """
    entry_by_standing = {standing_id: entry for entry, standing_id in candidates}
    slices = Slice.objects.filter(
        standing__in=entry_by_standing, subset=view.subset or "", category=view.category or ""
    )

    baseline_rows = []
    model_rows = []
    deviations = []
    for standing_id, stored_figures, stored_deviations in slices.values_list("standing", "figures", "deviations"):
        # A standing that was never resampled has no deviations, and cannot be given a range of ranks.
        if view.metric not in stored_figures["metrics"] or not stored_deviations:
            continue

        row = Row(entry_by_standing[standing_id], standing_id, Figures.of(protocol, stored_figures))
        if row.entry.submission.editor.is_baseline:
            baseline_rows.append(row)
        else:
            model_rows.append(row)
            deviations.append(deviations_of(protocol, stored_deviations, view.metric))

    def table_order(row: Row) -> tuple[float, bool, str]:
        is_baseline = not row.place
        return -row.figures.scores[view.metric].value, is_baseline, row.name.casefold()

    values = [row.figures.scores[view.metric].value for row in model_rows]
    freedom = min((row.figures.scores[view.metric].freedom for row in model_rows), default=0)
    leads = clear_leads(values, np.array(deviations), freedom, len(removed))

    placed_rows = [
        Row(row.entry, row.standing, row.figures, place, best, worst)
        for row, place, (best, worst) in zip(model_rows, places(values), ranges_from_leads(leads), strict=True)
    ]
    model_count = len(placed_rows) + len(removed)
    for strengths in removed:
        placed_rows = [_beside_removed(row, strengths.get(row.standing, 0), model_count) for row in placed_rows]

    return Table(
        rows=sorted([*placed_rows, *baseline_rows], key=table_order),
        models=model_count,
        leads={row.standing: row_leads for row, row_leads in zip(model_rows, leads, strict=True)},
        places_kept=all(strengths for strengths in removed),
    )


def _beside_removed(row: Row, strength: int, model_count: int) -> Row:
    """Move a row to make room for a deleted entry, whose lead over it had this strength."""
    was_ahead = strength > 0
    was_clearly_ahead = strength >= model_count
    was_clearly_behind = strength <= -model_count

    return replace(
        row,
        place=row.place + int(was_ahead),
        best=row.best + int(was_clearly_ahead),
        worst=row.worst + int(not was_clearly_behind),
    )
