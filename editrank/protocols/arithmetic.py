"""Adding up the scores of cases into a model's totals.

`fmean` sums exactly, so the order of the cases cannot change a total.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from statistics import fmean

from editrank.protocols import logistic
from editrank.protocols.base import CaseScores, Protocol, Scale, Summary


class MissingRule(Enum):
    """What a case without a usable output counts as."""

    #: The case gets the scale's lowest value. Ranks use only this rule.
    FLOOR = "floor"
    #: The case is left out, as in the scripts of the benchmarks' authors.
    DROP = "drop"


@dataclass(frozen=True)
class Totals:
    """One model's scores, over all cases and in each category."""

    #: None when the rule for missing outputs gives no figure.
    overall: Summary | None
    #: By category key. A parent category has a summary too, of all the cases under it.
    categories: dict[str, Summary]


def aggregate(protocol: Protocol, cases: Iterable[CaseScores], rule: MissingRule = MissingRule.FLOOR) -> Totals:
    """Add up one model's case scores, overall and by category."""
    all_cases = list(cases)

    counted_cases = []
    for case in all_cases:
        if case.scores is not None:
            counted_cases.append(case)
        elif rule is MissingRule.FLOOR:
            counted_cases.append(replace(case, scores=protocol.floor(case.keys)))

    cases_by_category = defaultdict(list)
    for case in counted_cases:
        for category in (case.parent, case.category):
            if category:
                cases_by_category[category].append(case)

    # Once cases are dropped, some authors' scripts give no figure, and a mean of categories may lack one of them.
    arithmetic = protocol.arithmetic
    authors_give_up = len(counted_cases) < len(all_cases) and not arithmetic.authors_drop_missing
    lacks_a_category = arithmetic.macro and any(case.category not in cases_by_category for case in all_cases)
    has_overall = bool(counted_cases) and not authors_give_up and not lacks_a_category

    return Totals(
        overall=summarise(protocol, counted_cases) if has_overall else None,
        categories={category: summarise(protocol, members) for category, members in cases_by_category.items()},
    )


def case_overall(protocol: Protocol, scores: Mapping[str, float]) -> float:
    """One case's overall score, on the scale of the judge's answers."""
    values = [scores[key] for key in protocol.keys if key in scores]
    if protocol.arithmetic.weights:
        return _weighted_mean(protocol, scores)
    if protocol.arithmetic.geometric:
        return float(math.prod(values) ** (1 / len(values)))
    if protocol.arithmetic.logistic:
        return _logistic_mean(values, protocol.scale)
    return fmean(values)


def _weighted_mean(protocol: Protocol, scores: Mapping[str, float]) -> float:
    """The weights are shared out among the dimensions that are present."""
    weights = {key: protocol.arithmetic.weight(key) for key in protocol.keys if key in scores}
    total_weight = math.fsum(weights.values())
    if protocol.arithmetic.geometric:
        return float(math.prod(scores[key] ** (weight / total_weight) for key, weight in weights.items()))
    return math.fsum(scores[key] * weight for key, weight in weights.items()) / total_weight


def _logistic_mean(scores: Sequence[float], scale: Scale) -> float:
    """The score that shows the mean of the rewards behind these scores."""
    if min(scores) <= scale.low:
        return float(scale.low)
    if max(scores) >= scale.high:
        return float(scale.high)

    mean_reward = fmean(logistic.to_reward(score, scale) for score in scores)
    return logistic.to_score(mean_reward, scale)


def summarise(protocol: Protocol, cases: Sequence[CaseScores]) -> Summary:
    """Add up one group of cases, all of which have scores."""
    # Every stratum weighs the same. With a macro average each category is one, and otherwise there is only one.
    strata = defaultdict(list)
    for case in cases:
        stratum = case.category if protocol.arithmetic.macro else ""
        strata[stratum].append(case.scores or {})

    stratum_means = [_dimension_means(protocol, rows) for rows in strata.values()]
    dimension_means = _dimension_means(protocol, stratum_means)

    if protocol.arithmetic.by_case:
        overall = fmean(_mean_case_overall(protocol, rows) for rows in strata.values())
    else:
        overall = case_overall(protocol, dimension_means)

    return Summary(
        overall=_on_total_scale(protocol, overall),
        dimensions={key: _on_total_scale(protocol, mean) for key, mean in dimension_means.items()},
        count=len(cases),
        accuracy=_accuracy(protocol, cases),
    )


def _dimension_means(protocol: Protocol, rows: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Each dimension's mean over the rows that have it. A dimension that no row has is left out."""
    means = {}
    for key in protocol.keys:
        values = [row[key] for row in rows if key in row]
        if values:
            means[key] = fmean(values)
    return means


def _mean_case_overall(protocol: Protocol, rows: Sequence[Mapping[str, float]]) -> float:
    return fmean(case_overall(protocol, row) for row in rows)


def _on_total_scale(protocol: Protocol, score: float) -> float:
    return 100 * protocol.scale.share(score) if protocol.arithmetic.percent else score


def _accuracy(protocol: Protocol, cases: Sequence[CaseScores]) -> float | None:
    """The percentage of cases with the top score on every dimension. None where the protocol has no accuracy."""
    # Some judges give fractions, so a score counts as the top one if it rounds to it.
    threshold = protocol.scale.high - 0.5

    flawless = []
    for case in cases:
        keys = case.keys or protocol.keys
        if protocol.arithmetic.accuracy_among in keys:
            scores = case.scores or {}
            flawless.append(all(key in scores and scores[key] >= threshold for key in keys))

    return 100 * fmean(flawless) if flawless else None
