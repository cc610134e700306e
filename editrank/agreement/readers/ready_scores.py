"""Reading scores that some judge gave elsewhere, from a table with a row for each score."""

from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from editrank.agreement.dimensions import as_protocol_scores, standard_name
from editrank.agreement.readers import values
from editrank.agreement.sets import OVERALL, Key
from editrank.cases.tables.decoding import log_notice
from editrank.errors import RefusalError
from editrank.protocols.base import Protocol

#: The name of a set's own file of ready scores.
BESIDE_RATINGS = "judge_scores.csv"
_SCORE_COLUMNS = ("judge", "dimension", "value", "score", "scores_json")

#: One judge's scores by output and dimension. The list holds the repeats.
_Repeats = dict[Key, dict[str, list[float]]]


def read_scores(
    table: Path, judge: str | None, protocol: Protocol | None = None, encoding: str | None = None
) -> tuple[str, dict[Key, dict[str, float]]]:
    """Return the judge's name and its scores. Repeated scores are averaged.

    `judge` is needed only where the table holds the scores of several judges.
    """
    by_judge: dict[str, _Repeats] = {}
    for where, row in values.rows(table, ("case_id", "model"), _SCORE_COLUMNS, encoding):
        key = (values.text(where, row, "case_id"), values.text(where, row, "model"))
        dimension = standard_name(str(row.get("dimension", OVERALL)))

        by_output = by_judge.setdefault(str(row.get("judge", "")), {})
        by_output.setdefault(key, {}).setdefault(dimension, []).append(_score(where, row))

    name, by_output = _choose_judge(table, by_judge, judge)
    scores = {}
    repeated = 0
    for key, by_dimension in by_output.items():
        repeated += any(len(repeats) > 1 for repeats in by_dimension.values())
        means = {dimension: fmean(repeats) for dimension, repeats in by_dimension.items()}
        scores[key] = as_protocol_scores(means, protocol)

    if repeated:
        log_notice(f"{table.name} scores {repeated:,} outputs more than once on a dimension. Their mean is used.")
    return name, scores


def _score(where: str, row: dict[str, Any]) -> float:
    """A row's score. A list of scores counts as its lowest, as in VIEScore."""
    if "scores_json" in row:
        return min(values.numbers(where, row["scores_json"]))
    return values.number(where, row.get("value", row.get("score", "")))


def _choose_judge(table: Path, by_judge: Mapping[str, _Repeats], wanted: str | None) -> tuple[str, _Repeats]:
    names = sorted(by_judge)
    if not names:
        raise RefusalError(f"{table.name} holds no scores.")
    if names == [""]:  # the table names no judge
        return wanted or table.stem, by_judge[""]

    if wanted is None and len(names) == 1:
        wanted = names[0]
    if wanted is None or wanted not in by_judge:
        raise RefusalError(f"{table.name} holds scores of {', '.join(names)}. Name one with --judge.")
    return wanted, by_judge[wanted]
