"""The results of `editrank score`: as text for the terminal, as JSON, as CSV and as LaTeX.

The JSON and the CSV keep the models in the order in which they were found.
"""

from collections.abc import Iterator
from typing import Any

from editrank.cli.printing import headline_first, say, score_cell, table
from editrank.cli.score_judging import Scored
from editrank.evaluation.result_json import ranking_json
from editrank.evaluation.saved import loading_json
from editrank.evaluation.tables.facts import explanations, facts_of, facts_to_show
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
from editrank.results.ranking import Ranking, Row
from editrank.results.result import Result
from editrank.results.scorecard import Scorecard
from editrank.results.spreadsheets import column_name, csv_lines
from editrank.text import format_score

_DEPENDS_ON_JUDGE = "*"


def scores_text(scored: Scored) -> str:
    """What was judged and how, the ranking, and for a single model its categories."""
    opening = _method_lines(scored)
    if scored.second:
        title, *method = _method_lines(scored.second)
        opening += [f"Second opinion: {title}", *(line for line in method if line not in opening)]

    parts = ["\n".join(opening)]
    if scored.ranking.findings:
        parts.append("\n".join(scored.ranking.findings))
    parts.append(_ranking_table(scored.ranking))
    if facts := _facts_table(scored.ranking):
        parts.append(facts)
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
        asked = len(result.cases) * len(result.runs)
        usable = asked - sum(len(run.lacking) for run in result.runs)
        rows.append([str(row.place or "-"), row.range, _name_cell(row), *cells, f"{usable}/{asked}"])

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


def _facts_table(ranking: Ranking) -> str:
    """The models' times, cost, refusals and seeds. It is empty if none of those is known."""
    models = [model_scores_of(row.result) for row in ranking.rows if not row.is_baseline]
    facts = facts_to_show(models, ranking.metric)
    if not facts:
        return ""

    rows = [["Model", *(fact.label for fact in facts)]]
    for model in models:
        values = facts_of(model, ranking.metric)
        rows.append([model.name, *(fact.cell(values[fact.key]) or "-" for fact in facts)])

    notes = explanations(facts)
    if any(model.run_count > 1 for model in models):
        notes.append("With several runs, a score is their mean, and its interval covers the seeds too.")
    return "\n".join([table(rows), *notes])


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


def _with_margin(result: Scorecard, key: str) -> str:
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
        kind = "refused and missing" if result.run_facts.share_refused else "missing"
        yield f"With the {kind} outputs left out: {format_score(without_missing.overall)} overall."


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
    """One row for each model, run and case. Programs may count on the columns' order, so new ones go at the end."""
    records: list[dict[str, Any]] = []
    for result in scored.results:
        for run_index in range(len(result.runs)):
            records += _run_records(scored, scored.ranking.row_of(result), run_index)
    return "".join(csv_lines([list(records[0]), *(list(record.values()) for record in records)]))


def _run_records(scored: Scored, row: Row, run_index: int) -> Iterator[dict[str, Any]]:
    run = row.result.runs[run_index]
    protocol = run.protocol
    baseline = scored.ranking.baseline
    board = scored.task.board

    model_columns = _model_columns(row)
    second_columns = _second_opinion_columns(row, scored.second, run_index) if scored.second else {}
    model_facts = facts_of(model_scores_of(row.result), scored.ranking.metric)

    for index, answer in enumerate(run.cases):
        case = answer.case
        values = run.values_by_case[index]
        unchanged = baseline.values_by_case[index] if baseline else {}
        facts = {"cause": answer.cause, "seconds": answer.seconds, "cost": answer.cost, "usage": answer.usage}
        facts |= {"seed": run.seed, "run": run_index + 1}
        yield {
            "model": row.result.name,
            "category": case.category,
            "id": case.id,
            "status": answer.status,
            "overall": values.get(OVERALL),
            **{key: answer.scores.get(key) for key in protocol.keys},
            **board,
            "strict": values.get(STRICT),
            column_name("instruction", protocol): case.instruction,
            "path": answer.path,
            "unchanged_overall": unchanged.get(OVERALL),
            "unchanged_strict": unchanged.get(STRICT),
            **model_columns,
            **second_columns.get(case.name, {}),
            column_name("reasons", protocol): answer.reasons,
            **{column_name(key, protocol): value for key, value in facts.items()},
            **{f"model_{key}": value for key, value in model_facts.items()},
        }


def _second_opinion_columns(row: Row, second: Scored, run_index: int) -> dict[str, dict[str, Any]]:
    """By the name of each of the first judge's cases. Outside the second judge's sample, a case's cells are empty."""
    theirs = next(result for result in second.results if result.name == row.result.name)
    answers = {answer.case.name: answer for answer in theirs.runs[run_index].cases}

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
        "findings": scored.ranking.findings,
    }
    if scored.second is None:
        return printed

    for result, model in zip(scored.results, printed["models"], strict=True):
        row = scored.ranking.row_of(result)
        model |= {"second_rank": row.second_place, "depends_on_judge": row.depends_on_judge}
    return printed | {"second_opinion": _judge_json(scored.second)}


def _judge_json(scored: Scored) -> dict[str, Any]:
    ranking = scored.ranking
    of_task = scored.task.board | {"prompts": scored.task.judging.prompts}
    return of_task | ranking_json(ranking, scored.results, scored.scoring) | loading_json(ranking.first)
