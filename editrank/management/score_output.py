"""The results of `editrank score` as tables for the terminal, as JSON and as CSV."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.errors import RefusalError
from benchmarks.protocols.arithmetic import Totals, case_overall
from benchmarks.protocols.base import Protocol, Summary
from benchmarks.rounding import format_score
from editrank.management.printing import table
from judging.models import Judge
from judging.services.papers import published_as
from leaderboard.standings.spreadsheets import csv_lines
from leaderboard.uploads.local_scoring import ModelScores


def write_csv(path: Path, board: dict[str, Any], models: list[ModelScores], protocol: Protocol) -> None:
    """Write one row for each model and case. Every row ends with the board's details."""
    rows: list[list[object]] = [["model", "category", "id", "status", "overall", *protocol.keys, *board]]
    for model in models:
        for result in model.results:
            case = result.case
            overall = case_overall(protocol, result.scores) if result.scores else None
            scores = [result.scores.get(key) for key in protocol.keys]
            rows.append([model.name, case.category.folder, case.key, result.status, overall, *scores, *board.values()])

    try:
        path.write_text("".join(csv_lines(rows)), "utf-8", newline="")
    except OSError as error:
        message = f"{path} cannot be written: {error.strerror}. The verdicts are kept for the next try."
        raise RefusalError(message) from error


def scores_json(judge: Judge, models: list[ModelScores]) -> dict[str, Any]:
    return {
        "published_as": published_as(judge) or None,
        "prompts": judge.prompts,
        "models": [_model_json(model) for model in models],
    }


def _model_json(model: ModelScores) -> dict[str, Any]:
    cases = [
        {
            "id": result.case.key,
            "category": result.case.category.folder,
            "status": result.status,
            "scores": result.scores,
        }
        for result in model.results
    ]
    return {
        "name": model.name,
        **_totals_json(model.totals),
        "subsets": {key: _totals_json(totals) for key, totals in model.subsets.items()},
        "authors_overall": model.authors.overall.overall if model.authors.overall else None,
        "cases": cases,
    }


def _totals_json(totals: Totals) -> dict[str, Any]:
    all_cases = totals.overall
    return {
        "overall": all_cases.overall if all_cases else None,
        "dimensions": all_cases.dimensions if all_cases else {},
        "accuracy": all_cases.accuracy if all_cases else None,
        "categories": {key: summary.overall for key, summary in totals.categories.items()},
        "category_dimensions": {key: summary.dimensions for key, summary in totals.categories.items()},
    }


def model_tables(model: ModelScores, protocol: Protocol) -> Iterator[str]:
    """One model's table for all cases, and one more for each subset."""
    parents = {}
    for result in model.results:
        category = result.case.category
        if category.parent:
            parents[category.key] = category.parent.key

    yield _totals_table(model.name, model.totals, parents, protocol)
    for subset, totals in model.subsets.items():
        yield _totals_table(f"{model.name}, {subset} only", totals, parents, protocol)

    authors = model.authors.overall
    if authors and authors.count < len(model.results):
        overall = format_score(authors.overall)
        yield f"With the missing outputs left out, as the authors' script does: {overall} overall."


def _totals_table(title: str, totals: Totals, parents: dict[str, str], protocol: Protocol) -> str:
    """A row for all cases, and one for each category. A subcategory is indented under its parent."""
    if totals.overall is None:
        return f"{title}: incomplete"

    header = [title, "Cases", "Overall", *(dimension.label for dimension in protocol.dimensions)]
    if protocol.arithmetic.accuracy_among:
        header.append("Accuracy")
    rows = [header, _summary_row("All", totals.overall, protocol)]

    positions = {key: position for position, key in enumerate(totals.categories)}
    grouped_by_parent = sorted(totals.categories, key=lambda key: positions[parents.get(key) or key])
    for key in grouped_by_parent:
        label = f"  {key}" if key in parents else key
        rows.append(_summary_row(label, totals.categories[key], protocol))
    return table(rows)


def _summary_row(label: str, summary: Summary, protocol: Protocol) -> list[str]:
    scores = [summary.overall, *(summary.dimensions.get(key) for key in protocol.keys)]
    if protocol.arithmetic.accuracy_among:
        scores.append(summary.accuracy)
    return [label, str(summary.count), *map(score_cell, scores)]


def score_cell(score: float | None) -> str:
    """A score with two decimals, or a dash where the dimension does not apply."""
    return "-" if score is None else format_score(score)
