"""A paper's table of scores, and writing it as LaTeX, Markdown and CSV. `editrank.table` makes one."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

from editrank.results import latex
from editrank.results.spreadsheets import csv_lines
from editrank.text import format_score

_PUBLISHED_HEADING = "Published figures, not run by us"
_MARKDOWN_SPECIALS = re.compile(r"[\\`*_\[\]<>|&~$]")
#: How the best and the second best figure of a column are set.
_LATEX_EMPHASIS = {1: "\\textbf{%s}", 2: "\\underline{%s}"}
_MARKDOWN_EMPHASIS = {1: "**%s**", 2: "<u>%s</u>"}


@dataclass(frozen=True)
class Heading:
    """What stands above a column of scores."""

    label: str
    #: The benchmark, where it stands above several columns in a table of several benchmarks.
    group: str = ""

    def __str__(self) -> str:
        return f"{self.group}: {self.label}" if self.group else self.label


@dataclass(frozen=True)
class Fact:
    """A column that holds no score, such as a time or a cost. Nothing in it is marked as the best."""

    key: str
    label: str
    write: Callable[[float], str]
    #: A sentence for the caption.
    explanation: str = ""
    #: The benchmark, in a table of several.
    group: str = ""

    def cell(self, value: float | None) -> str:
        return "" if value is None else self.write(value)


@dataclass(frozen=True)
class Footnote:
    """What a mark beside a model's name means."""

    mark: str
    text: str
    url: str = ""


@dataclass(frozen=True)
class TableRow:
    """One model's scores."""

    name: str
    #: By the column's position. A column in which it has no score is absent.
    scores: Mapping[int, float]
    #: Half the width of a score's 95% interval, where one is to be shown.
    margins: Mapping[int, float] = field(default_factory=dict)
    footnotes: Sequence[Footnote] = ()
    is_published: bool = False
    #: The unchanged source is no model, so it is never the best.
    is_baseline: bool = False
    #: By the position among the table's `facts`.
    facts: Mapping[int, float | None] = field(default_factory=dict)

    @property
    def marks(self) -> str:
        return ",".join(footnote.mark for footnote in self.footnotes)


@dataclass(frozen=True, repr=False)
class ScoreTable:
    """Models' scores, with all that a reader must know of them. Its texts are plain, and each writer escapes them."""

    headings: Sequence[Heading]
    rows: Sequence[TableRow]
    #: The caption, without the footnotes and without what the emphasis means.
    description: str
    decimals: int = 2
    #: Sentences for the table's author and not for its readers, such as why some rows are left out.
    notes: Sequence[str] = ()
    #: They stand to the right of the scores.
    facts: Sequence[Fact] = ()

    def __repr__(self) -> str:
        return self.markdown()

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def latex(self) -> str:
        """A booktabs table. Its first line names the packages that it needs."""
        own_rows = [self._latex_cells(row) for row in self.rows if not row.is_published]
        published_rows = [self._latex_cells(row) for row in self.rows if row.is_published]

        caption = latex.escape(self._caption)
        for footnote in self._footnotes:
            caption += f" $^{{{footnote.mark}}}${latex.escape(footnote.text)}"

        groups = []
        for group, members in groupby(heading.group for heading in self._all_headings):
            groups.append((latex.escape(group), len(list(members))))

        table = latex.table(
            caption,
            ["Model", *(latex.escape(heading.label) for heading in self._all_headings)],
            own_rows,
            text_columns=1,
            sections={_PUBLISHED_HEADING: published_rows} if published_rows else {},
            groups=groups,
        )
        addresses = [f"% {footnote.mark}: {footnote.url}\n" for footnote in self._footnotes if footnote.url]
        return table + "".join(addresses)

    def _latex_cells(self, row: TableRow) -> list[str]:
        name = latex.escape(row.name)
        if row.is_baseline:
            name = f"\\emph{{{name}}}"
        if row.marks:
            name += f"$^{{{row.marks}}}$"
        facts = [latex.escape(cell) or "--" for cell in self._fact_cells(row)]
        return [name, *self._score_cells(row, _LATEX_EMPHASIS, " {\\scriptsize$\\pm$%s}", "--"), *facts]

    def markdown(self) -> str:
        """A table in GitHub's Markdown, with its caption below."""
        grid = [["Model", *(_escape_markdown(str(heading)) for heading in self._all_headings)]]
        for row in self.rows:
            name = _escape_markdown(row.name)
            if row.is_baseline:
                name = f"*{name}*"
            if row.marks:
                name += f"<sup>{_escape_markdown(row.marks)}</sup>"
            facts = [_escape_markdown(cell) or "-" for cell in self._fact_cells(row)]
            grid.append([name, *self._score_cells(row, _MARKDOWN_EMPHASIS, " ±%s", "-"), *facts])

        name_width, *widths = (max(3, *map(len, column)) for column in zip(*grid, strict=True))
        grid.insert(1, ["-" * name_width, *(":".rjust(width, "-") for width in widths)])

        lines = []
        for name, *cells in grid:
            padded_cells = [name.ljust(name_width), *map(str.rjust, cells, widths)]
            lines.append(f"| {' | '.join(padded_cells)} |")

        lines += ["", _escape_markdown(self._caption)]
        for footnote in self._footnotes:
            address = f" <{footnote.url}>" if footnote.url else ""
            lines.append(f"<sup>{_escape_markdown(footnote.mark)}</sup> {_escape_markdown(footnote.text)}{address}")
        return "\n".join(lines) + "\n"

    def csv(self) -> str:
        """A line for each model. Every line repeats the caption, so that it can be read by itself."""
        with_margins = sorted({column for row in self.rows for column in row.margins})
        margin_headings = [f"{self.headings[column]} margin" for column in with_margins]
        fact_headings = [str(Heading(fact.key, fact.group)) for fact in self.facts]

        lines = [["Model", *map(str, self.headings), *margin_headings, "Published", "Note", "Caption", *fact_headings]]
        for row in self.rows:
            numbers = [row.scores.get(column) for column in range(len(self.headings))]
            numbers += [row.margins.get(column) for column in with_margins]
            cells = ["" if number is None else self._printed(number) for number in numbers]
            note = " ".join(f"{footnote.text} {footnote.url}".strip() for footnote in row.footnotes)
            values = [row.facts.get(column) for column in range(len(self.facts))]
            facts = ["" if value is None else f"{value:.6g}" for value in values]
            lines.append([row.name, *cells, "yes" if row.is_published else "no", note, self.description, *facts])
        return "".join(csv_lines(lines))

    @property
    def _all_headings(self) -> list[Heading]:
        return [*self.headings, *(Heading(fact.label, fact.group) for fact in self.facts)]

    def _fact_cells(self, row: TableRow) -> list[str]:
        return [fact.cell(row.facts.get(column)) for column, fact in enumerate(self.facts)]

    def _score_cells(self, row: TableRow, emphasis: Mapping[int, str], margin_form: str, dash: str) -> list[str]:
        cells = []
        for column in range(len(self.headings)):
            if column not in row.scores:
                cells.append(dash)
                continue

            cell = emphasis.get(self._place(row, column), "%s") % self._printed(row.scores[column])
            if column in row.margins:
                cell += margin_form % self._printed(row.margins[column])
            cells.append(cell)
        return cells

    def _place(self, row: TableRow, column: int) -> int:
        """1 for a column's best figure, 2 for the second best, and otherwise 0. Figures that print alike tie."""
        leading = self._leading_figures[column]
        figure = self._printed(row.scores[column])
        return leading.index(figure) + 1 if figure in leading and not row.is_baseline else 0

    @cached_property
    def _leading_figures(self) -> list[list[str]]:
        """The two highest figures of each column. Its lowest is never among them, since it beats nothing."""
        rivals = [row for row in self.rows if not row.is_baseline]

        leading = []
        for column in range(len(self.headings)):
            figures = {self._printed(row.scores[column]) for row in rivals if column in row.scores}
            all_but_lowest = sorted(figures, key=float, reverse=True)[:-1]
            leading.append(all_but_lowest[:2])
        return leading

    def _printed(self, score: float) -> str:
        return format_score(score, self.decimals)

    @property
    def _caption(self) -> str:
        places = {self._place(row, column) for row in self.rows for column in row.scores}
        if 2 in places:
            return f"{self.description} The best is in bold, and the second best is underlined."
        if 1 in places:
            return f"{self.description} The best is in bold."
        return self.description

    @property
    def _footnotes(self) -> list[Footnote]:
        return list(dict.fromkeys(footnote for row in self.rows for footnote in row.footnotes))


def _escape_markdown(text: str) -> str:
    """Make plain text safe in one cell or one line of Markdown."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return _MARKDOWN_SPECIALS.sub(r"\\\g<0>", printable.strip())
