"""A board as the ranked table that visitors see. It reads stored slices, and never a verdict."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any, ClassVar, NamedTuple

import numpy as np
from django.db.models import Case, Exists, F, OuterRef, QuerySet, When
from django.template.defaultfilters import pluralize

from editrank.protocols.arithmetic import OVERALL
from editrank.results.comparison import rank
from editrank.results.opinions import Opinion
from judging.models import Judge
from leaderboard.models import Board, Entry, PeoplesOrder, Slice
from leaderboard.standings.contenders import Change, Publication, Strengths, ranked_publications, removed_strengths
from leaderboard.standings.figures import Figures, deviations_of
from leaderboard.standings.pairs import Doubt, Pairs, decide_pairs
from leaderboard.standings.pairs import View as View
from leaderboard.standings.second_opinion import Placing, SecondOpinion

#: The figures and the deviations of slices, by standing id.
_Slices = Mapping[int, tuple[dict[str, Any], bytes | memoryview | None]]


class _State(NamedTuple):
    """What a board's tables depend on besides their view. It is part of their cache's key."""

    changed_at: datetime
    #: Whether people's votes have ever been enough to check a lead.
    has_votes: bool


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
    changed_since: Change = Change.NONE
    #: Its place under each judge. None if the board has one judge, or the second has not scored it on these cases.
    placing: Placing | None = None

    is_gap: ClassVar[bool] = False

    @property
    def withdrawn(self) -> bool:
        """Whether the entry is private today. Its row stays in past tables, but its page and its pictures are gone."""
        return self.changed_since == Change.WITHDRAWN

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
class Gap:
    """The place that an entry held in a past table. It has been hidden or deleted since."""

    place: int

    is_gap: ClassVar[bool] = True
    changed_since: ClassVar[Change] = Change.REMOVED
    name: ClassVar[str] = "Entry removed"


#: What stands on one line of a table.
Line = Row | Gap


@dataclass(frozen=True)
class Table:
    """A board's rows under one view."""

    #: Best first, with the baseline where its score puts it.
    rows: list[Row]
    gaps: list[Gap] = field(default_factory=list)
    #: The time that it shows, or None for today. Final results always show the time of their reveal.
    at: datetime | None = None
    #: Which ranked standing is clearly ahead of which. A brief table has none.
    pairs: Pairs | None = field(default=None, compare=False, repr=False)
    #: False if a deleted entry was never compared with some row, so that its place is not known.
    places_kept: bool = True
    #: Whether people's votes have ever been enough to check a lead on the board.
    has_votes: bool = False

    @property
    def models(self) -> int:
        """How many models take a rank."""
        return len(self.ranked) + len(self.gaps)

    @property
    def public_rows(self) -> list[Row]:
        """The rows whose pictures can be shown."""
        return [row for row in self.rows if not row.withdrawn]

    @property
    def changes(self) -> list[str]:
        """Sentences on what has happened since the table's time, for its page and for every export."""
        sentences = []
        if count := len(self.gaps):
            sentences.append(f"{_entries_have(count)} since been removed, leaving {pluralize(count, 'a gap,gaps')}.")
        if count := sum(row.withdrawn for row in self.rows):
            sentences.append(f"{_entries_have(count)} since been withdrawn.")

        if not self.places_kept:
            sentences.append("The positions leave out deleted entries, so they may differ from what they were.")
        elif sentences:
            sentences.append("The positions are as they were.")
        return sentences

    def rivals(self, row: Row) -> list[tuple[Row, Doubt]]:
        """The other ranked rows that this one is not clearly ahead of, each with the reason."""
        assert self.pairs
        others = [other for other in self.ranked if other.standing != row.standing]
        return [(other, doubt) for other in others if (doubt := self.pairs.doubt(row.standing, other.standing))]

    @property
    def second(self) -> SecondOpinion | None:
        """The opinion of the second judge that the board had at the table's time."""
        return self.pairs.second if self.pairs else None

    @property
    def second_judge_note(self) -> str:
        """Sentences on which judge is the second and what it has scored, for the page and for every export."""
        if self.second is None:
            return ""

        size = self.second.sample_size
        cases = f"a random sample of {size:,} cases" if size else "the same cases"
        sentences = [f"A second judge, {self.second.judge.model_name or self.second.judge.name}, scores {cases}."]
        if size and 0 < self.second.cases < size:
            sentences.append(f"This table's score covers {self.second.cases:,} of them.")

        # The table is cached, and its copy of the judge may be older than the drift.
        if Judge.objects.filter(pk=self.second.judge.pk).exclude(drifted_at=None).exists():
            sentences.append("It has been stopped, because it no longer scores as it did.")

        unplaced = sum(row.placing is None for row in self.ranked)
        if unplaced and not self.second.placings:
            sentences.append("It has no scores for this table.")
        elif unplaced:
            sentences.append(f"{_entries_have(unplaced)} no score from it, and no part in its positions.")
        if not self.second.places_kept:
            sentences.append("Its positions leave out deleted entries.")
        return " ".join(sentences)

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
    has_second_judge: bool


def _entries_have(count: int) -> str:
    return f"{count} {pluralize(count, 'entry has,entries have')}"


def with_gaps(rows: Iterable[Row], gaps: Iterable[Gap]) -> list[Line]:
    """Put each gap right after the last ranked line that is not behind it. The rows must be in a table's order."""
    lines: list[Line] = list(rows)
    for gap in gaps:
        numbers_ahead = [number for number, line in enumerate(lines, 1) if 0 < line.place <= gap.place]
        lines.insert(max(numbers_ahead, default=0), gap)
    return lines


def table(board: Board, view: View | None = None) -> Table:
    """A board's table. It is cached until the board changes, so callers share it and must not change it."""
    return _cached_table(board, *_stored_state(board, view or View()))


def _stored_state(board: Board, view: View) -> tuple[_State, View]:
    """The board's state, and the view that it is shown in. Final results stay as they were revealed."""
    boards = _with_reveal().annotate(has_votes=Exists(PeoplesOrder.objects.filter(board=OuterRef("pk"))))
    changed_at, revealed_at, has_votes = boards.values_list("changed_at", "revealed_at", "has_votes").get(pk=board.pk)
    if revealed_at and (view.at is None or view.at > revealed_at):
        view = replace(view, at=revealed_at)
    return _State(changed_at, has_votes), view


def _with_reveal() -> QuerySet[Any]:
    """All boards, each with `revealed_at` if it was revealed as a challenge's final results."""
    reveal = "version__benchmark__final_of__revealed_at"
    return Board.objects.annotate(revealed_at=Case(When(created_at__lte=F(reveal), then=F(reveal))))


def brief_tables(boards: Sequence[Board]) -> dict[int, Table]:
    """Each board's table by its headline score, in a few queries for all. The ranges of places are not worked out."""
    times = dict(_with_reveal().filter(pk__in=[board.pk for board in boards]).values_list("pk", "revealed_at"))

    publications = ranked_publications(times)
    removed = removed_strengths({pk: time for pk, time in times.items() if time}, "", "")

    standing_ids = [one.standing_id for ranked in publications.values() for one in ranked]
    figures = _slices_of(standing_ids, View()).values_list("standing", "figures")
    slices = {standing_id: (stored, None) for standing_id, stored in figures}

    brief = {}
    for board in boards:
        view = View(metric=board.headline, at=times[board.pk])
        brief[board.pk] = _rank(board, view, publications[board.pk], slices, removed[board.pk], None)
    return brief


def ahead_of_gaps(board: Board, view: View) -> set[int]:
    """The ids of the standings that no removed entry was ahead of. Any other was not the best, and is never bold."""
    viewed = table(board, view)
    return {row.standing for row in viewed.ranked if all(row.place <= gap.place for gap in viewed.gaps)}


def position(entry: Entry, subset: str | None = None, metric: str = OVERALL) -> Position | None:
    """The rank that an entry has, or would take in place of its model's ranked entry.

    It is None for the baseline and for an entry without a standing. Pages pass the board's headline as `metric`.
    """
    if entry.standing_id is None or entry.submission.editor.is_baseline:
        return None

    view = View(subset=subset, metric=metric)
    shown = table(entry.board, view)
    is_ranked = any(row.entry == entry for row in shown.ranked)

    if not is_ranked:
        state, view = _stored_state(entry.board, view)
        publications = _cached_publications(entry.board_id, state.changed_at, view.at)
        others = [one for one in publications if one.editor_id != entry.submission.editor_id]
        shown = _table_of(entry.board, state, view, [*others, _as_if_published(entry)])

    own_row = next(row for row in shown.ranked if row.entry == entry)
    return Position(own_row, shown.models, is_ranked, shown.second is not None)


def table_with(board: Board, view: View, entries: Sequence[Entry]) -> Table:
    """The table as it would be if the board also ranked these entries, which must have standings."""
    state, view = _stored_state(board, view)
    publications = _cached_publications(board.pk, state.changed_at, view.at)

    ranked_entries = {one.entry for one in publications}
    added = [_as_if_published(entry) for entry in entries if entry not in ranked_entries]
    return _table_of(board, state, view, [*publications, *added])


def _as_if_published(entry: Entry) -> Publication:
    assert entry.standing_id is not None
    return Publication(entry, entry.standing_id, entry.submission.editor_id)


def unranked_entries(board: Board) -> list[Entry]:
    """The published entries that have no standing yet."""
    waiting = board.entries.all().published().filter(standing=None)
    return list(waiting.select_related("submission__editor", "run").order_by("pk"))


@lru_cache(maxsize=48)
def _cached_table(board: Board, state: _State, view: View) -> Table:
    return _table_of(board, state, view, _cached_publications(board.pk, state.changed_at, view.at))


@lru_cache(maxsize=16)
def _cached_publications(board_id: int, changed_at: datetime, at: datetime | None) -> list[Publication]:
    """A board's tables for all metrics and categories share these."""
    return ranked_publications({board_id: at})[board_id]


def _slices_of(standing_ids: Sequence[int], view: View) -> QuerySet[Slice]:
    """A standing that was never resampled has no deviations. It is left out, as it cannot get a range of ranks."""
    slices = Slice.objects.filter(standing__in=standing_ids, subset=view.subset or "", category=view.category or "")
    return slices.exclude(deviations=b"")


def _table_of(board: Board, state: _State, view: View, publications: Sequence[Publication]) -> Table:
    stored = _slices_of([one.standing_id for one in publications], view)
    slices = {pk: (figures, packed) for pk, figures, packed in stored.values_list("standing", "figures", "deviations")}

    removed = []
    if view.at:
        removed = removed_strengths({board.pk: view.at}, view.subset or "", view.category or "")[board.pk]
    return _rank(board, view, publications, slices, removed, state)


def _rank(
    board: Board,
    view: View,
    publications: Sequence[Publication],
    slices: _Slices,
    removed: Sequence[Strengths],
    state: _State | None,
) -> Table:
    """A table with a line for each publication that has the view's metric, and for each deleted entry.

    Without the board's `state` it is a brief table, in which no pair is tested.
    """
    protocol = board.version.protocol

    baseline_rows = []
    model_rows = []
    deviations = []
    for entry, standing_id, _, change in publications:
        stored_figures, stored_deviations = slices.get(standing_id, (None, None))
        if stored_figures is None or view.metric not in stored_figures["metrics"]:
            continue

        row = Row(entry, standing_id, Figures.of(protocol, stored_figures), changed_since=change)
        if entry.submission.editor.is_baseline:
            baseline_rows.append(row)
            continue

        model_rows.append(row)
        if stored_deviations:
            deviations.append(deviations_of(protocol, stored_deviations, view.metric))

    def table_order(row: Row) -> tuple[float, bool, str]:
        is_baseline = not row.place
        return -row.figures.scores[view.metric].value, is_baseline, row.name.casefold()

    scores = [row.figures.scores[view.metric] for row in model_rows]
    values = [score.value for score in scores]
    model_count = len(model_rows) + len(removed)

    if state:
        opinion = Opinion(values, np.array(deviations), min((score.freedom for score in scores), default=0))
        submission_ids = {row.standing: row.entry.submission_id for row in model_rows}
        pairs = decide_pairs(board, view, submission_ids, opinion, model_count, has_votes=state.has_votes)
        ranks = pairs.ranks
    else:
        pairs = None
        ranks = rank(values, np.array([]), freedom=0)

    placings = pairs.second.placings if pairs and pairs.second else {}
    placed_rows = [
        replace(row, place=place, best=best, worst=worst, placing=placings.get(row.standing))
        for row, place, (best, worst) in zip(model_rows, ranks.places, ranks.ranges, strict=True)
    ]

    # For each deleted entry, the strength of its lead over each row. That is None if they were never compared.
    removed_leads = [[kept.get(view.metric, {}).get(str(row.standing)) for row in placed_rows] for kept in removed]
    for strengths in removed_leads:
        compared = zip(placed_rows, strengths, strict=True)
        placed_rows = [_beside_removed(row, strength or 0, model_count) for row, strength in compared]

    gap_places = _deleted_places(placed_rows, removed_leads)
    gap_places += [row.place for row in placed_rows if row.changed_since == Change.REMOVED]
    shown_rows = [row for row in [*placed_rows, *baseline_rows] if row.changed_since != Change.REMOVED]

    return Table(
        rows=sorted(shown_rows, key=table_order),
        gaps=[Gap(place) for place in sorted(gap_places)],
        at=view.at,
        pairs=pairs,
        places_kept=all(None not in strengths for strengths in removed_leads),
        has_votes=bool(state and state.has_votes),
    )


def _deleted_places(rows: Sequence[Row], removed_leads: Sequence[Sequence[int | None]]) -> list[int]:
    """A deleted entry shares the place of a row that it was level with, or else takes a place that is left free."""
    shared_places = [rows[strengths.index(0)].place for strengths in removed_leads if 0 in strengths]

    # Entries that share a place also use up those after it.
    counts = Counter([*(row.place for row in rows), *shared_places])
    taken = {place + step for place, count in counts.items() for step in range(count)}

    free_places = [place for place in range(1, len(rows) + len(removed_leads) + 1) if place not in taken]
    return shared_places + free_places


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
