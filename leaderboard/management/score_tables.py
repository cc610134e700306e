"""The results of `editrank score` as tables for the terminal."""

from collections.abc import Iterator

from editrank.cli.printing import headline_first, score_cell, table
from editrank.protocols.arithmetic import STRICT, MissingRule, Totals, metrics
from editrank.protocols.base import Protocol, Summary
from editrank.results.ranking import Ranking, Row
from editrank.results.result import Result
from editrank.text import format_score


def ranking_table(ranking: Ranking) -> str:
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

    notes = [
        f"Ranked by the {ranking.metric} score. ± is the margin of a 95% interval.",
        "The strict score counts an edit only as far as it followed the instruction.",
    ]
    return "\n".join([table(rows, left=3), *notes])


def _name_cell(row: Row) -> str:
    if row.result.failures:
        return f"{row.result.name} (incomplete)"
    return f"({row.result.name})" if row.is_baseline else row.result.name


def _with_margin(result: Result, key: str) -> str:
    if not result.intervals.get(key):
        return score_cell(result.values.get(key))
    return f"{score_cell(result.values[key])} ±{score_cell(result.uncertainty.estimates[key].margin)}"


def model_tables(result: Result) -> Iterator[str]:
    """One model's table of categories for all cases, and one more for each subset."""
    yield _totals_table(result.name, result.totals, result, _strict_scores(result))
    for subset, totals in result.subsets.items():
        yield _totals_table(f"{result.name}, {subset} only", totals, result, {})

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
