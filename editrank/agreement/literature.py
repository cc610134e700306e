"""The published figures of other judges, and our own figures under the same columns."""

import csv
from pathlib import Path
from typing import Any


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
