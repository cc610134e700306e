"""The results of `editrank score` as JSON and as CSV. Both keep the models in the order in which they were found."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from editrank.errors import RefusalError
from editrank.protocols.arithmetic import OVERALL, STRICT, MissingRule, Totals
from editrank.results.ranking import Ranking, Row
from editrank.results.result import CaseResult, Result
from editrank.results.spreadsheets import csv_lines


def write_text(path: Path, text: str) -> None:
    try:
        path.write_text(text, "utf-8", newline="")
    except OSError as error:
        message = f"{path} cannot be written: {error.strerror}. The verdicts are kept for the next try."
        raise RefusalError(message) from error


def scores_csv(board: dict[str, Any], results: Sequence[Result], ranking: Ranking) -> str:
    """One row for each model and case. Programs may count on the columns' order, so new ones go at the end."""
    baseline = ranking.baseline

    records = []
    for result in results:
        model_columns = _model_columns(ranking.row_of(result))
        for index, case_result in enumerate(result.cases):
            case = case_result.case
            unchanged = baseline.cases[index] if baseline else None
            records.append(
                {
                    "model": result.name,
                    "category": case.category,
                    "id": case.id,
                    "status": case_result.status,
                    "overall": case_result.overall,
                    **{key: case_result.scores.get(key) for key in result.protocol.keys},
                    **board,
                    "strict": case_result.strict,
                    "case_instruction" if "instruction" in result.protocol.keys else "instruction": case.instruction,
                    "path": case_result.path,
                    "unchanged_overall": unchanged.overall if unchanged else None,
                    "unchanged_strict": unchanged.strict if unchanged else None,
                    **model_columns,
                }
            )
    return "".join(csv_lines([list(records[0]), *(list(record.values()) for record in records)]))


def _model_columns(row: Row) -> dict[str, Any]:
    columns: dict[str, Any] = {"rank": row.place, "rank_best": row.best, "rank_worst": row.worst}
    for key in (OVERALL, STRICT):
        low, high = row.result.intervals.get(key) or (None, None)
        columns |= {f"model_{key}": row.result.values.get(key), f"model_{key}_low": low, f"model_{key}_high": high}
    return columns


def scores_json(results: Sequence[Result], ranking: Ranking) -> dict[str, Any]:
    baseline = ranking.baseline
    return {
        "protocol": ranking.first.protocol.key,
        "ranked_by": ranking.metric,
        "models": [_model_json(ranking.row_of(result)) for result in results],
        "baseline": _model_json(ranking.row_of(baseline)) if baseline else None,
    }


def _model_json(row: Row) -> dict[str, Any]:
    result = row.result
    by_authors = result.totals_of(result.cases, MissingRule.DROP).overall
    return {
        "name": result.name,
        **_totals_json(result.totals),
        "strict": result.strict,
        "intervals": result.intervals,
        "rank": row.place,
        "rank_best": row.best,
        "rank_worst": row.worst,
        "subsets": {key: _totals_json(totals) for key, totals in result.subsets.items()},
        "authors_overall": by_authors.overall if by_authors else None,
        "cases": [_case_json(case_result) for case_result in result.cases],
    }


def _case_json(result: CaseResult) -> dict[str, Any]:
    return {
        "id": result.case.id,
        "category": result.case.category,
        "status": result.status,
        "scores": result.scores,
        "overall": result.overall,
        "strict": result.strict,
        "instruction": result.case.instruction,
        "path": result.path or None,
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
