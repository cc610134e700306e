"""A board's table as CSV, JSON, LaTeX or BibTeX. Every export names the version and the judge behind its scores."""

import json
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import Any

from benchmarks.languages import language_name
from benchmarks.rounding import format_score
from judging.services.papers import published_as
from leaderboard.models import Board, Breakdown
from leaderboard.standings import latex
from leaderboard.standings.figures import Score, case_values
from leaderboard.standings.paper_rows import PaperRows
from leaderboard.standings.ranking.metrics import ACCURACY, metrics
from leaderboard.standings.spreadsheets import csv_lines
from leaderboard.standings.storing import STATUS_CODES, UNCHANGED_CODE
from leaderboard.standings.tables import Row, View

#: One line of a CSV file, or one object of a JSON file.
Record = dict[str, Any]


@dataclass(frozen=True)
class Export:
    """Some rows of a board's table, ready to be written in any of the formats."""

    board: Board
    view: View
    rows: Sequence[Row]
    #: The moment that the export shows, and the address of the page that will always show that moment.
    at: datetime
    link: str

    def about(self, *, per_case: bool = False) -> Record:
        """What the scores were measured on. A case's scores can have another scale than the totals."""
        board = self.board
        protocol = board.version.protocol
        return {
            "benchmark": board.version.benchmark.slug,
            "version": board.version.number,
            "language": board.language,
            "subset": self.view.subset or "",
            "judge": board.judge.name,
            "fingerprint": board.judge.fingerprint,
            "scale": str(protocol.scale if per_case else protocol.total_scale),
            "as_of": self.at.isoformat(timespec="seconds"),
        }

    def standings(self) -> Iterator[Record]:
        """A record for each row, with its rank, its scores and their intervals."""
        metric_keys = list(metrics(self.board.version.protocol))

        for row in self.rows:
            record: Record = {
                "model": row.name,
                "entry": row.entry.pk,
                "category": self.view.category or "",
                "ranked_by": self.view.metric,
                "rank": row.place or None,
                "rank_best": row.best or None,
                "rank_worst": row.worst or None,
            }

            for key in metric_keys:
                score = row.figures.scores.get(key)
                record[key] = score.value if score else None
                record[f"{key}_low"] = score.low if score else None
                record[f"{key}_high"] = score.high if score else None

            submission = row.entry.submission
            record |= {
                "cases": row.figures.cases,
                "judged": row.figures.judged,
                "unchanged": row.figures.unchanged,
                "verified": submission.verified,
                "attempts_before": submission.attempts_before,
                "rewritten": submission.rewritten,
                "trained_on": submission.trained_on,
            }
            yield record

    def cases(self, chosen: Collection[int]) -> Iterator[Record]:
        """A record for each row on each case whose primary key is in `chosen`."""
        protocol = self.board.version.protocol
        metric_keys = list(metrics(protocol))
        all_cases = self.board.version.cases_in(self.board.language)
        indexed_cases = [(index, case) for index, case in enumerate(all_cases) if case.pk in chosen]

        for row in self.rows:
            breakdown = Breakdown.objects.filter(pk=row.standing).first()
            if breakdown is None:
                continue
            values = case_values(protocol, breakdown).round(10).tolist()

            for index, case in indexed_cases:
                status_code = breakdown.marks[index]
                record = {
                    "model": row.name,
                    "entry": row.entry.pk,
                    "category": case.category.folder,
                    "id": case.key,
                    "status": STATUS_CODES[status_code].value,
                    "unchanged": status_code == UNCHANGED_CODE,
                }
                for key, value in zip(metric_keys, values[index], strict=True):
                    if key != ACCURACY:
                        record[key] = None if math.isnan(value) else value
                yield record

    def latex(self, from_paper: PaperRows | None = None) -> str:
        """The table in LaTeX. The paper's rows, if any are given, stand below ours under a heading of their own."""
        labels = metrics(self.board.version.protocol)
        keys = self._metrics_with_scores(from_paper)
        best_values = {key: self._best_value(key) for key in keys}

        lines = []
        for row in self.rows:
            cells = [latex.escape(row.rank), latex.escape(row.name)]
            for key in keys:
                best_value = best_values[key] if row.place else None
                cells.append(_latex_cell(row.figures.scores.get(key), best_value))
            lines.append(cells)

        caption = latex.escape(self._caption(from_paper))
        head = ["Rank", "Model", *(labels[key] for key in keys)]
        sections = _paper_section(from_paper, keys) if from_paper else {}
        return latex.table(caption, head, lines, text_columns=2, sections=sections)

    def _metrics_with_scores(self, from_paper: PaperRows | None) -> list[str]:
        scored: set[str] = set()
        for row in self.rows:
            scored.update(row.figures.scores)
        if from_paper:
            for paper_row in from_paper.rows:
                scored.update(paper_row.scores)
        return [key for key in metrics(self.board.version.protocol) if key in scored]

    def _best_value(self, metric: str) -> float | None:
        """The highest value among the ranked rows, which leaves out the baseline."""
        values = [row.figures.scores[metric].value for row in self.rows if row.place and metric in row.figures.scores]
        return max(values, default=None)

    def _caption(self, from_paper: PaperRows | None) -> str:
        board = self.board
        protocol = board.version.protocol
        scope_parts = (language_name(board.language), self.view.subset, self.view.category)
        scope = ", ".join(part for part in scope_parts if part)

        sentences = [
            f"{board.version} ({scope}) on EditRank, {self.at:%Y-%m-%d}.",
            f"Judge {board.judge.full_name}; scale {protocol.total_scale}, with 95% intervals.",
            f"Ranks are ranges, by {metrics(protocol)[self.view.metric]}.",
        ]
        if name := published_as(board.judge):
            sentences.append(f"Judged as in the benchmark's paper, by {name} with the authors' prompts.")
        if from_paper:
            sentences.append("In the ranked rows, unlike the paper's, a missing output gets the lowest score.")
        return " ".join(sentences)

    def bibtex(self) -> str:
        """A citation of the board at this moment, followed by the benchmark's own citation if it has one."""
        board = self.board
        benchmark = board.version.benchmark
        title = latex.escape(f"{board.version} ({language_name(board.language)}) leaderboard")

        # A second pair of braces keeps BibTeX from changing the case of the title and the author.
        fields = {
            "title": "{" + title + "}",
            "author": "{EditRank}",
            "year": str(self.at.year),
            "url": self.link,
            "note": latex.escape(f"Judge {board.judge.full_name}; as it stood on {self.at:%Y-%m-%d %H:%M} UTC"),
        }
        key = f"editrank-{benchmark.slug}-v{board.version.number}-{board.language}-{self.at:%Y%m%d}"
        body = ",\n".join(f"  {name} = {{{value}}}" for name, value in fields.items())

        text = f"@misc{{{key},\n{body}\n}}\n"
        if benchmark.citation:
            text += f"\n{benchmark.citation}\n"
        return text


def _latex_cell(score: Score | None, best_value: float | None) -> str:
    """A score with its margin. The best of a column is bold."""
    if score is None:
        return "--"

    text = format_score(score.value)
    if score.value == best_value:
        text = f"\\textbf{{{text}}}"
    if score.margin is not None:
        text += f" {{\\scriptsize$\\pm${format_score(score.margin)}}}"
    return text


def _paper_section(from_paper: PaperRows, keys: Sequence[str]) -> dict[str, list[list[str]]]:
    lines = []
    for row in from_paper.rows:
        cells = [text or "--" for text in row.printed(keys)]
        lines.append(["", latex.escape(row.model), *cells])

    heading = latex.escape(f"Copied from arXiv {from_paper.paper.arxiv}; not ranked")
    return {heading: lines}


def as_csv(about: Record, records: Iterator[Record]) -> Iterator[str]:
    """Stream records as CSV. Every line repeats the values of `about`, so that it can be read by itself."""
    first_record = next(records, None)
    if first_record is None:
        return csv_lines([list(about)])

    header = [*first_record, *about]
    lines = ([*record.values(), *about.values()] for record in chain([first_record], records))
    return csv_lines(chain([header], lines))


def as_json(about: Record, records: Iterable[Record]) -> Iterator[str]:
    """Stream one JSON object, with the keys of `about` and the records under `rows`."""
    unclosed_object = json.dumps(about).removesuffix("}")
    yield f'{unclosed_object}, "rows": ['

    separator = ""
    for record in records:
        yield f"{separator}\n{json.dumps(record)}"
        separator = ","

    yield "\n]}\n"
