"""Which entries a board ranks: the most recently published one of each model, today or at an earlier time."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from copy import copy
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from django.db.models import Prefetch, Q, QuerySet

from leaderboard.models import Board, Editor, Entry, Event, PastDetails, RemovedEntry, Standing, Submission

#: The fields of a submission that a table shows, or is filtered by.
_SHOWN = (
    "label",
    "organisation",
    "rewritten",
    "trained_on",
    "weights_url",
    "size",
    "paradigm",
    "verified",
    "by_organiser",
    "attempts_before",
)


def ever_public() -> QuerySet[Submission]:
    """The submissions that a past table may show."""
    withdrawn = Event.objects.filter(kind=Event.Kind.WITHDRAW).values("submission")
    return Submission.objects.filter(Q(published_at__isnull=False) | Q(pk__in=withdrawn))


def remember(submissions: QuerySet[Submission]) -> None:
    """Store what tables show of these submissions. Call this just before changing that with `update`."""
    PastDetails.objects.bulk_create(
        PastDetails(
            submission=submission,
            editor_id=submission.editor_id,
            editor_name=submission.editor.name,
            details=_shown_details(submission),
        )
        for submission in submissions.filter(pk__in=ever_public()).select_related("editor")
    )


def remember_before_saving(changed: Submission | Editor) -> None:
    """Store what tables show of the submissions that saving this would change."""
    if changed.pk is None:
        return

    if isinstance(changed, Editor):
        remember(Submission.objects.filter(editor=changed.pk).exclude(editor__name=changed.name))
    else:
        remember(Submission.objects.filter(pk=changed.pk).exclude(editor=changed.editor_id, **_shown_details(changed)))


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


def contenders(board: Board, as_of: datetime | None) -> list[tuple[Entry, int]]:
    """The entries that a board ranks, each with the id of its standing. Without `as_of`, those of today."""
    ranked = ranked_publications({board.pk: as_of})[board.pk]
    return [(publication.entry, publication.standing_id) for publication in ranked]


def ranked_publications(times: Mapping[int, datetime | None]) -> dict[int, list[Publication]]:
    """What each board ranks at its time, or with None today. Both dicts are by the board's id."""
    past_times = {board_id: time for board_id, time in times.items() if time}
    publications = _current_publications(times.keys() - past_times.keys())
    if past_times:
        publications += past_publications(with_history(past_times), past_times)

    by_board: dict[int, list[Publication]] = defaultdict(list)
    for publication in latest_of_each_model(publications):
        by_board[publication.entry.board_id].append(publication)
    return by_board


def latest_of_each_model(publications: Iterable[Publication]) -> list[Publication]:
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


def with_history(board_ids: Collection[int]) -> QuerySet[Entry]:
    """The boards' entries that were ever public, loaded with all that `past_publications` reads."""
    # A standing without a breakdown has no intervals to rank by.
    standings = Standing.objects.prefetch_related(None).filter(breakdown__isnull=False).order_by("pk")
    standings = standings.only("entry", "created_at", "taken_back_at")

    entries = _entries_on(board_ids).filter(submission__in=ever_public())
    return entries.prefetch_related("submission__events", "submission__past_details", Prefetch("standings", standings))


def past_publications(entries: Iterable[Entry], times: Mapping[int, datetime]) -> list[Publication]:
    """Those of the entries that were public and scored at their board's time."""
    # A deleted entry goes on standing in for its model's other entries.
    displaced_ids = {pk for removed in removed_contenders(times) for pk in removed.displaced}

    publications = []
    for entry in entries:
        if entry.pk not in displaced_ids and (publication := _publication_at(entry, times[entry.board_id])):
            publications.append(publication)
    return publications


def removed_contenders(times: Mapping[int, datetime]) -> list[RemovedEntry]:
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
    if (then.rewritten, then.trained_on) != (today.rewritten, today.trained_on):
        return Change.AMENDED
    return Change.NONE
