"""Comparing two to five entries of one board, each against the first of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from django.utils.dateformat import format as format_date

from benchmarks.models import Case
from editrank.protocols.arithmetic import OVERALL, metric_index
from editrank.results.comparison import Difference, MoreCases, most_different_cases, wins_ties_losses
from editrank.results.opinions import Opinion
from leaderboard.models import Board, Breakdown, Entry, Slice, Standing
from leaderboard.standings import tables
from leaderboard.standings.figures import USABLE_CODES, Figures, case_values, deviations_of
from leaderboard.standings.gallery import sorted_cases
from leaderboard.standings.pairs import Doubt, decide_pairs

MIN_ENTRIES = 2
MAX_ENTRIES = 5
MOST_DIFFERENT_CASES = 8


@dataclass(frozen=True)
class BoardDifference(Difference):
    """A difference with the board's verdict on it."""

    #: Why the entry with the higher score is not clearly ahead.
    doubt: Doubt = Doubt.NONE

    @property
    def verdict(self) -> str:
        if self.doubt:
            return "unclear"
        return "better" if self.value > 0 else "worse"


@dataclass(frozen=True)
class ComparisonRow:
    """One metric in one category, for all compared entries."""

    label: str
    cases: int
    values: list[float]
    #: How far each entry after the first is from the first.
    differences: list[BoardDifference]

    @property
    def more_cases(self) -> list[MoreCases | None]:
        """For each difference that is too close to call, how many more cases would settle it."""
        return [difference.more_cases(self.cases) for difference in self.differences]


def standings_as_of(entries: Sequence[Entry], table: tables.Table, as_of: datetime | None) -> dict[int, int]:
    """The id of the standing that each entry had at a time, by the entry's id. `table` is the board at that time.

    An entry that had no standing then is left out. So is one that was published later, since its scores were private.
    """
    if as_of is None:
        return {entry.pk: entry.standing_id for entry in entries if entry.standing_id}

    # An entry that was withdrawn and published again has a later date, though the table shows that it was public.
    listed_ids = {row.entry.pk for row in table.rows}
    entry_ids = []
    for entry in entries:
        published_at = entry.submission.published_at
        if entry.pk in listed_ids or published_at is None or published_at <= as_of:
            entry_ids.append(entry.pk)

    # A later standing replaces an earlier one in the dict.
    standings = Standing.objects.filter(entry__in=entry_ids, created_at__lte=as_of, breakdown__isnull=False)
    return dict(standings.order_by("pk").values_list("entry", "pk"))


class StoredScores:
    """The stored scores of some standings of one board, loaded once to compare them in many ways."""

    def __init__(self, board: Board, view: tables.View, entries: Mapping[int, Entry]) -> None:
        """`entries` are by the id of the standing that is compared. The view gives the subset and the time."""
        table = tables.table(board, view)
        if not table.rows:  # Its metric applies to none of its cases.
            table = tables.table(board, replace(view, metric=OVERALL))

        self._board = board
        self._view = replace(view, at=table.at)
        self._has_votes = table.has_votes
        self._protocol = board.version.protocol
        self._standing_ids = list(entries)
        self._submission_ids = {standing_id: entry.submission_id for standing_id, entry in entries.items()}

        first, *others = entries.values()
        self._model_counts = [_models_with(table, [first, other]) for other in others]

        slices = Slice.objects.filter(standing__in=self._standing_ids, subset=view.subset or "")
        self._slices = {(piece.standing_id, piece.category): piece for piece in slices}

        # The shape is (entries, cases, metrics).
        breakdowns = Breakdown.objects.in_bulk(self._standing_ids)
        self._values = np.stack([case_values(self._protocol, breakdowns[pk]) for pk in self._standing_ids])

        # The shape is (entries, cases).
        self._has_output = np.isin([list(breakdowns[pk].marks) for pk in self._standing_ids], USABLE_CODES)

        case_ids = board.version.cases_in(board.language).values_list("pk", flat=True)
        self._case_index = {pk: index for index, pk in enumerate(case_ids)}

    def line(self, label: str, category: str | None, metric: str) -> ComparisonRow | None:
        """Compare the entries on one metric. The result is None if it applies to no case of the category."""
        slices = [self._slices[pk, category or ""] for pk in self._standing_ids]
        figures = [Figures.of(self._protocol, piece.figures) for piece in slices]
        if metric not in figures[0].scores:
            return None

        scores = [entry_figures.scores[metric] for entry_figures in figures]
        deviations = [deviations_of(self._protocol, piece.deviations, metric) for piece in slices]

        values = [score.value for score in scores]
        opinion = Opinion(values, np.array(deviations), min(score.freedom for score in scores))
        view = replace(self._view, category=category, metric=metric)
        pairs_by_count = {
            count: decide_pairs(self._board, view, self._submission_ids, opinion, count, has_votes=self._has_votes)
            for count in set(self._model_counts)
        }

        differences = []
        for index, count in enumerate(self._model_counts, 1):
            gap = values[index] - values[0]
            margin = Difference.paired(gap, deviations[index], deviations[0], opinion.freedom, count).margin
            ahead, behind = (index, 0) if gap > 0 else (0, index)
            doubt = pairs_by_count[count].doubt(self._standing_ids[ahead], self._standing_ids[behind])
            differences.append(BoardDifference(gap, margin, is_disputed=bool(doubt.words), doubt=doubt))

        return ComparisonRow(label, figures[0].cases, values, differences)

    def case_by_case(
        self, cases: Sequence[int], metric: str
    ) -> tuple[list[tuple[int, int, int]], list[tuple[Case, list[float]]]]:
        """Compare the entries on each of these cases, which are given by primary key.

        Return each later entry's wins, ties and losses against the first, and the cases on which the entries differ
        most, each with all entries' scores. A missing output has the lowest score and so can lose a case, but it is
        no difference in editing, and plays no part in choosing those cases.
        """
        case_indices = [self._case_index[pk] for pk in cases]
        scores = self._values[:, case_indices, metric_index(self._protocol, metric)]

        applies = ~np.isnan(scores[0])
        scores = scores[:, applies]
        case_ids = np.array(cases)[applies].tolist()

        records = [wins_ties_losses(entry_scores, scores[0], self._protocol.scale) for entry_scores in scores[1:]]

        has_output = self._has_output[:, case_indices][:, applies]
        columns = most_different_cases(np.where(has_output, scores, np.nan), MOST_DIFFERENT_CASES)
        most_different = sorted_cases([case_ids[column] for column in columns])
        return records, list(zip(most_different, scores[:, columns].T.tolist(), strict=True))

    def has_output(self, case: Case) -> list[bool]:
        """Whether each entry had a usable output for a case."""
        return [bool(flag) for flag in self._has_output[:, self._case_index[case.pk]]]

    def missing_outputs(self, cases: Sequence[int]) -> list[int]:
        """For how many of these cases, given by primary key, each entry had no usable output."""
        case_indices = [self._case_index[pk] for pk in cases]
        is_missing = ~self._has_output[:, case_indices]
        return [int(count) for count in is_missing.sum(axis=1)]


def _models_with(table: tables.Table, pair: Sequence[Entry]) -> int:
    """Among how many models a pair is tested. As on its own page, an unranked entry stands in for its model's."""
    ranked_entries = {row.entry.pk for row in table.ranked}
    ranked_models = {row.entry.submission.editor_id for row in table.ranked}

    unranked = [entry.submission for entry in pair if entry.pk not in ranked_entries]
    added_models = {one.editor_id for one in unranked if not one.editor.is_baseline} - ranked_models
    return max(MIN_ENTRIES, table.models + len(added_models))


def distinct_names(entries: Sequence[Entry]) -> list[str]:
    """A different name for each entry.

    An entry goes by its model's name and its label. Entries that share those also get the date of their upload, or
    their numbers if the dates do not tell them apart.
    """
    plain_names = [entry.submission.name for entry in entries]
    name_counts = Counter(plain_names)

    for detail_of in (_upload_date, _number):
        names = [
            name if name_counts[name] == 1 else _name_with(entry, detail_of(entry))
            for entry, name in zip(entries, plain_names, strict=True)
        ]
        if len(set(names)) == len(names):
            return names

    # One entry's label reads like another's number.
    return [_name_with(entry, _number(entry)) for entry in entries]


def _upload_date(entry: Entry) -> str:
    return format_date(entry.submission.created_at, "j M Y")


def _number(entry: Entry) -> str:
    return f"entry {entry.pk}"


def _name_with(entry: Entry, detail: str) -> str:
    submission = entry.submission
    details = f"{submission.label}, {detail}" if submission.label else detail
    return f"{submission.editor.name} ({details})"
