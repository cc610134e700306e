"""The paper's own rows for a board that has the paper's cases and judge. They are shown, and never ranked."""

from collections.abc import Iterable
from dataclasses import dataclass

from editrank.known.published import Paper, paper_of
from editrank.protocols.arithmetic import OVERALL
from editrank.text import format_score
from judging.services.papers import published_as
from leaderboard.models import Board
from leaderboard.standings.caveats import difference_from_paper
from leaderboard.standings.tables import View


@dataclass(frozen=True)
class PaperRow:
    """One model's scores, as a paper prints them."""

    model: str
    #: By metric. A paper has no strict score, and may leave a cell empty.
    scores: dict[str, float]

    def printed(self, metrics: Iterable[str]) -> list[str]:
        """The scores with two decimals, as ours are shown. A text is empty where the paper has no figure."""
        return [format_score(self.scores[key]) if key in self.scores else "" for key in metrics]


@dataclass(frozen=True)
class PaperRows:
    """One of a paper's tables, with the judge that the paper used for it."""

    paper: Paper
    judge: str
    #: Best first.
    rows: list[PaperRow]


def paper_rows(board: Board, view: View) -> PaperRows | None:
    """The paper's table for this benchmark, judge, language and subset, if it has one. No paper has one by category."""
    version = board.version
    paper = paper_of(version.benchmark.url, version.protocol_key)
    judge = published_as(board.judge)
    if paper is None or not judge or view.category or difference_from_paper(version, board.language):
        return None

    keys = (OVERALL, *version.protocol.keys)
    for table in paper.tables():
        same_cases = table.language == board.language and (table.subset or "full") == (view.subset or "full")
        if not same_cases or table.judge != judge:
            continue

        rows = []
        for model, cells in table.rows:
            scores = {key: float(cell) for key, cell in zip(keys, cells, strict=True) if cell}
            rows.append(PaperRow(model, scores))
        rows.sort(key=lambda row: -row.scores.get(view.metric, 0))
        return PaperRows(paper, judge, rows)

    return None
