"""Other judges' published figures, and ours under the same columns."""

import csv
from pathlib import Path
from typing import Any


def published_judges() -> list[dict[str, str]]:
    """The two tables of the README of TIGER-AI-Lab/EditReward at edb027e, merged."""
    with Path(__file__).with_name("published_judges.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def comparable_figures(report: dict[str, Any]) -> dict[str, float]:
    """An agreement report's figures under that table's columns, if it covers the whole of one of its sets."""
    found: dict[str, float | None] = {}
    if report["set"] == "ImagenHub" and report["within_model"]:
        found = {"imagenhub_spearman_x100": report["within_model"]["published"]}
    elif report["set"] == "GenAI-Bench" and report["pairwise"]:
        found = {"genai_bench_accuracy": report["pairwise"]["published_with_ties"]}
    elif report["set"] == "EditReward-Bench":
        for size, row in report["k_way"].items():
            found[f"editreward_bench_{'k' * size.isdigit()}{size}"] = row["published"]["strict"]
    return {} if report["unscored"] else {name: 100 * value for name, value in found.items() if value is not None}
