"""Scores that some judge gave elsewhere, as a long table."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean

from benchmarks.errors import RefusalError
from benchmarks.importers.tables import read_rows
from judging.agreement.readers import values
from judging.agreement.sets import OVERALL, Key, with_overall

#: A set's own file of ready scores.
BESIDE_RATINGS = "judge_scores.csv"


def read_scores(table: Path, judge: str | None) -> tuple[str, dict[Key, dict[str, float]]]:
    """The judge's name and scores. A list of scores counts as its lowest, as in VIEScore; repeats are averaged."""
    found: dict[str, dict[Key, dict[str, list[float]]]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for where, row in read_rows(table, ("case_id", "model")):
        key = (values.text(where, row, "case_id"), values.text(where, row, "model"))
        if "scores_json" in row:
            value = min(values.numbers(where, row["scores_json"]))
        else:
            value = values.number(where, row.get("value", row.get("score", "")))
        found[str(row.get("judge", ""))][key][values.dimension(str(row.get("dimension", OVERALL)))].append(value)
    if not found:
        raise RefusalError(f"{table.name} holds no scores.")
    if list(found) == [""]:
        name, rows = judge or table.stem, found[""]
    elif judge in found or (judge is None and len(found) == 1):
        name = judge or next(iter(found))
        rows = found[name]
    else:
        raise RefusalError(f"{table.name} holds scores of {', '.join(sorted(found))}. Name one with --judge.")
    return name, {key: with_overall({one: fmean(given[one]) for one in given}) for key, given in rows.items()}
