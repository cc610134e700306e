"""Keeping a board's past ranks when one of its entries is deleted.

The entry's scores cannot be kept for this, and nor can its resamples, from which its scores by case could be worked
out. So the entry is compared with the board's other standings before it goes, and only the outcomes are stored.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from django.utils import timezone

from editrank.protocols.base import Protocol
from editrank.results.places import lead_strengths
from leaderboard.models import Entry, RemovedSlice, Slice
from leaderboard.standings.contenders import latest_of_each_model, past_publications, removed_contenders, with_history
from leaderboard.standings.figures import Figures, deviations_of

#: A deleted entry's `lead_strengths`, by metric and then by the other standings' ids, as JSON has them.
Strengths = dict[str, dict[str, int]]


class _Period(NamedTuple):
    """A stretch of time in which an entry was ranked by one standing, in place of the same other entries."""

    start: datetime
    end: datetime
    standing_id: int
    displaced_ids: list[int]


def keep_past_ranks(entry: Entry) -> None:
    """Store what the board's past tables need of an entry. Call this just before the entry is deleted."""
    board = entry.board
    if entry.submission.editor.is_baseline or not with_history([board.pk]).filter(pk=entry.pk).exists():
        return

    public_entries = list(with_history([board.pk]))
    other_standings = [standing for other in public_entries if other != entry for standing in other.standings.all()]
    most_models = len(public_entries) + board.removed_entries.count()

    for period in _ranked_periods(entry, public_entries):
        removed = board.removed_entries.create(
            ranked_from=period.start, ranked_until=period.end, displaced=period.displaced_ids
        )

        for own_slice in Slice.objects.filter(standing=period.standing_id):
            scope = {"subset": own_slice.subset, "category": own_slice.category}
            other_slices = list(Slice.objects.filter(standing__in=other_standings, **scope))
            strengths = _strengths(board.version.protocol, own_slice, other_slices, most_models)
            removed.slices.create(strengths=strengths, **scope)


def removed_strengths(times: Mapping[int, datetime], subset: str, category: str) -> dict[int, list[Strengths]]:
    """By board id, what is kept for these cases of each deleted entry that the board ranked at its time."""
    removed_entries = removed_contenders(times)
    slices = RemovedSlice.objects.filter(removed_entry__in=removed_entries, subset=subset, category=category)
    stored_by_entry = dict(slices.values_list("removed_entry", "strengths"))

    by_board = defaultdict(list)
    for removed in removed_entries:
        by_board[removed.board_id].append(stored_by_entry.get(removed.pk, {}))
    return by_board


def _ranked_periods(entry: Entry, public_entries: Sequence[Entry]) -> list[_Period]:
    """When the board ranked this entry, and by which of its standings."""
    editor_ids = _editor_ids(entry)
    relatives = [other for other in public_entries if _editor_ids(other) & editor_ids]

    now = timezone.now()
    times = sorted({time for time in _turning_points(entry, relatives) if time and time < now})

    periods: list[_Period] = []
    for start, end in pairwise([*times, now]):
        publications = past_publications(relatives, {entry.board_id: start})
        ranked = latest_of_each_model(publications)
        own = next((one for one in ranked if one.entry == entry), None)
        if own is None:
            continue

        displaced_ids = [one.entry.pk for one in publications if one.editor_id == own.editor_id and one not in ranked]
        period = _Period(start, end, own.standing_id, displaced_ids)

        goes_on = periods and periods[-1] == period._replace(start=periods[-1].start, end=start)
        if goes_on:
            periods[-1] = periods[-1]._replace(end=end)
        else:
            periods.append(period)
    return periods


def _editor_ids(entry: Entry) -> set[int]:
    """Every model that an entry has belonged to. Renaming can merge two."""
    submission = entry.submission
    return {submission.editor_id, *(past.editor_id for past in submission.past_details.all())}


def _turning_points(entry: Entry, relatives: Iterable[Entry]) -> Iterator[datetime | None]:
    """Every time at which the ranked entry of this entry's model, or its standing, may have changed."""
    for relative in relatives:
        submission = relative.submission
        yield from (submission.created_at, submission.published_at)
        yield from (event.created_at for event in submission.events.all())
        yield from (past.until for past in submission.past_details.all())
        for standing in relative.standings.all():
            yield from (standing.created_at, standing.taken_back_at)

    for removed in entry.board.removed_entries.all():
        yield from (removed.ranked_from, removed.ranked_until)


def _strengths(
    protocol: Protocol, own_slice: Slice, other_slices: Sequence[Slice], most_models: int
) -> dict[str, dict[int, int]]:
    """By metric and then by standing id, how one slice compares with the other standings' slices of its cases."""
    if not other_slices:
        return {}

    standing_ids = [piece.standing_id for piece in other_slices]
    other_figures = [Figures.of(protocol, piece.figures) for piece in other_slices]

    strengths = {}
    for metric, score in Figures.of(protocol, own_slice.figures).scores.items():
        gaps = np.array([score.value - figures.scores[metric].value for figures in other_figures])

        own_deviations = deviations_of(protocol, own_slice.deviations, metric).astype(float)
        other_deviations = np.array([deviations_of(protocol, piece.deviations, metric) for piece in other_slices])

        metric_strengths = lead_strengths(gaps, own_deviations - other_deviations, score.freedom, most_models)
        strengths[metric] = dict(zip(standing_ids, metric_strengths, strict=True))
    return strengths
