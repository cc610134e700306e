"""The result tables of the benchmarks' papers. They are the authors' own runs, and are never ranked with ours."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from editrank.cases.languages import language_name
from editrank.cases.tables.limits import Row
from editrank.cases.tables.reader import raising_faults, read_table
from editrank.discovery import known_modules
from editrank.protocols import get_protocol
from editrank.protocols.base import Protocol

#: The key of the column that holds the models' names. The other columns are a paper's `score_columns`.
MODEL = "model"


@dataclass(frozen=True)
class Table:
    """A paper's results under one judge, in one language, on one subset of the cases."""

    judge: str
    language: str
    subset: str
    #: Each model's name with its scores as printed: the overall one, and then each dimension's. Best first.
    rows: list[tuple[str, list[str]]]

    @property
    def key(self) -> str:
        """The table's name in addresses and file names. No two tables of a paper share it."""
        words = re.findall(r"[a-z0-9]+", f"{self.language} {self.subset} {self.judge}".lower())
        return "-".join(words)

    @property
    def title(self) -> str:
        cases = language_name(self.language)
        if self.subset:
            cases += f", {self.subset} set"
        return f"{cases}, judged by {self.judge}"


@dataclass(frozen=True)
class Paper:
    """What a benchmark's paper reports under one protocol. Its importer's module lists them as `PAPERS`."""

    slug: str
    name: str
    protocol_key: str
    #: The data set's address, by which an imported benchmark is known to be this one.
    url: str
    arxiv: str
    #: The number of cases in each of its languages.
    case_count: int
    #: The CSV file of its figures, by language. It is empty if we do not have them.
    files: dict[str, Path] = field(default_factory=dict)
    #: Where the figures were copied from, and what a reader of them should know.
    source: str = ""
    caution: str = ""
    #: Following the instruction counts little in the overall score, so not editing scores well.
    is_lenient: bool = False

    @property
    def protocol(self) -> Protocol:
        return get_protocol(self.protocol_key)

    @property
    def score_columns(self) -> dict[str, str]:
        """The label of each column of scores, by its key, in the order of a row's scores."""
        dimensions = {dimension.key: dimension.label for dimension in self.protocol.dimensions}
        return {"overall": "Overall", **dimensions}

    def tables(self) -> list[Table]:
        score_columns = list(self.score_columns)

        rows_by_table = defaultdict(list)
        for language, file in self.files.items():
            for _, row in _rows_of(file):
                scores = [row.get(column, "") for column in score_columns]
                rows_by_table[row["judge"], language, row.get("subset", "")].append((row["model"], scores))

        tables = [Table(judge, language, subset, rows) for (judge, language, subset), rows in rows_by_table.items()]
        return [_sorted_by_score(table, 0, descending=True) for table in tables]


@cache
def _rows_of(file: Path) -> list[Row]:
    return list(raising_faults(read_table(file, ("model", "judge"))))


@cache
def papers_by_protocol() -> dict[str, Paper]:
    """The paper of every published benchmark, the newest first."""
    papers: list[Paper] = []
    for module in known_modules("importer").values():
        papers += module.PAPERS
    papers.sort(key=lambda paper: paper.arxiv, reverse=True)
    return {paper.protocol_key: paper for paper in papers}


def papers_with_figures() -> list[Paper]:
    return [paper for paper in papers_by_protocol().values() if paper.files]


def paper_of(url: str, protocol_key: str) -> Paper | None:
    """The paper of the benchmark that has this address and protocol key, if we have its figures."""
    paper = papers_by_protocol().get(protocol_key)
    return paper if paper and paper.files and paper.url == url else None


def count_difference(protocol_key: str, count: int) -> str:
    """Such as "on 55 cases, where the paper has 606". It is empty if the paper has as many."""
    paper = papers_by_protocol().get(protocol_key)
    if paper is None:
        return "on other cases"
    if count == paper.case_count:
        return ""
    return f"on {count:,} case{'' if count == 1 else 's'}, where the paper has {paper.case_count:,}"


def paper_method_sentence(name_in_paper: str, difference: str) -> str:
    """Describe scores from a paper's own judge. They are "as in the paper" only if nothing else differs either."""
    if not difference:
        return f"Judged as in the benchmark's paper, by {name_in_paper} with the authors' prompts."
    return (
        f"Judged by {name_in_paper} with the authors' prompts, but {difference}. "
        "These scores cannot be compared with the paper's."
    )


def usual_headline(protocol_key: str, url: str) -> str:
    """The score that a benchmark is ranked by unless someone chooses: "overall" or "strict".

    A lenient protocol leads with the strict score, unless its paper has made the overall score the known one.
    """
    paper = papers_by_protocol().get(protocol_key)
    return "strict" if paper and paper.is_lenient and paper.url != url else "overall"


@dataclass(frozen=True)
class Order:
    """The column that a table is sorted by, and the direction."""

    column: str
    descending: bool

    @property
    def direction(self) -> str:
        """The direction as an address gives it."""
        return "desc" if self.descending else "asc"

    def after_choosing(self, column: str) -> "Order":
        """The order that a column's heading leads to. Choosing the sorted column again turns it round."""
        if column == self.column:
            return Order(column, not self.descending)
        return _usual_order(column)


def choose_order(paper: Paper, column: str, direction: str) -> Order:
    """Read an order from a visitor's texts. An unknown column means the overall score."""
    if column != MODEL and column not in paper.score_columns:
        column = "overall"

    if direction in ("asc", "desc"):
        return Order(column, descending=direction == "desc")
    return _usual_order(column)


def _usual_order(column: str) -> Order:
    """Names go from A to Z, and scores from best to worst."""
    return Order(column, descending=column != MODEL)


def sorted_tables(paper: Paper, order: Order) -> list[Table]:
    """All of a paper's tables in one order. Rows that tie keep the order of their overall scores."""
    if order.column == MODEL:
        return [_sorted_by_name(table, order.descending) for table in paper.tables()]

    index = list(paper.score_columns).index(order.column)
    return [_sorted_by_score(table, index, order.descending) for table in paper.tables()]


def _sorted_by_name(table: Table, descending: bool) -> Table:
    rows = sorted(table.rows, key=lambda row: row[0].casefold(), reverse=descending)
    return replace(table, rows=rows)


def _sorted_by_score(table: Table, index: int, descending: bool) -> Table:
    """Rows for which the paper has no figure come last in both directions."""
    with_figure = [(model, scores) for model, scores in table.rows if scores[index]]
    without_figure = [(model, scores) for model, scores in table.rows if not scores[index]]

    with_figure.sort(key=lambda row: float(row[1][index]), reverse=descending)
    return replace(table, rows=with_figure + without_figure)
