"""One of a paper's tables as CSV, JSON or LaTeX. Each format names the source, and none holds a rank."""

from collections.abc import Iterator
from dataclasses import dataclass

from editrank.known.published import Paper, Table
from editrank.results import latex
from editrank.results.spreadsheets import Record, as_csv, as_json

_ORIGIN = "Copied from the paper, and not measured by EditRank."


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
