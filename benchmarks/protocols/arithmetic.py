"""How case scores become a table. `fmean` sums exactly, so the order of the cases cannot matter."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from statistics import fmean

from benchmarks.protocols.base import CaseScores, Protocol, Summary


class MissingRule(Enum):
    #: Ours, and the only one that ranks: a case without an output gets the scale's lowest value.
    FLOOR = "floor"
    #: The benchmark authors': such a case is left out.
    DROP = "drop"


@dataclass(frozen=True)
class Totals:
    #: None when the rule gives no figure.
    overall: Summary | None
    #: Those that hold others too.
    categories: dict[str, Summary]


def aggregate(protocol: Protocol, cases: Iterable[CaseScores], rule: MissingRule = MissingRule.FLOOR) -> Totals:
    given = list(cases)
    counted = [
        case if case.scores is not None else replace(case, scores=protocol.floor(case.keys))
        for case in given
        if case.scores is not None or rule is MissingRule.FLOOR
    ]
    groups = defaultdict(list)
    for case in counted:
        for name in filter(None, (case.parent, case.category)):
            groups[name].append(case)
    aborted = len(counted) < len(given) and not protocol.arithmetic.authors_drop_missing
    emptied = protocol.arithmetic.macro and any(case.category not in groups for case in given)
    return Totals(
        overall=summarise(protocol, counted) if counted and not aborted and not emptied else None,
        categories={name: summarise(protocol, rows) for name, rows in groups.items()},
    )


def case_overall(protocol: Protocol, scores: Mapping[str, float]) -> float:
    """On the scale of the judge's answers."""
    values = [scores[key] for key in protocol.keys if key in scores]
    return math.prod(values) ** (1 / len(values)) if protocol.arithmetic.geometric else fmean(values)


def summarise(protocol: Protocol, cases: Sequence[CaseScores]) -> Summary:
    strata = defaultdict(list)
    for case in cases:
        strata[case.category if protocol.arithmetic.macro else ""].append(case.scores or {})
    means = [_means(protocol, rows) for rows in strata.values()]
    dimensions = _means(protocol, means)
    if protocol.arithmetic.geometric:
        overall = fmean(fmean(case_overall(protocol, row) for row in rows) for rows in strata.values())
    else:
        overall = fmean(dimensions.values())
    return Summary(
        overall=_shown(protocol, overall),
        dimensions={key: _shown(protocol, mean) for key, mean in dimensions.items()},
        count=len(cases),
        accuracy=_accuracy(protocol, cases),
    )


def _means(protocol: Protocol, rows: Sequence[Mapping[str, float]]) -> dict[str, float]:
    columns = {key: [row[key] for row in rows if key in row] for key in protocol.keys}
    return {key: fmean(values) for key, values in columns.items() if values}


def _shown(protocol: Protocol, score: float) -> float:
    return 100 * protocol.scale.share(score) if protocol.arithmetic.percent else score


def _accuracy(protocol: Protocol, cases: Sequence[CaseScores]) -> float | None:
    """A score counts as the top one if it rounds to it, since some judges give fractions."""
    flawless = [
        all((case.scores or {}).get(key, -math.inf) >= protocol.scale.high - 0.5 for key in keys)
        for case in cases
        if protocol.arithmetic.accuracy_among in (keys := case.keys or protocol.keys)
    ]
    return 100 * fmean(flawless) if flawless else None
