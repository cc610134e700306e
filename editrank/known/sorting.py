"""Sorting a paper's tables by any of their columns."""

from dataclasses import dataclass, replace

from editrank.known.published import Paper, Table

#: The key of the column that holds the models' names. The other columns are a paper's `score_columns`.
MODEL = "model"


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
        return [_sorted_by_name(table, order) for table in paper.tables()]

    index = list(paper.score_columns).index(order.column)
    return [_sorted_by_score(table, index, order) for table in paper.tables()]


def _sorted_by_name(table: Table, order: Order) -> Table:
    rows = sorted(table.rows, key=lambda row: row[0].casefold(), reverse=order.descending)
    return replace(table, rows=rows)


def _sorted_by_score(table: Table, index: int, order: Order) -> Table:
    """Rows for which the paper has no figure come last in both directions."""
    with_figure = [(model, scores) for model, scores in table.rows if scores[index]]
    without_figure = [(model, scores) for model, scores in table.rows if not scores[index]]

    with_figure.sort(key=lambda row: float(row[1][index]), reverse=order.descending)
    return replace(table, rows=with_figure + without_figure)
