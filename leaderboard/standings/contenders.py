"""Which entries a board ranks: the most recently published one of each model, today or at an earlier time.

A past table must stay as it was cited. So a submission's earlier names and details are kept, and so are the ranks of a
deleted entry. Its scores cannot be kept for this, and nor can its resamples, from which its scores by case could be
worked out. So it is compared with the board's other standings before it goes, and only the outcomes are stored.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from datetime import datetime
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from django.db.models import Prefetch, Q, QuerySet
from django.utils import timezone

from editrank.protocols.base import Protocol
from editrank.results.comparison import lead_strengths
from judging.models import Run
from leaderboard.declarations import DECLARATIONS
from leaderboard.models import (
    Board,
    Editor,
    Entry,
    Event,
    PastDetails,
    RemovedEntry,
    RemovedSlice,
    Slice,
    Standing,
    Submission,
)
from leaderboard.standings.figures import Figures, deviations_of

#: The fields of a submission that a table shows, or is filtered by.
_SHOWN = (
    "label",
    "organisation",
    *(declaration.key for declaration in DECLARATIONS),
    "weights_url",
    "size",
    "paradigm",
    "seconds",
    "cost",
    "hardware",
    "verified",
    "by_organiser",
    "attempts_before",
)
#: A deleted entry's `lead_strengths`, by metric and then by the other standings' ids, as JSON has them.
Strengths = dict[str, dict[str, int]]


class Change(StrEnum):
    """What has happened to an entry since the time of a past table."""

    NONE = ""
    AMENDED = "amended"
    WITHDRAWN = "withdrawn"
    #: Hidden or deleted. Nothing of it is shown but its place.
    REMOVED = "removed"


class Publication(NamedTuple):
    """An entry that was public at some time, with the name and the details that it had then."""

    entry: Entry
    standing_id: int
    #: The model that it belonged to then. A board ranks one entry of each.
    editor_id: int
    changed_since: Change = Change.NONE


def ranked_publications(times: Mapping[int, datetime | None]) -> dict[int, list[Publication]]:
    """What each board ranks at its time, or with None today. Both dicts are by the board's id."""
    past_times = {board_id: time for board_id, time in times.items() if time}
    publications = _current_publications(times.keys() - past_times.keys())
    if past_times:
        publications += _past_publications(_with_history(past_times), past_times)

    by_board: dict[int, list[Publication]] = defaultdict(list)
    for publication in _latest_of_each_model(publications):
        by_board[publication.entry.board_id].append(publication)
    return by_board


def _latest_of_each_model(publications: Iterable[Publication]) -> list[Publication]:
    """Each model's latest publication on each board. In final results, every one counts."""
    final_board_ids = set(Board.objects.filter(version__benchmark__sealed=True).values_list("pk", flat=True))

    def age(publication: Publication) -> tuple[datetime | None, int]:
        return publication.entry.submission.published_at, publication.entry.submission_id

    finalists = []
    latest_by_model = {}
    for publication in sorted(publications, key=age):
        if publication.entry.board_id in final_board_ids:
            finalists.append(publication)
        else:
            latest_by_model[publication.entry.board_id, publication.editor_id] = publication
    return [*finalists, *latest_by_model.values()]


def _entries_on(board_ids: Collection[int]) -> QuerySet[Entry]:
    entries = Entry.objects.filter(board__in=board_ids)
    return entries.select_related("submission__editor").defer("submission__settings")


def _current_publications(board_ids: Collection[int]) -> list[Publication]:
    # The reveal will leave out a finalist whose original is hidden, so the organiser must not see it ranked before.
    left_out = Submission.objects.filter(copy_of__hidden=True, version__benchmark__final_of__revealed_at=None)

    entries = _entries_on(board_ids).filter(submission__in=Submission.objects.published())
    entries = entries.exclude(submission__in=left_out)
    return [Publication(entry, entry.standing_id, entry.submission.editor_id) for entry in entries if entry.standing_id]


def _with_history(board_ids: Collection[int]) -> QuerySet[Entry]:
    """The boards' entries that were ever public, loaded with all that `_past_publications` reads."""
    # A standing without a breakdown has no intervals to rank by.
    standings = Standing.objects.prefetch_related(None).filter(breakdown__isnull=False).order_by("pk")
    standings = standings.only("entry", "created_at", "taken_back_at")

    entries = _entries_on(board_ids).filter(submission__in=_ever_public())
    return entries.prefetch_related("submission__events", "submission__past_details", Prefetch("standings", standings))


def _past_publications(entries: Iterable[Entry], times: Mapping[int, datetime]) -> list[Publication]:
    """Those of the entries that were public and scored at their board's time."""
    # A deleted entry goes on standing in for its model's other entries.
    displaced_ids = {pk for removed in _removed_contenders(times) for pk in removed.displaced}

    publications = []
    for entry in entries:
        if entry.pk not in displaced_ids and (publication := _publication_at(entry, times[entry.board_id])):
            publications.append(publication)
    return publications


def _removed_contenders(times: Mapping[int, datetime]) -> list[RemovedEntry]:
    """What is left of the entries that were ranked at their board's time, and have been deleted since."""
    removed_entries = RemovedEntry.objects.filter(board__in=times)
    return [one for one in removed_entries if one.ranked_from <= times[one.board_id] < one.ranked_until]


def _publication_at(entry: Entry, time: datetime) -> Publication | None:
    today = entry.submission
    published_at = _public_since(today, time)
    standing_id = _standing_at(entry, time)
    if published_at is None or standing_id is None:
        return None

    past = details_at(today, time)
    then = described_by(today, past)
    then.published_at = published_at

    past_entry = copy(entry)
    past_entry.submission = then
    editor_id = past.editor_id if past else today.editor_id
    return Publication(past_entry, standing_id, editor_id, _change(then, today))


def _standing_at(entry: Entry, time: datetime) -> int | None:
    earlier = [standing for standing in entry.standings.all() if standing.created_at <= time]
    if not earlier:
        return None

    latest = earlier[-1]
    was_taken_back = latest.taken_back_at is not None and latest.taken_back_at <= time
    return None if was_taken_back else latest.pk


def _public_since(submission: Submission, time: datetime) -> datetime | None:
    """When a submission that was public at that time had been published. None if it was private or hidden then."""
    events = list(submission.events.all())
    published_at = _published_without_event(submission, events)
    is_hidden = False

    for event in events:
        if event.created_at > time:
            continue
        if event.kind == Event.Kind.PUBLISH:
            published_at = event.created_at
        elif event.kind == Event.Kind.WITHDRAW:
            published_at = None
        elif event.kind in (Event.Kind.HIDE, Event.Kind.SHOW):
            is_hidden = event.kind == Event.Kind.HIDE

    if is_hidden or published_at is None or published_at > time:
        return None
    return published_at


def _published_without_event(submission: Submission, events: Iterable[Event]) -> datetime | None:
    """The site's own examples, and the entries of final results, are public from the start."""
    for event in events:
        if event.kind == Event.Kind.PUBLISH:
            return None
        if event.kind == Event.Kind.WITHDRAW:
            return submission.created_at
    return submission.published_at


def _change(then: Submission, today: Submission) -> Change:
    if today.hidden:
        return Change.REMOVED
    if today.published_at is None:
        return Change.WITHDRAWN
    if any(getattr(then, one.key) != getattr(today, one.key) for one in DECLARATIONS):
        return Change.AMENDED
    return Change.NONE


def _ever_public() -> QuerySet[Submission]:
    """The submissions that a past table may show."""
    withdrawn = Event.objects.filter(kind=Event.Kind.WITHDRAW).values("submission")
    return Submission.objects.filter(Q(published_at__isnull=False) | Q(pk__in=withdrawn))


def remember_details(submissions: QuerySet[Submission]) -> None:
    """Store what tables show of these submissions. Call this just before changing that with `update`."""
    PastDetails.objects.bulk_create(
        PastDetails(
            submission=submission,
            editor_id=submission.editor_id,
            editor_name=submission.editor.name,
            details=_shown_details(submission),
        )
        for submission in submissions.filter(pk__in=_ever_public()).select_related("editor")
    )


def remember_details_before_saving(changed: Submission | Editor) -> None:
    """Store what tables show of the submissions that saving this would change."""
    if changed.pk is None:
        return

    if isinstance(changed, Editor):
        remember_details(Submission.objects.filter(editor=changed.pk).exclude(editor__name=changed.name))
    else:
        remember_details(
            Submission.objects.filter(pk=changed.pk).exclude(editor=changed.editor_id, **_shown_details(changed))
        )


def _shown_details(submission: Submission) -> dict[str, object]:
    return {name: getattr(submission, name) for name in _SHOWN}


def details_at(submission: Submission, time: datetime) -> PastDetails | None:
    """What was stored of a submission as it was at that time. It is None if nothing has changed since."""
    return next((past for past in submission.past_details.all() if past.until > time), None)


def described_by(submission: Submission, past: PastDetails | None) -> Submission:
    """A copy of a submission with its past name and details. It is for showing, and must never be saved."""
    described = copy(submission)
    if past:
        described.editor = copy(submission.editor)
        described.editor.name = past.editor_name
        for name, value in past.details.items():
            setattr(described, name, Submission._meta.get_field(name).to_python(value))  # type: ignore[union-attr]
    return described


class _Period(NamedTuple):
    """A stretch of time in which an entry was ranked by one standing, in place of the same other entries."""

    start: datetime
    end: datetime
    standing_id: int
    displaced_ids: list[int]


def delete_keeping_past_ranks(submission: Submission) -> None:
    """Delete a locked submission, with its entries and their runs."""
    for entry in submission.entries.select_related("board__version"):
        _keep_past_ranks(entry)

    run_ids = list(submission.entries.values_list("run", flat=True))
    submission.delete()
    Run.objects.filter(pk__in=run_ids).delete()


def _keep_past_ranks(entry: Entry) -> None:
    """Store what the board's past tables need of an entry that is about to be deleted."""
    board = entry.board
    if entry.submission.editor.is_baseline or not _with_history([board.pk]).filter(pk=entry.pk).exists():
        return

    public_entries = list(_with_history([board.pk]))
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
    removed_entries = _removed_contenders(times)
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
        publications = _past_publications(relatives, {entry.board_id: start})
        ranked = _latest_of_each_model(publications)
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
