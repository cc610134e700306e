"""Which entries a board ranks: the most recently published one of each model, today or at an earlier time."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet

from leaderboard.models import Board, Entry, Event, RemovedEntry, Standing

#: An entry, and the id of its standing that counts.
Contender = tuple[Entry, int]


class _Publication(NamedTuple):
    published_at: datetime
    entry: Entry
    standing_id: int


def contenders(board: Board, as_of: datetime | None) -> list[Contender]:
    """Each model's most recently published entry that has a standing. Without `as_of`, those of today."""
    entries = board.entries.select_related("submission__editor").defer("submission__settings")

    if as_of is None:
        publications = _current_publications(entries.all().published())
    else:
        publications = _past_publications(board, entries, as_of)
    publications.sort(key=lambda publication: (publication.published_at, publication.entry.submission_id))

    latest_by_model = {}
    for _, entry, standing_id in publications:
        latest_by_model[entry.submission.editor_id] = (entry, standing_id)
    return list(latest_by_model.values())


def removed_contenders(board: Board, as_of: datetime) -> QuerySet[RemovedEntry]:
    """What is left of the entries that were ranked at that time, and have been deleted since."""
    return board.removed_entries.filter(ranked_from__lte=as_of, ranked_until__gt=as_of)


def _current_publications(entries: QuerySet[Entry]) -> list[_Publication]:
    publications = []
    for entry in entries:
        if entry.submission.published_at and entry.standing_id:
            publications.append(_Publication(entry.submission.published_at, entry, entry.standing_id))
    return publications


def _past_publications(board: Board, entries: QuerySet[Entry], as_of: datetime) -> list[_Publication]:
    """The entries that were public at that time, each with the standing that it had then."""
    published_since, hidden_ids = _replay_history(board, as_of)

    # A later standing replaces an earlier one in the dict. One without a breakdown has no intervals to rank by.
    standings = Standing.objects.filter(entry__board=board, created_at__lte=as_of, breakdown__isnull=False)
    standing_by_entry = dict(standings.order_by("pk").values_list("entry", "pk"))

    # A deleted entry goes on standing in for its model's other entries.
    displaced_ids = {pk for removed in removed_contenders(board, as_of) for pk in removed.displaced}

    # An entry that has no standing today lost it when outputs were taken back. It was ranked until then.
    take_backs = Event.objects.filter(submission__entries__board=board, kind=Event.Kind.TAKE_BACK)
    last_take_back = dict(take_backs.values_list("submission", "created_at"))

    publications = []
    for entry in entries:
        if entry.submission_id in hidden_ids or entry.pk in displaced_ids:
            continue
        if entry.standing_id is None and last_take_back.get(entry.submission_id, as_of) <= as_of:
            continue

        # The site's own examples are published without an event.
        published_at = published_since.get(entry.submission_id, entry.submission.published_at)
        standing_id = standing_by_entry.get(entry.pk)
        if published_at and published_at <= as_of and standing_id:
            publications.append(_Publication(published_at, entry, standing_id))
    return publications


def _replay_history(board: Board, as_of: datetime) -> tuple[dict[int, datetime | None], set[int]]:
    """Go through the events of a board's submissions, up to a time.

    Return since when each submission was published then (None if it was not), and which were hidden. The first
    leaves out those that no event has ever published or withdrawn.
    """
    kinds = (Event.Kind.PUBLISH, Event.Kind.WITHDRAW, Event.Kind.HIDE, Event.Kind.SHOW)
    events = Event.objects.filter(submission__entries__board=board, kind__in=kinds)

    published_since: dict[int, datetime | None] = {}
    hidden_ids: set[int] = set()
    rows = events.values_list("submission", "submission__created_at", "kind", "created_at")
    for submission_id, submitted_at, kind, time in rows:
        # A submission that was withdrawn before any event published it was public from the start.
        if kind == Event.Kind.PUBLISH:
            published_since.setdefault(submission_id, None)
        elif kind == Event.Kind.WITHDRAW:
            published_since.setdefault(submission_id, submitted_at)

        if time > as_of:
            continue

        if kind == Event.Kind.PUBLISH:
            published_since[submission_id] = time
        elif kind == Event.Kind.WITHDRAW:
            published_since[submission_id] = None
        elif kind == Event.Kind.HIDE:
            hidden_ids.add(submission_id)
        else:
            hidden_ids.discard(submission_id)
    return published_since, hidden_ids
