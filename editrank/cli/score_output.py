"""The results of `editrank score`: as text for the terminal, as JSON, as CSV and as LaTeX.

The JSON and the CSV keep the models in the order in which they were found.
"""

from collections.abc import Iterator
from typing import Any

from editrank.cli.printing import headline_first, say, score_cell, table
from editrank.cli.score_judging import Scored
from editrank.evaluation.tables.joining import Choices, join
from editrank.evaluation.tables.scores import FIRST_JUDGE_ONLY, Given, Scores, model_scores_of
from editrank.protocols.arithmetic import (
    ACCURACY,
    OVERALL,
    STRICT,
    MissingRule,
    Summary,
    Totals,
    metric_in_a_sentence,
    metrics,
)
from editrank.protocols.base import Protocol
from editrank.results.case_result import CaseResult
from editrank.results.ranking import Ranking, Row
from editrank.results.result import Result
from editrank.results.spreadsheets import csv_lines
from editrank.text import format_score

_DEPENDS_ON_JUDGE = "*"


def scores_text(scored: Scored) -> str:
    """What was judged and how, the ranking, and for a single model its categories."""
    opening = _method_lines(scored)
    if scored.second:
        title, *method = _method_lines(scored.second)
        opening += [f"Second opinion: {title}", *(line for line in method if line not in opening)]

    parts = ["\n".join(opening)]
    if scored.second and scored.ranking.findings:
        parts.append("\n".join(scored.ranking.findings))
    parts.append(_ranking_table(scored.ranking))
    if len(scored.results) == 1:
        parts += _model_tables(scored.results[0])
    return "\n\n".join(parts)


def _method_lines(scored: Scored) -> list[str]:
    judging = scored.task.judging
    protocol = judging.judge.protocol

    lines = [f"{scored.task.title}, scale {protocol.total_scale}"]
    lines.append(f"{judging.trust} {scored.ranking.first.training_warning}".strip())
    for dimension in protocol.asked:
        if dimension.prompt:
            lines.append(f"{dimension.label} is asked in this site's own words: {dimension.prompt}")
    return [*lines, *scored.ranking.caveats]


def _ranking_table(ranking: Ranking) -> str:
    """A row for each model, best first, and a few lines on how to read them."""
    first = ranking.first
    labels = metrics(first.protocol)
    with_interval = headline_first(ranking.metric)
    others = [key for key in labels if key not in with_interval]

    keys = [*with_interval, *others]
    rows = [["Rank", "Could be", "Model", *(labels[key] for key in keys), "Outputs"]]
    for row in ranking.rows:
        result = row.result
        cells = [_with_margin(result, key) for key in with_interval]
        cells += [score_cell(result.values.get(key)) for key in others]
        usable = len(result.cases) - len(result.lacking)
        rows.append([str(row.place or "-"), row.range, _name_cell(row), *cells, f"{usable}/{len(result.cases)}"])

    if ranking.second:
        for cells, second_cells in zip(rows, _second_opinion_cells(ranking, ranking.second), strict=True):
            cells += second_cells

    notes = [
        f"Ranked by the {metric_in_a_sentence(first.protocol, ranking.metric)}. ± is the margin of a 95% interval.",
        "The strict score counts an edit only as far as it followed the instruction.",
    ]
    if ACCURACY in labels:
        notes.append("Accuracy is the percentage of cases with the top score on every dimension.")
    if ranking.second:
        notes.append(
            "A lead narrows a range only if it holds under both judges. "
            f"{_DEPENDS_ON_JUDGE} marks a place that depends on the judge by more than chance."
        )
    return "\n".join([table(rows, left=3), *notes])


def _second_opinion_cells(ranking: Ranking, second: Ranking) -> Iterator[list[str]]:
    """The end of the header, and then of each row."""
    yield ["Second rank", f"Second {metrics(second.first.protocol)[second.metric].lower()}"]

    result_by_name = {row.result.name: row.result for row in second.rows}
    for row in ranking.rows:
        mark = f"{_DEPENDS_ON_JUDGE} " if row.depends_on_judge else ""
        score = "-" if row.is_baseline else _with_margin(result_by_name[row.result.name], second.metric)
        yield [f"{mark}{row.second_place or '-'}", score]


def _name_cell(row: Row) -> str:
    if row.result.failures:
        return f"{row.result.name} (incomplete)"
    return f"({row.result.name})" if row.is_baseline else row.result.name


def _with_margin(result: Result, key: str) -> str:
    if not result.intervals.get(key):
        return score_cell(result.values.get(key))
    return f"{score_cell(result.values[key])} ±{score_cell(result.uncertainty.estimates[key].margin)}"


def _model_tables(result: Result) -> Iterator[str]:
    """One model's table of categories for all cases, and one more for each subset."""
    yield _totals_table(result.name, result.totals, result, _strict_scores(result))
    for subset, totals in result.subsets.items():
        # A subset of whole categories would only repeat their rows.
        splits_one = any(result.scopes[subset, key] != result.scopes["", key] for key in totals.categories)
        shown = totals if splits_one else Totals(totals.overall, {})
        yield _totals_table(f"{result.name}, {subset} only", shown, result, {})

    without_missing = result.totals_of(result.cases, MissingRule.DROP).overall
    if without_missing and result.lacking:
        yield f"With the missing outputs left out: {format_score(without_missing.overall)} overall."


def _strict_scores(result: Result) -> dict[str, float | None]:
    """By category, and under "" for all cases. It is empty unless the benchmark ranks by the strict score."""
    if result.benchmark.headline != STRICT:
        return {}
    return {"": result.strict, **result.by_category(STRICT)}


def _totals_table(title: str, totals: Totals, result: Result, strict_scores: dict[str, float | None]) -> str:
    """A row for all cases, and one for each category. A subcategory is indented under its parent."""
    if totals.overall is None:
        return f"{title}: incomplete"

    protocol = result.protocol
    header = [title, "Cases", "Overall", *(dimension.label for dimension in protocol.dimensions)]
    if strict_scores:
        header.insert(2, "Strict")
    if protocol.arithmetic.accuracy_among:
        header.append("Accuracy")
    rows = [header, _summary_row("All", totals.overall, protocol, strict_scores.get(""))]

    subcategories = {case.leaf for case in result.benchmark if case.parent}
    for key in result.benchmark.categories:
        if key in totals.categories:
            label = f"  {key}" if key in subcategories else key
            rows.append(_summary_row(label, totals.categories[key], protocol, strict_scores.get(key)))
    return table(rows)


def _summary_row(label: str, summary: Summary, protocol: Protocol, strict: float | None) -> list[str]:
    scores = [summary.overall, *(summary.dimensions.get(key) for key in protocol.keys)]
    if strict is not None:
        scores.insert(0, strict)
    if protocol.arithmetic.accuracy_among:
        scores.append(summary.accuracy)
    return [label, str(summary.count), *map(score_cell, scores)]


def scores_latex(scored: Scored) -> str:
    """The table that `editrank table --latex` makes of this run's JSON."""
    baseline = scored.ranking.baseline
    scores = Scores(
        scoring=scored.scoring,
        models=[model_scores_of(result) for result in scored.results],
        baseline=model_scores_of(baseline) if baseline else None,
    )
    joined = join([Given(scores, "these outputs")], Choices())
    for note in joined.notes:
        say(note)
    if scored.second:
        say(FIRST_JUDGE_ONLY)
    return joined.latex()


def scores_csv(scored: Scored) -> str:
    """One row for each model and case. Programs may count on the columns' order, so new ones go at the end."""
    ranking = scored.ranking
    baseline = ranking.baseline
    board = scored.task.board

    records = []
    for result in scored.results:
        row = ranking.row_of(result)
        model_columns = _model_columns(row)
        second_columns = _second_opinion_columns(row, scored.second) if scored.second else {}
        for index, case_result in enumerate(result.cases):
            case = case_result.case
            values = result.values_by_case[index]
            unchanged = baseline.values_by_case[index] if baseline else {}
            records.append(
                {
                    "model": result.name,
                    "category": case.category,
                    "id": case.id,
                    "status": case_result.status,
                    "overall": values.get(OVERALL),
                    **{key: case_result.scores.get(key) for key in result.protocol.keys},
                    **board,
                    "strict": values.get(STRICT),
                    _free_name("instruction", result.protocol): case.instruction,
                    "path": case_result.path,
                    "unchanged_overall": unchanged.get(OVERALL),
                    "unchanged_strict": unchanged.get(STRICT),
                    **model_columns,
                    **second_columns.get(case.name, {}),
                    _free_name("reasons", result.protocol): case_result.reasons,
                }
            )
    return "".join(csv_lines([list(records[0]), *(list(record.values()) for record in records)]))


def _free_name(column: str, protocol: Protocol) -> str:
    """A dimension may have the name of one of our columns, and then keeps it."""
    return f"case_{column}" if column in protocol.keys else column


def _second_opinion_columns(row: Row, second: Scored) -> dict[str, dict[str, Any]]:
    """By the name of each of the first judge's cases. Outside the second judge's sample, a case's cells are empty."""
    theirs = next(result for result in second.results if result.name == row.result.name)
    answers = {answer.case.name: answer for answer in theirs.cases}

    columns = {}
    for case in row.result.benchmark:
        answer = answers.get(case.name)
        columns[case.name] = {
            "second_judge": theirs.judge.name,
            "second_fingerprint": theirs.judge.fingerprint,
            "second_rank": row.second_place,
            "depends_on_judge": row.depends_on_judge,
            "second_status": answer.status if answer else None,
            "second_overall": answer.overall if answer else None,
            "second_strict": answer.strict if answer else None,
            "second_reasons": answer.reasons if answer else None,
        }
    return columns


def _model_columns(row: Row) -> dict[str, Any]:
    columns: dict[str, Any] = {"rank": row.place, "rank_best": row.best, "rank_worst": row.worst}
    for key in [key for key in (OVERALL, STRICT, ACCURACY) if key in metrics(row.result.protocol)]:
        low, high = row.result.intervals.get(key) or (None, None)
        columns |= {f"model_{key}": row.result.values.get(key), f"model_{key}_low": low, f"model_{key}_high": high}
    return columns


def scores_json(scored: Scored, limit: int | None, only_categories: list[str]) -> dict[str, Any]:
    """`limit` and `only_categories` say how the cases were chosen."""
    printed = _judge_json(scored) | {
        "limit": limit,
        "only_categories": only_categories,
        "hidden_cases": scored.ranking.first.benchmark.hidden_count,
    }
    if scored.second is None:
        return printed

    for result, model in zip(scored.results, printed["models"], strict=True):
        row = scored.ranking.row_of(result)
        model |= {"second_rank": row.second_place, "depends_on_judge": row.depends_on_judge}
    return printed | {"findings": scored.ranking.findings, "second_opinion": _judge_json(scored.second)}


def _judge_json(scored: Scored) -> dict[str, Any]:
    judging = scored.task.judging
    ranking = scored.ranking
    baseline = ranking.baseline
    return scored.task.board | {
        "published_as": judging.judge.facts.published_as or None,
        "prompts": judging.prompts,
        "caveats": ranking.caveats,
        "protocol": ranking.first.protocol.key,
        "ranked_by": ranking.metric,
        "scoring": scored.scoring.model_dump(),
        "models": [_model_json(ranking.row_of(result)) for result in scored.results],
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
        "reasons": result.reasons,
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
