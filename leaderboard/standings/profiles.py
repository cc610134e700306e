"""How one model does on each board that ranks it."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from benchmarks.models import Benchmark, Case, Category
from leaderboard.boards.default_boards import default_boards
from leaderboard.models import Board, Editor, Slice
from leaderboard.standings import gallery, tables

WORST_CASES = 4
_EACH_END = 3


@dataclass(frozen=True)
class CategoryResult:
    """In one category."""

    category: Category
    score: float
    #: Over the middle one of the other models. None when there is no other.
    lead: float | None
    cases: int


@dataclass(frozen=True)
class Profile:
    board: Board
    row: tables.Row
    models: int
    strengths: list[CategoryResult]
    weaknesses: list[CategoryResult]
    worst: list[tuple[Case, float]]


def profiles(editor: Editor) -> list[Profile]:
    entered = Benchmark.objects.filter(private=False, versions__submissions__editor=editor).distinct()
    boards = [board for benchmark in entered for board in default_boards(benchmark.slug).values()]
    found = []
    for board in boards:
        rows = tables.table(board).ranked
        if row := next((one for one in rows if one.entry.submission.editor_id == editor.pk), None):
            showings = _showings(board, row, rows)
            count = min(_EACH_END, len(showings) // 2)
            found.append(Profile(board, row, len(rows), showings[:count], showings[::-1][:count], _worst(board, row)))
    return found


def _showings(board: Board, row: tables.Row, rows: list[tables.Row]) -> list[CategoryResult]:
    """Best first. A category can be hard for all, so each is set against the other models."""
    others = defaultdict(list)
    slices = Slice.objects.filter(subset="").exclude(category="")
    for category, score in slices.filter(standing__in=[one.standing for one in rows if one is not row]).values_list(
        "category", "overall"
    ):
        others[category].append(score)
    leaves = {one.key: one for one in board.version.categories.filter(children=None)}
    showings = [
        CategoryResult(leaves[key], score, score - median(others[key]) if others[key] else None, figures["cases"])
        for key, score, figures in slices.filter(standing=row.standing, category__in=leaves).values_list(
            "category", "overall", "figures"
        )
    ]
    return sorted(showings, key=lambda one: -(one.score if one.lead is None else one.lead))


def _worst(board: Board, row: tables.Row) -> list[tuple[Case, float]]:
    """Among the cases that it has an output for."""
    grid = gallery.score_grid(board)
    outputs = row.entry.submission.outputs.filter(case__version=board.version_id).exclude(asset=None)
    if not board.version.benchmark.shows_sources:
        outputs = outputs.exclude(unchanged=True)
    given = outputs.values_list("case", flat=True)
    scores = next(
        (line for one, line in zip(grid.rows, grid.scores, strict=True) if one.standing == row.standing), None
    )
    if scores is None:  # the board has changed in this very moment
        return []
    pks = sorted(set(given), key=lambda pk: (scores[grid.columns[pk]], pk))[:WORST_CASES]
    return [(case, float(scores[grid.columns[case.pk]])) for case in gallery.sorted_cases(pks)]
