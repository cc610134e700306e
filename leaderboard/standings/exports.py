"""A board's table as CSV, JSON, LaTeX or BibTeX. Every export names the version and the judge behind its scores."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from editrank.protocols.arithmetic import ACCURACY, metrics
from editrank.results.spreadsheets import Record
from leaderboard.models import Board, Breakdown
from leaderboard.standings import citations, latex_standings
from leaderboard.standings.caveats import board_caveats
from leaderboard.standings.figures import case_values
from leaderboard.standings.papers import PaperRows
from leaderboard.standings.storing import STATUS_CODES, UNCHANGED_CODE
from leaderboard.standings.tables import Gap, Line, Row, Table, View, with_gaps

_COUNTS = ("cases", "judged", "unchanged")
_DETAILS = ("verified", "attempts_before", "rewritten", "trained_on", "organisation", "label")


@dataclass(frozen=True)
class Export:
    """Some rows of a board's table, ready to be written in any of the formats."""

    board: Board
    view: View
    table: Table
    #: Those of the table's rows that pass the filters.
    rows: Sequence[Row]
    #: The moment that the export shows, and the address of the page that will always show that moment.
    at: datetime
    link: str
    #: Each filter that narrowed the rows, in words, such as "open weights".
    filters: Sequence[str] = ()

    @property
    def lines(self) -> list[Line]:
        return with_gaps(self.rows, self.table.gaps)

    def about(self, *, per_case: bool = False) -> Record:
        """What the scores were measured on. A case's scores can have another scale than the totals."""
        board = self.board
        protocol = board.version.protocol
        about = {
            "benchmark": board.version.benchmark.slug,
            "version": board.version.number,
            "language": board.language,
            "subset": self.view.subset or "",
            "judge": board.judge.name,
            "fingerprint": board.judge.fingerprint,
            "scale": str(protocol.scale if per_case else protocol.total_scale),
            "as_of": self.at.isoformat(timespec="seconds"),
        }
        if not per_case:
            about["caveats"] = " ".join(self.table.changes + board_caveats(board))
        return about

    def standings(self) -> Iterator[Record]:
        """A record for each line, with its rank, its scores and their intervals. A gap has only its rank."""
        metric_keys = list(metrics(self.board.version.protocol))

        for line in self.lines:
            row = None if isinstance(line, Gap) else line
            record = _identity(row) | {
                "category": self.view.category or "",
                "ranked_by": self.view.metric,
                "rank": line.place or None,
                "rank_best": row.best if row and row.place else None,
                "rank_worst": row.worst if row and row.place else None,
            }

            for key in metric_keys:
                score = row.figures.scores.get(key) if row else None
                record[key] = score.value if score else None
                record[f"{key}_low"] = score.low if score else None
                record[f"{key}_high"] = score.high if score else None

            for key in _COUNTS:
                record[key] = getattr(row.figures, key) if row else None
            for key in _DETAILS:
                record[key] = getattr(row.entry.submission, key) if row else None

            record["published"] = row.entry.submission.visibility == "published" if row else None
            record["by_organiser"] = row.entry.submission.by_organiser if row else None
            record["changed_since"] = line.changed_since.value
            yield record

    def cases(self, chosen: Collection[int]) -> Iterator[Record]:
        """A record for each row on each case whose primary key is in `chosen`, and an empty one for each gap."""
        protocol = self.board.version.protocol
        metric_columns = {key: column for column, key in enumerate(metrics(protocol)) if key != ACCURACY}
        all_cases = self.board.version.cases_in(self.board.language)
        indexed_cases = [(index, case) for index, case in enumerate(all_cases) if case.pk in chosen]

        for line in self.lines:
            mark = {"changed_since": line.changed_since.value}
            if isinstance(line, Gap):
                yield _identity(None) | dict.fromkeys(["category", "id", "status", "unchanged", *metric_columns]) | mark
                continue

            breakdown = Breakdown.objects.filter(pk=line.standing).first()
            if breakdown is None:
                continue
            values = case_values(protocol, breakdown).round(10).tolist()

            for index, case in indexed_cases:
                status_code = breakdown.marks[index]
                record = _identity(line) | {
                    "category": case.category.folder,
                    "id": case.key,
                    "status": STATUS_CODES[status_code].value,
                    "unchanged": status_code == UNCHANGED_CODE,
                }
                for key, column in metric_columns.items():
                    value = values[index][column]
                    record[key] = None if math.isnan(value) else value
                yield record | mark

    def latex(self, from_paper: PaperRows | None = None) -> str:
        """The table in LaTeX. The paper's rows, if any are given, stand below ours under a heading of their own."""
        return latex_standings.standings_table(
            self.board, self.view, self.table, self.rows, self.at, self.filters, from_paper
        )

    def bibtex(self) -> str:
        """A citation of the board at this moment, followed by the benchmark's own citation if it has one."""
        return citations.bibtex(self.board, self.at, self.link)


def _identity(row: Row | None) -> Record:
    if row is None:
        return {"model": None, "entry": None}
    return {"model": row.entry.submission.editor.name, "entry": row.entry.pk}
