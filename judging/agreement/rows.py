"""An agreement report as labelled rows, for the terminal and the judge's page alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from benchmarks.protocols.base import Protocol
from benchmarks.rounding import format_score


@dataclass(frozen=True)
class ReportRow:
    label: str
    value: str
    interval: str = ""
    count: str = ""
    #: The same measure by the published formula, where that differs.
    published: str = ""


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}"


def report_row(label: str, found: dict[str, Any] | None, published: float | None = None) -> ReportRow:
    """The row for `found`, which is a `statistics.Estimate`, or None for a figure that is not defined."""
    if found is None:
        return ReportRow(label, "not defined")
    interval = "" if found["low"] is None else f"{format_score(found['low'])} to {format_score(found['high'])}"
    return ReportRow(label, _number(found["value"]), interval, f"{found['n']:,}", _number(published))


def agreement_rows(report: dict[str, Any], protocol: Protocol) -> Iterator[ReportRow]:
    """A row for each figure that the report has."""
    labels = {dimension.key: dimension.label.lower() for dimension in protocol.dimensions}
    labels |= {"sc": "SC", "pq": "PQ"}
    for name, estimate in report["spearman"].items():
        yield report_row(f"Spearman: {labels.get(name, name)}", estimate)

    if within := report["within_model"]:
        yield ReportRow("Spearman within a model", _number(within["mean"]), published=_number(within["published"]))

    if pairs := report["pairwise"]:
        yield report_row("Pairs right, with ties", pairs["with_ties"], pairs["published_with_ties"])
        yield report_row("Pairs right, without ties", pairs["without_ties"])

    for size, figures in report["k_way"].items():
        if size != "overall":
            yield report_row(f"Whole order of {size} right", figures["accuracy"], figures["published"]["strict"])

    if report["model_order"]:
        yield report_row("Spearman of the models' order", report["model_order"])

    if raters := report["raters"]:
        yield report_row("Raters with each other: Spearman", raters["spearman"])
        yield ReportRow(
            "Raters with each other, within a model",
            _number(raters["within_model_mean"]),
            published=_number(raters["within_model_published"]),
        )
