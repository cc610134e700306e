"""A paper's own figures, beside a board or as a file. They always name their source, and are never ranked."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from editrank.known.published import Paper, Table, paper_of
from editrank.protocols.arithmetic import OVERALL
from editrank.results import latex
from editrank.results.spreadsheets import Record, as_csv, as_json
from editrank.text import format_score
from judging.services.report_cards import published_as
from leaderboard.models import Board
from leaderboard.standings.caveats import difference_from_paper
from leaderboard.standings.tables import View

_ORIGIN = "Copied from the paper, and not measured by EditRank."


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
    """One of a paper's tables."""

    paper: Paper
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
        return PaperRows(paper, rows)

    return None


@dataclass(frozen=True)
class PaperExport:
    """A paper's table, ready to be written in any of the formats."""

    paper: Paper
    table: Table

    def csv(self) -> Iterator[str]:
        """The figures with the digits that the paper prints. Every line names the source."""
        columns = list(self.paper.score_columns)
        records = ({"model": model, **dict(zip(columns, scores, strict=True))} for model, scores in self.table.rows)
        return as_csv(self._about(), records)

    def json(self) -> Iterator[str]:
        """The figures as numbers, with null where the paper has none."""
        records = []
        for model, scores in self.table.rows:
            record: Record = {"model": model}
            for column, score in zip(self.paper.score_columns, scores, strict=True):
                record[column] = float(score) if score else None
            records.append(record)

        return as_json(self._about(), records)

    def latex(self) -> str:
        """The figures with the digits that the paper prints, and the source in the caption."""
        head = [latex.escape(label) for label in ("Model", *self.paper.score_columns.values())]

        rows = []
        for model, scores in self.table.rows:
            cells = [score or "--" for score in scores]
            rows.append([latex.escape(model), *cells])

        return latex.table(latex.escape(self._caption()), head, rows, text_columns=1)

    def _caption(self) -> str:
        sentences = [
            f"{self.paper.name} ({self.table.title}); scale {self.paper.protocol.total_scale}.",
            _ORIGIN,
            f"Source: {self._source()}.",
            self.paper.caution,
        ]
        return " ".join(sentences)

    def _about(self) -> Record:
        return {
            "benchmark": self.paper.name,
            "language": self.table.language,
            "subset": self.table.subset,
            "judge": self.table.judge,
            "scale": str(self.paper.protocol.total_scale),
            "source": self._source(),
            "note": f"{_ORIGIN} {self.paper.caution}",
        }

    def _source(self) -> str:
        return f"arXiv {self.paper.arxiv}, {self.paper.source}"
