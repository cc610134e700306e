"""What can be downloaded of a board: its table as CSV, JSON, LaTeX or BibTeX, and an entry's outputs.

Every table names the version and the judge behind its scores.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain, repeat

from zipstream import ZipStream

from benchmarks.services.assets import look_up_suffixes, original_chunks
from editrank.cases.languages import language_name
from editrank.cases.layout import output_path
from editrank.hashing import digest
from editrank.judges.base import local_model
from editrank.protocols.arithmetic import ACCURACY, STRICT, metrics
from editrank.results import latex
from editrank.results.intervals import Figure
from editrank.results.spreadsheets import Record, as_csv, as_json
from judging.services.report_cards import published_as
from leaderboard.declarations import DECLARATIONS
from leaderboard.models import Board, Breakdown, Entry
from leaderboard.standings.caveats import board_caveats
from leaderboard.standings.contenders import Change
from leaderboard.standings.figures import STATUS_CODES, UNCHANGED_CODE, USABLE_CODES, case_values
from leaderboard.standings.gallery import public_outputs
from leaderboard.standings.papers import PaperRows
from leaderboard.standings.reasons import PublicReasons
from leaderboard.standings.tables import Gap, Line, Row, Table, View, ahead_of_gaps, with_gaps

_COUNTS = ("cases", "judged", "unchanged")
_DETAILS = ("verified", "attempts_before", "rewritten", "trained_on", "organisation", "label")
_SELECTION = ("tries", "judge_picked", "overlap_mark")
_SECOND_OPINION = (
    *("second_judge", "second_fingerprint", "second_cases"),
    *("second_rank", "first_rank_on_second_cases", "depends_on_judge"),
)
_DECLARED = ("declared_size", "declared_seconds", "declared_cost", "declared_hardware")
#: The letters that can follow a model's name, and what the caption says of each.
_MARKS = {
    "t": "trained or tuned on this benchmark",
    "r": "the instructions were rewritten",
    "s": "the best of several outputs for each case",
    "o": "most outputs match those of earlier entries",
    "j": "its place depends on the judge; its ranks under the first and the second follow",
    "m": "some outputs are missing, and got the lowest score",
    "u": "not published on the leaderboard, and ranked here as if it were",
    "w": "withdrawn since this date",
    "d": "its declarations have changed since this date",
    "b": "a baseline that returns the input unedited, and has no rank",
}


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
            sentences = [*self.table.changes, *board_caveats(board), self.table.second_judge_note]
            about["caveats"] = " ".join(filter(None, sentences))
        return about

    def standings_file(self, extension: str) -> Iterator[str]:
        """Stream the table as "csv" or "json"."""
        if extension == "json":
            return as_json(self.about(), self.standings())
        return as_csv(self.about(), self.standings(), last=[*_SELECTION, *_SECOND_OPINION, *_DECLARED])

    def cases_file(self, extension: str, chosen: Collection[int]) -> Iterator[str]:
        """Stream every row's scores and reasons on the chosen cases as "csv" or "json"."""
        about = self.about(per_case=True)
        if extension == "json":
            return as_json(about, self.cases(chosen))
        return as_csv(about, self.cases(chosen), last=["reasons"])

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
            for key in _SELECTION:
                record[key] = getattr(row.entry.submission, key) if row else None
            yield record | self._second_opinion(row) | _declared(row)

    def _second_opinion(self, row: Row | None) -> Record:
        """The second judge, and the row's places under both. With one judge the keys are there, without values."""
        record: Record = dict.fromkeys(_SECOND_OPINION)
        if second := self.table.second:
            record["second_judge"] = second.judge.name
            record["second_fingerprint"] = second.judge.fingerprint
            record["second_cases"] = second.cases
        if row and row.placing:
            record["second_rank"] = row.placing.second
            record["first_rank_on_second_cases"] = row.placing.first
            record["depends_on_judge"] = row.placing.depends
        return record

    def cases(self, chosen: Collection[int]) -> Iterator[Record]:
        """A record for each row on each case whose primary key is in `chosen`, and an empty one for each gap."""
        protocol = self.board.version.protocol
        left_out = {ACCURACY} - {protocol.arithmetic.headline}
        metric_columns = {key: column for column, key in enumerate(metrics(protocol)) if key not in left_out}
        all_cases = self.board.version.cases_in(self.board.language)
        indexed_cases = [(index, case) for index, case in enumerate(all_cases) if case.pk in chosen]
        public_reasons = PublicReasons(self.board, [case for _, case in indexed_cases])

        for line in self.lines:
            mark = {"changed_since": line.changed_since.value}
            if isinstance(line, Gap):
                blanks = dict.fromkeys(["category", "id", "status", "unchanged", *metric_columns])
                yield _identity(None) | blanks | mark | {"reasons": None}
                continue

            breakdown = Breakdown.objects.filter(pk=line.standing).select_related("standing").first()
            if breakdown is None:
                continue
            values = case_values(protocol, breakdown).round(10).tolist()

            # A withdrawn entry is private, and a standing that was taken back came from other verdicts than today's.
            has_reasons = not line.withdrawn and breakdown.standing.taken_back_at is None
            all_reasons = public_reasons.of(line.entry) if has_reasons else repeat({}, len(indexed_cases))

            for (index, case), reasons in zip(indexed_cases, all_reasons, strict=True):
                status_code = breakdown.marks[index]
                record = _identity(line) | {
                    "category": case.category.folder,
                    "id": case.key,
                    "status": STATUS_CODES[status_code],
                    "unchanged": status_code == UNCHANGED_CODE,
                }
                for key, column in metric_columns.items():
                    value = values[index][column]
                    record[key] = None if math.isnan(value) else value

                # In a past table, the judge may have words about an output that the entry did not have yet.
                yield record | mark | {"reasons": reasons if status_code in USABLE_CODES else {}}

    def latex(self, from_paper: PaperRows | None = None) -> str:
        """The table with every caveat of the page. The paper's rows, if given, stand below under their own heading."""
        names = _distinct_names(self.rows)
        lines = []
        for line in self.lines:
            if isinstance(line, Gap):
                lines.append(latex.Line(f"\\emph{{{line.name}}}", {}, line.place))
            else:
                name = names[line.standing] + _marks_cell(line)
                lines.append(latex.Line(name, line.figures.scores, line.place, line.best, line.worst))

        sections = _paper_section(from_paper) if from_paper else {}
        scored = {self.view.metric}
        for latex_line in chain(lines, *sections.values()):
            scored.update(latex_line.figures)
        labels = {key: label for key, label in metrics(self.board.version.protocol).items() if key in scored}

        # Above the paper's rows, a bold score would claim to be the best of those too.
        best_values = {} if from_paper else {key: self._best_value(key) for key in labels}
        caption = latex.escape(self._caption(from_paper)) + _legend(self.rows)
        return latex.ranking_table(caption, labels, self.view.metric, lines, best_values, sections)

    def _best_value(self, metric: str) -> float | None:
        """A metric's highest value among the ranked rows. It is None if a removed entry had a higher one."""
        rows = [row for row in self.rows if row.place and metric in row.figures.scores]
        if self.table.gaps:
            unbeaten = ahead_of_gaps(self.board, replace(self.view, metric=metric))
            rows = [row for row in rows if row.standing in unbeaten]
        return max((row.figures.scores[metric].value for row in rows), default=None)

    def _caption(self, from_paper: PaperRows | None) -> str:
        board = self.board
        protocol = board.version.protocol
        scope = ", ".join(filter(None, (language_name(board.language), self.view.subset, self.view.category)))

        sentences = [
            f"{board.version} ({scope}) on EditRank, {self.at:%Y-%m-%d}; scale {protocol.total_scale}.",
            f"Ranked by {metrics(protocol)[self.view.metric]}, with 95% intervals and the range of plausible ranks.",
            f"{metrics(protocol)[STRICT]} counts an edit only as far as it followed the instruction.",
        ]
        if filters := ", ".join(self.filters):
            sentences.append(f"Only some models are shown ({filters}); ranks are those of the whole leaderboard.")
        if from_paper:
            sentences.append(f"The published rows are from {from_paper.source_names}.")
            sentences.append("In the ranked rows, unlike the paper's, a missing output gets the lowest score.")
        sentences += self.table.changes

        judge = board.judge
        model = judge.served_by or judge.model_name or published_as(judge) or local_model(judge.name, judge.description)
        sentences.append(f"Scored by the AI judge {judge.full_name}.")
        if model not in judge.full_name:
            sentences.append(f"Its model is {model}.")
        if not published_as(board.judge):
            sentences.append("Its scores cannot be compared with those of another judge.")
        if note := self.table.second_judge_note:
            sentences += [note, "The ranges of ranks count only leads that hold under both judges."]
        if self.table.has_votes:
            sentences.append("A range counts a lead only if it holds in people's votes, where there are enough.")
        return " ".join(sentences + board_caveats(board))

    def bibtex(self) -> str:
        """A citation of the board as `link` shows it, followed by the benchmark's own citation if it has one."""
        board = self.board
        at = self.at
        benchmark = board.version.benchmark
        title = latex.escape(f"{board.version} ({language_name(board.language)}) leaderboard")

        # A second pair of braces keeps BibTeX from changing the case of the title and the author.
        fields = {
            "title": "{" + title + "}",
            "author": "{EditRank}",
            "year": str(at.year),
            "url": self.link,
            "note": latex.escape(f"Judge {board.judge.full_name}; as it stood on {at:%Y-%m-%d %H:%M} UTC"),
        }
        body = ",\n".join(f"  {name} = {{{value}}}" for name, value in fields.items())

        # The link names the site, the board, the view and the moment, so two different citations never share a key.
        key = f"editrank-{benchmark.slug}-v{board.version.number}-{board.language}-{at:%Y%m%d}-{digest(self.link)[:6]}"

        text = f"@misc{{{key},\n{body}\n}}\n"
        if benchmark.citation:
            text += "\n% The benchmark's own paper. Leave it out if your bibliography has it already.\n"
            text += f"{benchmark.citation}\n"
        return text


def _identity(row: Row | None) -> Record:
    if row is None:
        return {"model": None, "entry": None}
    return {"model": row.entry.submission.editor.name, "entry": row.entry.pk}


def _declared(row: Row | None) -> Record:
    """The size, the time and the cost, on the owner's word."""
    if row is None:
        return dict.fromkeys(_DECLARED)

    submission = row.entry.submission
    size = float(submission.size) if submission.size else None
    return dict(zip(_DECLARED, (size, submission.seconds, submission.cost, submission.hardware), strict=True))


def _distinct_names(rows: Sequence[Row]) -> dict[int, str]:
    """Each row's escaped name, by its standing. Names that come out alike, as Chinese ones may, get a number."""
    names = [latex.escape(row.name) for row in rows]
    counts = Counter(names)
    return {
        row.standing: name if counts[name] == 1 else f"{name} (entry {row.entry.pk})"
        for row, name in zip(rows, names, strict=True)
    }


def _marks_of(row: Row) -> list[str]:
    submission = row.entry.submission
    applies = {
        "t": submission.trained_on,
        "r": submission.rewritten,
        "s": any(one.answer(submission) for one in DECLARATIONS if one.key in _SELECTION),
        "o": submission.overlap_mark,
        "j": row.placing and row.placing.depends,
        "m": row.figures.judged < row.figures.cases,
        "u": submission.visibility != "published",
        "w": row.withdrawn,
        "d": row.changed_since == Change.AMENDED,
        "b": not row.place,
    }
    return [mark for mark in _MARKS if applies[mark]]


def _marks_cell(row: Row) -> str:
    marks = _marks_of(row)
    text = f"$^{{{','.join(marks)}}}$" if marks else ""
    if "j" in marks and row.placing:
        text += f" ({row.placing.first}, {row.placing.second})"
    if "m" in marks:
        text += f" ({row.figures.judged}/{row.figures.cases})"
    return text


def _legend(rows: Sequence[Row]) -> str:
    used: set[str] = set()
    for row in rows:
        used.update(_marks_of(row))
    return "".join(f" $^{{{mark}}}${meaning.capitalize()}." for mark, meaning in _MARKS.items() if mark in used)


def _paper_section(from_paper: PaperRows) -> dict[str, list[latex.Line]]:
    lines = []
    for row in from_paper.rows:
        figures = {key: Figure(value, None, None, None, 0) for key, value in row.scores.items()}
        lines.append(latex.Line(latex.escape(row.model), figures))

    heading = latex.escape("Copied from published tables; not ranked")
    return {heading: lines}


def outputs_zip(entry: Entry) -> ZipStream:
    """The very files that were judged, in the upload layout, so that `editrank score` repeats the entry's score."""
    board = entry.board
    outputs = public_outputs(entry, board.version)
    outputs = outputs.select_related("asset", "case__category__parent").order_by("case", "slot")
    look_up_suffixes(output.asset for output in outputs if output.asset)

    model = entry.submission.editor.name
    language_folder = "" if board.language == "en" else board.language

    archive = ZipStream(sized=True)
    for output in outputs:
        if asset := output.asset:
            file_name = f"{output.case.key}{output.slot}.{asset.suffix}"
            path = output_path(model, output.case.category.folder, file_name, language_folder)
            archive.add(original_chunks(asset.pk), path, size=asset.size)
    return archive
