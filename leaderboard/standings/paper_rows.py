"""The paper's own rows for a board that is judged by the paper's method. They are shown, and never ranked."""

from collections.abc import Iterable
from dataclasses import dataclass

from benchmarks.published import Paper, paper_of
from judging.services.papers import published_as
from leaderboard.models import Board
from leaderboard.standings.ranking.metrics import OVERALL
from leaderboard.standings.tables import View


@dataclass(frozen=True)
class PaperRow:
    model: str
    #: By metric. A paper has no strict score, and may leave a cell empty.
    scores: dict[str, float]

    def printed(self, metrics: Iterable[str]) -> list[str]:
        """With two decimals, as ours are. Empty where the paper has no figure."""
        return [f"{self.scores[key]:.2f}" if key in self.scores else "" for key in metrics]


@dataclass(frozen=True)
class PaperRows:
    paper: Paper
    judge: str
    #: Best first.
    rows: list[PaperRow]


def paper_rows(board: Board, view: View) -> PaperRows | None:
    """None unless the paper has a table for this benchmark, judge, language and subset. None has one by category."""
    version = board.version
    paper = paper_of(version.benchmark.url, version.protocol_key)
    if paper is None or view.category:
        return None

    judge = published_as(board.judge)
    keys = (OVERALL, *version.protocol.keys)
    for table in paper.tables():
        same_cases = table.language == board.language and (table.subset or "full") == (view.subset or "full")
        if same_cases and table.judge == judge:
            rows = [
                PaperRow(model, {key: float(text) for key, text in zip(keys, printed, strict=True) if text})
                for model, printed in table.rows
            ]
            rows.sort(key=lambda row: -row.scores.get(view.metric, 0))
            return PaperRows(paper, judge, rows)
    return None
