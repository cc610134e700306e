"""A board's figures as files. Every one names the version, the judge and the scale."""

import json
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import Any

from zipstream import ZipStream

from benchmarks.languages import language_name
from benchmarks.services.assets import look_up_suffixes, original_chunks
from judging.services.papers import published_as
from leaderboard.models import Board, Breakdown, Entry
from leaderboard.standings import latex
from leaderboard.standings.figures import Score, case_values
from leaderboard.standings.paper_rows import PaperRows
from leaderboard.standings.ranking.metrics import ACCURACY, metrics
from leaderboard.standings.spreadsheets import csv_lines
from leaderboard.standings.storing import STATUS_CODES, UNCHANGED_CODE
from leaderboard.standings.tables import Row, View

Record = dict[str, Any]


@dataclass(frozen=True)
class Export:
    board: Board
    view: View
    rows: Sequence[Row]
    #: The moment that it shows, and the page that will always show that.
    at: datetime
    link: str

    def about(self, *, per_case: bool = False) -> Record:
        board, protocol = self.board, self.board.version.protocol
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
        for row in self.rows:
            submission, figures = row.entry.submission, row.figures
            record: Record = {
                "model": row.name,
                "entry": row.entry.pk,
                "category": self.view.category or "",
                "ranked_by": self.view.metric,
            }
            record |= {"rank": row.place or None, "rank_best": row.best or None, "rank_worst": row.worst or None}
            for key in metrics(self.board.version.protocol):
                score = figures.scores.get(key)
                record |= {
                    key: score and score.value,
                    f"{key}_low": score and score.low,
                    f"{key}_high": score and score.high,
                }
            record |= {"cases": figures.cases, "judged": figures.judged, "unchanged": figures.unchanged}
            yield record | {
                key: getattr(submission, key) for key in ("verified", "attempts_before", "rewritten", "trained_on")
            }

    def cases(self, chosen: Collection[int]) -> Iterator[Record]:
        protocol = self.board.version.protocol
        cases = [
            (at, case) for at, case in enumerate(self.board.version.cases_in(self.board.language)) if case.pk in chosen
        ]
        for row in self.rows:
            if breakdown := Breakdown.objects.filter(pk=row.standing).first():
                values = case_values(protocol, breakdown).round(10).tolist()
                for at, case in cases:
                    record = {
                        "model": row.name,
                        "entry": row.entry.pk,
                        "category": case.category.folder,
                        "id": case.key,
                    }
                    state = {
                        "status": STATUS_CODES[breakdown.marks[at]].value,
                        "unchanged": breakdown.marks[at] == UNCHANGED_CODE,
                    }
                    scores = zip(metrics(protocol), values[at], strict=True)
                    yield (
                        record
                        | state
                        | {key: None if math.isnan(one) else one for key, one in scores if key != ACCURACY}
                    )

    def latex(self, from_paper: PaperRows | None = None) -> str:
        """The paper's rows, if any are given, stand below ours under a heading of their own."""
        labels = metrics(self.board.version.protocol)
        paper_rows = from_paper.rows if from_paper else []
        present = {key for row in self.rows for key in row.figures.scores}
        present.update(key for row in paper_rows for key in row.scores)
        keys = [key for key in labels if key in present]

        best = {
            key: max(
                (row.figures.scores[key].value for row in self.rows if row.place and key in row.figures.scores),
                default=None,
            )
            for key in keys
        }
        lines = []
        for row in self.rows:
            cells = [_cell(row.figures.scores.get(key), best[key] if row.place else None) for key in keys]
            lines.append([latex.escape(row.rank), latex.escape(row.name), *cells])

        sections = {}
        if from_paper:
            heading = f"Copied from arXiv {from_paper.paper.arxiv}; not ranked"
            sections[latex.escape(heading)] = [
                ["", latex.escape(row.model), *(text or "--" for text in row.printed(keys))] for row in paper_rows
            ]
        head = ["Rank", "Model", *(labels[key] for key in keys)]
        return latex.table(latex.escape(self._caption(from_paper)), head, lines, 2, sections)

    def _caption(self, from_paper: PaperRows | None) -> str:
        board = self.board
        protocol = board.version.protocol
        scope = ", ".join(filter(None, (language_name(board.language), self.view.subset, self.view.category)))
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
        board = self.board
        fields = {
            "title": f"{{{latex.escape(f'{board.version} ({language_name(board.language)}) leaderboard')}}}",
            "author": "{EditRank}",
            "year": str(self.at.year),
            "url": self.link,
            "note": latex.escape(f"Judge {board.judge.full_name}; as it stood on {self.at:%Y-%m-%d %H:%M} UTC"),
        }
        key = f"editrank-{board.version.benchmark.slug}-v{board.version.number}-{board.language}-{self.at:%Y%m%d}"
        ours = f"@misc{{{key},\n" + ",\n".join(f"  {name} = {{{text}}}" for name, text in fields.items()) + "\n}\n"
        return ours + (f"\n{citation}\n" if (citation := board.version.benchmark.citation) else "")


def _cell(score: Score | None, best: float | None) -> str:
    if score is None:
        return "--"
    value = f"\\textbf{{{score.value:.2f}}}" if score.value == best else f"{score.value:.2f}"
    return value if score.margin is None else f"{value} {{\\scriptsize$\\pm${score.margin:.2f}}}"


def as_csv(about: Record, records: Iterator[Record]) -> Iterator[str]:
    if (first := next(records, None)) is None:
        return csv_lines([list(about)])
    return csv_lines(chain([[*first, *about]], ([*one.values(), *about.values()] for one in chain([first], records))))


def as_json(about: Record, records: Iterable[Record]) -> Iterator[str]:
    yield f'{json.dumps(about)[:-1]}, "rows": ['
    for number, record in enumerate(records):
        yield f"{',' * bool(number)}\n{json.dumps(record)}"
    yield "\n]}\n"


def outputs_zip(entry: Entry) -> ZipStream:
    """The very files that were judged, in the upload layout, so that `editrank score` repeats the entry's score.

    Where visitors may not get the sources, outputs that are copies of them are left out.
    """
    archive, board = ZipStream(sized=True), entry.board
    outputs = entry.submission.outputs.filter(case__version=board.version).select_related(
        "asset", "case__category__parent"
    )
    model, level = (
        entry.submission.editor.name.translate({47: "-", 92: "-"}).lstrip("."),
        "" if board.language == "en" else f"{board.language}/",
    )
    if not board.version.benchmark.shows_sources:
        outputs = outputs.exclude(unchanged=True)
    found = list(outputs.order_by("case", "slot"))
    look_up_suffixes(output.asset for output in found if output.asset)
    for output in found:
        if asset := output.asset:
            name = f"{output.case.category.folder}/{level}{output.case.key}{output.slot}.{asset.suffix}"
            archive.add(original_chunks(asset.pk), f"outputs/{model}/images/{name}", size=asset.size)
    return archive
