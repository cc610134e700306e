"""Ranked results as the JSON that `editrank score --json` prints and `save_results` writes."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from editrank.evaluation.tables.scores import Scoring, model_scores_of
from editrank.protocols.arithmetic import MissingRule, Totals
from editrank.results.case_result import CaseResult
from editrank.results.ranking import Ranking, Row
from editrank.results.result import Result
from editrank.results.scorecard import Scorecard


def ranking_json(ranking: Ranking, results: Sequence[Result], scoring: Scoring) -> dict[str, Any]:
    """The models keep the order of `results`."""
    baseline = ranking.baseline
    return {
        "published_as": ranking.first.judge.published_as or None,
        "caveats": ranking.caveats,
        "protocol": ranking.first.protocol.key,
        "ranked_by": ranking.metric,
        "scoring": scoring.model_dump(),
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
        **model_scores_of(result).model_dump(exclude={"name"}),
        "seed": result.seed,
        "cases_in_doubt": result.cases_in_doubt,
        "cases": [_case_json(case_result) for case_result in result.cases],
        "runs": [_run_json(run) for run in result.runs] if len(result.runs) > 1 else None,
    }


def _run_json(run: Scorecard) -> dict[str, Any]:
    return {
        "name": run.name,
        "seed": run.seed,
        **_totals_json(run.totals),
        "strict": run.strict,
        "run_facts": asdict(run.run_facts),
        "cases_in_doubt": run.cases_in_doubt,
        "cases": [_case_json(case_result) for case_result in run.cases],
    }


def _case_json(result: CaseResult) -> dict[str, Any]:
    is_one_run = len(result.runs) == 1
    return {
        "id": result.case.id,
        "category": result.case.category,
        "status": result.status,
        "scores": result.scores,
        "overall": result.overall,
        "strict": result.strict,
        "instruction": result.case.instruction,
        "path": result.path or None,
        "reasons": result.reasons,
        "note": result.note or None,
        "cause": result.cause or None,
        "seconds": result.seconds if is_one_run else None,
        "cost": result.cost if is_one_run else None,
        "usage": result.usage if is_one_run else {},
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
