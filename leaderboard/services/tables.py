"""A board as the table that visitors see. It reads stored standings and never a verdict."""

from dataclasses import dataclass, field, fields

from leaderboard.models import Board, Entry, Standing
from leaderboard.ranking.places import places


@dataclass(frozen=True)
class Figures:
    overall: float
    dimensions: dict[str, float]
    cases: int
    judged: int
    accuracy: float | None = None
    #: With the cases that lack an output left out. A category has none.
    authors_overall: float | None = None
    authors_dimensions: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Row:
    entry: Entry
    place: int
    figures: Figures

    @property
    def name(self) -> str:
        return self.entry.submission.editor.name


def figures(standing: Standing, category: str | None = None, subset: str | None = None) -> Figures:
    table = standing.subsets[subset] if subset else vars(standing)
    found = table["categories"][category] if category else table
    return Figures(**{one.name: found[one.name] for one in fields(Figures) if one.name in found})


def ranked_rows(board: Board, category: str | None = None, subset: str | None = None) -> list[Row]:
    """Each model's latest published entry, best first."""
    complete = board.entries.all().published().filter(standing__isnull=False)
    in_order = complete.select_related("submission__editor", "standing").order_by(
        "submission__published_at", "submission"
    )
    latest = {entry.submission.editor_id: entry for entry in in_order}
    scored = [(entry, figures(entry.standing, category, subset)) for entry in latest.values() if entry.standing]
    ranks = places([found.overall for _, found in scored])
    rows = [Row(entry, place, found) for (entry, found), place in zip(scored, ranks, strict=True)]
    return sorted(rows, key=lambda row: (row.place, row.name.casefold()))


@dataclass(frozen=True)
class Position:
    place: int
    models: int
    #: False where the board does not rank the entry, and this is the place that it would take.
    ranked: bool


def position(entry: Entry, subset: str | None = None) -> Position | None:
    if entry.standing is None:
        return None
    rows, overall = ranked_rows(entry.board, None, subset), figures(entry.standing, None, subset).overall
    others = [row.figures.overall for row in rows if row.entry.submission.editor_id != entry.submission.editor_id]
    return Position(
        1 + sum(other > overall for other in others), 1 + len(others), any(row.entry == entry for row in rows)
    )


def sort_rows(rows: list[Row], column: str, descending: bool) -> list[Row]:
    """By `model`, `overall`, `accuracy` or a dimension's key. Places stay those of the overall score."""
    if column == "model":
        return sorted(rows, key=lambda row: row.name.casefold(), reverse=descending)
    if column == "accuracy":
        return sorted(rows, key=lambda row: row.figures.accuracy or 0, reverse=descending)
    return sorted(rows, key=lambda row: row.figures.dimensions.get(column, row.figures.overall), reverse=descending)


def unranked_entries(board: Board) -> list[Entry]:
    waiting = board.entries.all().published().filter(standing=None)
    return list(waiting.select_related("submission__editor", "run").order_by("pk"))
