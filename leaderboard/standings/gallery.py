"""Choosing the cases and edits that visitors see, from every ranked model's score on every case of a board."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import numpy as np
from django.db.models import Q, QuerySet

from benchmarks.models import Case, Category, Version
from editrank.protocols.arithmetic import ACCURACY, OVERALL, Array, metric_index
from leaderboard.models import Board, Breakdown, Entry, Output
from leaderboard.standings import tables
from leaderboard.standings.figures import UNCHANGED_CODE, USABLE_CODES, case_values
from leaderboard.standings.results import EntryCaseResult, entry_results, lowest_score_result

#: The orders that the gallery offers, with their labels.
ORDERS = {
    "": "As in the benchmark",
    "hardest": "Hardest first",
    "easiest": "Easiest first",
    "divisive": "Where models differ most",
}
_MAX_SEARCH_WORDS = 10


@dataclass(frozen=True)
class ScoreGrid:
    """The score of each row of a board's table on each case."""

    rows: list[tables.Row]
    #: Each case's column, by its primary key.
    columns: dict[int, int]
    #: The shape is (rows, cases).
    scores: Array
    #: Each case's mean over the ranked models. As on the board, a missing output counts with the lowest score.
    means: Array
    #: Each case's standard deviation over the ranked models that have a usable output for it.
    spreads: Array
    #: The metric that the scores are of.
    metric: str
    #: For each row's entry, by its primary key: one letter of `STATUS_CODES` for each column.
    status_codes: dict[int, str]

    def lacks_output(self, entry: Entry, case: Case) -> bool:
        """Tell whether the entry is in the grid, and has no usable output for the case."""
        codes = self.status_codes.get(entry.pk)
        return codes is not None and codes[self.columns[case.pk]] not in USABLE_CODES

    def has_edit(self, entry: Entry, case: Case) -> bool:
        """Tell whether an entry of the grid has a usable output for the case that is not a copy of its source."""
        code = self.status_codes[entry.pk][self.columns[case.pk]]
        return code in USABLE_CODES and code != UNCHANGED_CODE

    def score_of(self, entry: Entry, case: Case) -> float:
        """The score of an entry of the grid on one case."""
        index = next(index for index, row in enumerate(self.rows) if row.entry == entry)
        return float(self.scores[index, self.columns[case.pk]])

    def standing_of(self, entry: Entry) -> int | None:
        """The id of the standing that the grid shows for an entry, or else of the entry's current one."""
        return next((row.standing for row in self.rows if row.entry == entry), entry.standing_id)

    def models_on(self, case: Case) -> list[tuple[tables.Row, float]]:
        """Every row with its score on one case, best first."""
        scores = self.scores[:, self.columns[case.pk]]
        best_first = np.argsort(-scores, kind="stable")
        return [(self.rows[index], float(scores[index])) for index in best_first]

    def choose(
        self, cases: QuerySet[Case], text: str, least: float | None, most: float | None, order: str
    ) -> list[int]:
        """Filter cases, and return their primary keys in one of `ORDERS`.

        A case stays if each word of `text` is in its instruction or id, and its mean score is from `least` to `most`.
        """
        for word in text.split()[:_MAX_SEARCH_WORDS]:
            cases = cases.filter(Q(instruction__icontains=word) | Q(key__icontains=word))
        case_ids = np.array(cases.values_list("pk", flat=True), int)
        columns = np.array([self.columns[pk] for pk in case_ids.tolist()], int)

        means = self.means[columns]
        lower_bound = -np.inf if least is None else least
        upper_bound = np.inf if most is None else most
        in_bounds = (means >= lower_bound) & (means <= upper_bound)

        keys_by_order = {"hardest": means, "easiest": -means, "divisive": -self.spreads[columns]}
        sort_keys = keys_by_order.get(order, columns)
        sorted_indices = np.argsort(sort_keys[in_bounds], kind="stable")
        return list(case_ids[in_bounds][sorted_indices].tolist())


def score_grid(board: Board, metric: str = OVERALL, at: datetime | None = None) -> ScoreGrid:
    """A board's grid, today or as it stood at an earlier time.

    It holds overall scores if the metric does not give every case a score, as accuracy and some dimensions do not.
    It is cached until the board changes, so callers share it and must not change it.
    """
    return _cached_grid(board, board.changed_at, OVERALL if metric == ACCURACY else metric, at)


@lru_cache(maxsize=16)
def _cached_grid(board: Board, changed_at: datetime, metric: str, at: datetime | None) -> ScoreGrid:
    """`changed_at` is only there to be part of the cache's key."""
    protocol = board.version.protocol
    table_rows = tables.table(board, tables.View(metric=metric, at=at)).public_rows
    case_ids = board.version.cases_in(board.language).values_list("pk", flat=True)
    columns = {pk: column for column, pk in enumerate(case_ids)}

    metric_column = metric_index(protocol, metric)
    scores_by_standing = {}
    codes_by_standing = {}
    for breakdown in Breakdown.objects.filter(pk__in=[row.standing for row in table_rows]).iterator(50):
        # Copying the metric's column lets the other metrics be freed.
        scores_by_standing[breakdown.pk] = case_values(protocol, breakdown)[:, metric_column].copy()
        codes_by_standing[breakdown.pk] = breakdown.marks

    rows = [row for row in table_rows if row.standing in scores_by_standing]
    shape = (len(rows), len(columns))
    scores = np.array([scores_by_standing[row.standing] for row in rows]).reshape(shape)
    if metric != OVERALL and np.isnan(scores).any():
        return _cached_grid(board, changed_at, OVERALL, at)

    status_codes = {row.entry.pk: codes_by_standing[row.standing] for row in rows}
    letters = np.frombuffer("".join(status_codes.values()).encode(), "S1").reshape(shape)
    is_usable = np.isin(letters, [code.encode() for code in USABLE_CODES])
    is_ranked = np.array([bool(row.place) for row in rows], bool).reshape(len(rows), 1)

    # A case on which no model counts gets 0.
    means = np.ma.array(scores, mask=np.broadcast_to(~is_ranked, shape)).mean(axis=0).filled(0)
    spreads = np.ma.array(scores, mask=~(is_ranked & is_usable)).std(axis=0).filled(0)
    return ScoreGrid(rows, columns, scores, means, spreads, metric, status_codes)


def result_on(entry: Entry, case: Case, view: tables.View) -> EntryCaseResult:
    """How an entry did on a case. In a view of the past, an output that came later is still missing."""
    [result] = entry_results(entry, [case])
    if view.at is None or result.lacks_output:
        return result

    if score_grid(entry.board, view.metric, view.at).lacks_output(entry, case):
        return lowest_score_result(case, [], entry.board.version.protocol)
    return result


def used_categories(version: Version, language: str, subset_key: str | None = None) -> list[Category]:
    """A frozen version's categories that hold any of these cases. Each is followed by its subcategories."""
    return _cached_categories(version, (version.frozen_at, version.note), language, subset_key)


@lru_cache(maxsize=128)
def _cached_categories(version: Version, stamp: object, language: str, subset_key: str | None) -> list[Category]:
    """`stamp` is only part of the cache's key. Of frozen categories only a name can change, which the note records."""
    cases = version.cases_in(language)
    if subset_key:
        cases = cases.filter(extras__has_key=subset_key)

    used = cases.values("category")
    categories = version.categories.filter(Q(pk__in=used) | Q(children__in=used))
    return sorted(categories.select_related("parent").distinct(), key=_tree_order)


def _tree_order(category: Category) -> tuple[int, bool, int]:
    top = category.parent or category
    is_subcategory = category.parent is not None
    return top.position, is_subcategory, category.position


def sorted_cases(pks: Sequence[int]) -> list[Case]:
    """Load cases in the order of their primary keys in `pks`."""
    case_by_id = Case.objects.select_related("category__parent").in_bulk(pks)
    return [case_by_id[pk] for pk in pks]


def public_outputs(entry: Entry, version: Version) -> QuerySet[Output]:
    """An entry's outputs outside the hidden split. Where visitors may not get the sources, copies of those are out."""
    outputs = entry.submission.outputs.filter(case__version=version, case__hidden=False)
    return outputs if version.benchmark.shows_sources else outputs.exclude(unchanged=True)


def sample_edits(board: Board, entry: Entry, count: int) -> list[Output]:
    """Pick outputs at even steps through the benchmark, whatever their scores, with their cases loaded.

    Files that cannot be read are left out. So are copies of the source, which show no edit and would give a hidden
    source away.
    """
    outputs = Output.objects.filter(
        submission=entry.submission_id, case__version=board.version_id, case__language=board.language
    )
    edits = outputs.filter(case__hidden=False).exclude(asset=None).exclude(unchanged=True)

    # Where a case takes several outputs, its last one replaces the others in the dict.
    output_by_case = dict(edits.order_by("case__position", "slot").values_list("case", "pk"))
    output_ids = list(output_by_case.values())

    # Cut the list into equal parts, and take the middle of each.
    parts = min(count, len(output_ids))
    picked_ids = [output_ids[(2 * part + 1) * len(output_ids) // (2 * parts)] for part in range(parts)]
    return list(Output.objects.filter(pk__in=picked_ids).select_related("case__category").order_by("case__position"))
