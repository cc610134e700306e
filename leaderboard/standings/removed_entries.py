"""Keeping a board's past ranks when one of its entries is deleted.

The entry's scores cannot be kept for this, and nor can its resamples, from which its scores by case could be worked
out. So the entry is compared with the board's other standings before it goes, and only the outcomes are stored.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from django.db.models import Q
from django.utils import timezone

from benchmarks.protocols.base import Protocol
from leaderboard.models import Board, Entry, Event, RemovedSlice, Slice, Standing, Submission
from leaderboard.standings.contenders import contenders, removed_contenders
from leaderboard.standings.figures import Figures, deviations_of
from leaderboard.standings.ranking.places import lead_strengths

_EVER_PUBLIC = Q(published_at__isnull=False) | Q(events__kind=Event.Kind.WITHDRAW)


class _Period(NamedTuple):
    """A stretch of time in which an entry was ranked by one standing."""

    start: datetime
    end: datetime
    standing_id: int


def keep_past_ranks(entry: Entry) -> None:
    """Store what the board's past tables need of an entry. Call this just before the entry is deleted."""
    board = entry.board
    public_entries = board.entries.filter(submission__in=Submission.objects.filter(_EVER_PUBLIC))
    if entry.submission.editor.is_baseline or not public_entries.filter(pk=entry.pk).exists():
        return

    same_model = public_entries.filter(submission__editor=entry.submission.editor_id)
    displaced_ids = list(same_model.exclude(pk=entry.pk).values_list("pk", flat=True))

    other_standings = Standing.objects.filter(entry__in=public_entries.exclude(pk=entry.pk), breakdown__isnull=False)
    other_standing_ids = list(other_standings.values_list("pk", flat=True))
    most_models = public_entries.count() + board.removed_entries.count()

    for period in _ranked_periods(entry):
        removed = board.removed_entries.create(
            ranked_from=period.start, ranked_until=period.end, displaced=displaced_ids
        )

        for own_slice in Slice.objects.filter(standing=period.standing_id):
            # The order of the models on a single case would tell of the entry's score on that case.
            if own_slice.figures["cases"] == 1:
                continue

            scope = {"subset": own_slice.subset, "category": own_slice.category}
            other_slices = list(Slice.objects.filter(standing__in=other_standing_ids, **scope))
            strengths = _strengths(board.version.protocol, own_slice, other_slices, most_models)
            removed.slices.create(strengths=strengths, **scope)


def removed_strengths(
    board: Board, as_of: datetime, subset: str | None, category: str | None, metric: str
) -> list[dict[int, int]]:
    """For each deleted entry that was ranked at that time, the strength of its lead by the others' standing ids.

    A dict is empty if nothing was kept for these cases.
    """
    removed_entries = list(removed_contenders(board, as_of))
    slices = RemovedSlice.objects.filter(
        removed_entry__in=removed_entries, subset=subset or "", category=category or ""
    )
    stored_by_entry = dict(slices.values_list("removed_entry", "strengths"))

    found = []
    for removed in removed_entries:
        strengths = stored_by_entry.get(removed.pk, {}).get(metric, {})
        found.append({int(standing_id): strength for standing_id, strength in strengths.items()})
    return found


def _ranked_periods(entry: Entry) -> list[_Period]:
    """When the board ranked this entry, and by which of its standings."""
    now = timezone.now()
    times = sorted({time for time in _turning_points(entry) if time < now})

    periods: list[_Period] = []
    for start, end in pairwise([*times, now]):
        standing_id = dict(contenders(entry.board, start)).get(entry)
        if standing_id is None:
            continue

        goes_on = periods and periods[-1].end == start and periods[-1].standing_id == standing_id
        if goes_on:
            periods[-1] = periods[-1]._replace(end=end)
        else:
            periods.append(_Period(start, end, standing_id))
    return periods


def _turning_points(entry: Entry) -> Iterator[datetime]:
    """Every time at which the ranked entry of this entry's model, or its standing, may have changed."""
    same_model = entry.board.entries.filter(submission__editor=entry.submission.editor_id)
    submissions = Submission.objects.filter(entries__in=same_model)

    yield from Standing.objects.filter(entry__in=same_model).values_list("created_at", flat=True)
    yield from Event.objects.filter(submission__in=submissions).values_list("created_at", flat=True)
    for submission in submissions:
        if submission.published_at:
            yield submission.published_at

    for removed in entry.board.removed_entries.all():
        if entry.pk in removed.displaced:
            yield removed.ranked_from
            yield removed.ranked_until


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
