"""A model's profile on each board that ranks it: its best and worst categories, and its worst cases."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from benchmarks.models import Benchmark, Case, Category
from leaderboard.boards.default_boards import default_boards
from leaderboard.models import Board, Editor, Slice
from leaderboard.models.estimates import RANKED_DECIMALS
from leaderboard.standings import gallery, tables

WORST_CASES = 4
#: A profile names at most this many strengths, and as many weaknesses.
_MAX_STRENGTHS = 3


@dataclass(frozen=True)
class CategoryResult:
    """How a model does in one category."""

    category: Category
    score: float
    #: How far the score is above the median of the other models. None when there is no other model.
    lead: float | None
    cases: int


@dataclass(frozen=True)
class Profile:
    """How a model does on one board."""

    board: Board
    row: tables.Row
    #: How many models the board ranks.
    models: int
    strengths: list[CategoryResult]
    weaknesses: list[CategoryResult]
    #: The model's worst cases, each with its score.
    worst: list[tuple[Case, float]]


def profiles(editor: Editor) -> list[Profile]:
    """The model's profile on each default board of a public benchmark that ranks it."""
    benchmarks = Benchmark.objects.filter(private=False, versions__submissions__editor=editor).distinct()

    board_profiles = []
    for benchmark in benchmarks:
        for board in default_boards(benchmark.slug).values():
            if profile := _profile(editor, board):
                board_profiles.append(profile)
    return board_profiles


def _profile(editor: Editor, board: Board) -> Profile | None:
    rows = tables.table(board).ranked
    own_row = next((row for row in rows if row.entry.submission.editor_id == editor.pk), None)
    if own_row is None:
        return None

    best_first = _category_results(board, own_row, rows)
    worst_first = best_first[::-1]
    count = min(_MAX_STRENGTHS, len(best_first) // 2)
    return Profile(board, own_row, len(rows), best_first[:count], worst_first[:count], _worst_cases(board, own_row))


def _category_results(board: Board, own_row: tables.Row, rows: list[tables.Row]) -> list[CategoryResult]:
    """The model's categories, best first. A category can be hard for all, so each is set against the other models."""
    category_slices = Slice.objects.filter(subset="").exclude(category="")

    other_slices = category_slices.filter(standing__in=[row.standing for row in rows if row is not own_row])
    other_scores = defaultdict(list)
    for key, score in other_slices.values_list("category", "figures__metrics__overall__0"):
        other_scores[key].append(round(score, RANKED_DECIMALS))

    leaf_categories = {category.key: category for category in board.version.categories.filter(children=None)}
    own_slices = category_slices.filter(standing=own_row.standing, category__in=leaf_categories)

    results = []
    for piece in own_slices.defer("deviations"):
        others = other_scores[piece.category]
        lead = piece.overall - median(others) if others else None
        results.append(CategoryResult(leaf_categories[piece.category], piece.overall, lead, piece.figures["cases"]))
    return sorted(results, key=lambda result: result.score if result.lead is None else result.lead, reverse=True)


def _worst_cases(board: Board, own_row: tables.Row) -> list[tuple[Case, float]]:
    """The model's lowest scores, among the cases whose output visitors may see."""
    grid = gallery.score_grid(board)
    standing_ids = [row.standing for row in grid.rows]
    if own_row.standing not in standing_ids:  # The board has changed in this very moment.
        return []
    scores = grid.scores[standing_ids.index(own_row.standing)]

    outputs = own_row.entry.submission.outputs.filter(case__version=board.version_id).exclude(asset=None)
    if not board.version.benchmark.shows_sources:
        outputs = outputs.exclude(unchanged=True)
    score_by_case = {pk: float(scores[grid.columns[pk]]) for pk in outputs.values_list("case", flat=True)}

    worst_ids = sorted(score_by_case, key=lambda pk: (score_by_case[pk], pk))[:WORST_CASES]
    return [(case, score_by_case[case.pk]) for case in gallery.sorted_cases(worst_ids)]
