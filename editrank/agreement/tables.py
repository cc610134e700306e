"""An agreement report as labelled rows, and beside the published figures of other judges."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from editrank.protocols.base import Protocol
from editrank.text import format_score


@dataclass(frozen=True)
class ReportRow:
    label: str
    value: str
    interval: str = ""
    count: str = ""
    #: The same measure by the published formula, where that differs.
    published: str = ""


def _rounded(value: float | None, decimals: int) -> str:
    return "" if value is None else format_score(value, decimals)


def _report_row(
    label: str, found: dict[str, Any] | None, published: float | None = None, decimals: int = 4
) -> ReportRow:
    """The row for `found`, which is a `statistics.Estimate`, or None for a figure that is not defined."""
    if found is None:
        return ReportRow(label, "not defined")
    interval = "" if found["low"] is None else f"{format_score(found['low'])} to {format_score(found['high'])}"
    return ReportRow(
        label, _rounded(found["value"], decimals), interval, f"{found['n']:,}", _rounded(published, decimals)
    )


def agreement_rows(report: dict[str, Any], protocol: Protocol, decimals: int = 4) -> Iterator[ReportRow]:
    """A row for each figure that the report has. "Agreement" is Spearman's rank correlation."""
    row = partial(_report_row, decimals=decimals)
    number = partial(_rounded, decimals=decimals)

    labels = {dimension.key: dimension.label.lower() for dimension in protocol.dimensions}
    labels |= {"sc": "semantic consistency", "pq": "perceptual quality", "overall": "the overall score"}
    for name, estimate in report["spearman"].items():
        yield row(f"Agreement on {labels.get(name, name)}", estimate)

    if within := report["within_model"]:
        label = "Agreement among one model's edits"
        yield ReportRow(label, number(within["mean"]), published=number(within["published"]))

    if report["model_order"]:
        yield row("Agreement on the order of the models", report["model_order"])

    if pairs := report["pairwise"]:
        yield row("Picks the better of two edits", pairs["without_ties"])
        yield row("Picks the better of two, or calls a tie", pairs["with_ties"], pairs["published_with_ties"])

    for size, figures in report["k_way"].items():
        if size != "overall":
            yield row(
                f"Puts {size} edits in exactly the right order", figures["accuracy"], figures["published"]["strict"]
            )

    if raters := report["raters"]:
        # Several ratings by a model are one model asked again, which shows that it is steady and not that it is right.
        who = (
            "People with each other" if report["rated_by"] == "people" else "The rating model with itself, asked again"
        )
        yield row(who, raters["spearman"])
        yield ReportRow(
            f"{who}, among one model's edits",
            number(raters["within_model_mean"]),
            published=number(raters["within_model_published"]),
        )


def published_judges() -> list[dict[str, str]]:
    """The two tables of the README of TIGER-AI-Lab/EditReward at edb027e, merged."""
    with Path(__file__).with_name("published_judges.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def comparable_figures(report: dict[str, Any]) -> dict[str, float]:
    """An agreement report's figures under the columns of the published table, times 100.

    It is empty unless the report covers the whole of one of that table's sets.
    """
    if report["unscored"]:
        return {}

    figures: dict[str, float | None] = {}
    if report["set"] == "ImagenHub" and report["within_model"]:
        figures["imagenhub_spearman_x100"] = report["within_model"]["published"]
    elif report["set"] == "GenAI-Bench" and report["pairwise"]:
        figures["genai_bench_accuracy"] = report["pairwise"]["published_with_ties"]
    elif report["set"] == "EditReward-Bench":
        for size, row in report["k_way"].items():
            column = "overall" if size == "overall" else f"k{size}"
            figures[f"editreward_bench_{column}"] = row["published"]["strict"]

    return {name: 100 * value for name, value in figures.items() if value is not None}
