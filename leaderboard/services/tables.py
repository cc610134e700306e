"""A board as the table that visitors see. It reads stored standings and never a verdict."""

from dataclasses import dataclass

from leaderboard.models import Board, Entry, Standing
from leaderboard.ranking.places import places


@dataclass(frozen=True)
class Figures:
    overall: float
    dimensions: dict[str, float]
    cases: int
    judged: int


@dataclass(frozen=True)
class Row:
    entry: Entry
    place: int
    figures: Figures

    @property
    def name(self) -> str:
        return self.entry.submission.editor.name


def figures(standing: Standing, category: str | None = None) -> Figures:
    if category is not None:
        return Figures(**standing.categories[category])
    return Figures(standing.overall, standing.dimensions, standing.cases, standing.judged)


def ranked_rows(board: Board, category: str | None = None) -> list[Row]:
    """Each model's latest complete entry, best first."""
    complete = board.entries.all().published().filter(standing__isnull=False)
    in_order = complete.select_related("submission__editor", "standing").order_by("submission")
    latest = {entry.submission.editor_id: entry for entry in in_order}
    scored = [(entry, figures(entry.standing, category)) for entry in latest.values() if entry.standing]
    ranks = places([found.overall for _, found in scored])
    rows = [Row(entry, place, found) for (entry, found), place in zip(scored, ranks, strict=True)]
    return sorted(rows, key=lambda row: (row.place, row.name.casefold()))


def sort_rows(rows: list[Row], column: str, descending: bool) -> list[Row]:
    """By `model`, `overall` or a dimension's key. Places stay those of the overall score."""
    if column == "model":
        return sorted(rows, key=lambda row: row.name.casefold(), reverse=descending)
    return sorted(rows, key=lambda row: row.figures.dimensions.get(column, row.figures.overall), reverse=descending)


def unranked_entries(board: Board) -> list[Entry]:
    waiting = board.entries.all().published().filter(standing=None)
    return list(waiting.select_related("submission__editor", "run").order_by("pk"))
