"""A protocol's arithmetic: from a case's scores to its metrics, and from many cases to a model's totals.

`fmean` sums exactly, so the order of the cases cannot change a total.

A metric is anything that a board can rank by: the overall score, the strict score, each of the protocol's
dimensions, and accuracy where the protocol has it. NaN stands for a metric that does not apply.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from statistics import fmean
from typing import Any

import numpy as np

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


Array = np.ndarray[Any, Any]

OVERALL = "overall"
STRICT = "strict"
ACCURACY = "accuracy"

_OVERALL_COLUMN = 0
_FIRST_DIMENSION_COLUMN = 2


def metrics(protocol: Protocol) -> dict[str, str]:
    """The label of each of a protocol's metrics, by its key. Arrays hold the metrics in this order."""
    labels = {OVERALL: "Overall", STRICT: "Strict score"}
    for dimension in protocol.dimensions:
        labels[dimension.key] = dimension.label
    if protocol.arithmetic.accuracy_among:
        labels[ACCURACY] = "Accuracy"
    return labels


def metric_in_a_sentence(protocol: Protocol, metric: str) -> str:
    """A metric's name as it stands in a sentence, such as "overall score" or "accuracy"."""
    if metric == ACCURACY:
        return "accuracy"
    if metric in (OVERALL, STRICT):
        return f"{metric} score"
    return f"{metrics(protocol)[metric]} score"


def case_metrics(protocol: Protocol, scores: Array) -> Array:
    """Turn scores of shape (cases, dimensions) into metrics of shape (cases, metrics), on the scale of one case."""
    overall = _case_overall(protocol, scores)
    columns = [overall, _case_strict(protocol, scores, overall), scores]

    if dimension_key := protocol.arithmetic.accuracy_among:
        # A case is accurate if all its scores round to the top one. Only the cases that have this dimension count.
        flawless = np.nanmin(scores, axis=1) >= protocol.scale.high - 0.5
        not_counted = np.isnan(scores[:, protocol.keys.index(dimension_key)])
        columns.append(np.where(not_counted, np.nan, flawless))

    return np.column_stack(columns)


def case_strict(protocol: Protocol, scores: Mapping[str, float]) -> float:
    """One case's strict score, by the arithmetic that boards use."""
    row = [scores.get(key, math.nan) for key in protocol.keys]
    values = case_metrics(protocol, np.array([row], dtype=float))[0]
    return float(values[list(metrics(protocol)).index(STRICT)])


def _case_overall(protocol: Protocol, scores: Array) -> Array:
    overall: Array
    if protocol.arithmetic.weights:
        overall = _weighted_overall(protocol, scores)
    elif protocol.arithmetic.geometric:
        dimension_counts = (~np.isnan(scores)).sum(axis=1)
        overall = np.nanprod(scores, axis=1) ** (1 / dimension_counts)
    elif protocol.arithmetic.logistic:
        overall = np.array([case_overall(protocol, _named_scores(protocol, row)) for row in scores])
    else:
        overall = np.nanmean(scores, axis=1)
    return overall


def _weighted_overall(protocol: Protocol, scores: Array) -> Array:
    """The weighted mean of each row of dimensions. The weights are shared out among those that the row has."""
    weights = np.array([protocol.arithmetic.weight(key) for key in protocol.keys]) * ~np.isnan(scores)
    shares = weights / weights.sum(axis=1, keepdims=True)

    present_scores = np.nan_to_num(scores)
    if protocol.arithmetic.geometric:
        return np.asarray(np.prod(present_scores**shares, axis=1))
    return np.asarray(np.sum(present_scores * shares, axis=1))


def _named_scores(protocol: Protocol, row: Array) -> dict[str, float]:
    return {key: score for key, score in zip(protocol.keys, row.tolist(), strict=True) if not np.isnan(score)}


def _case_strict(protocol: Protocol, scores: Array, overall: Array) -> Array:
    """The overall score, scaled down by how far the instruction was followed. Doing nothing earns little by it."""
    scale = protocol.scale
    following_columns = [protocol.keys.index(key) for key in protocol.following]
    following = np.nanmax(scores[:, following_columns], axis=1)  # Each case has at least one of them.

    strict: Array = scale.low + (overall - scale.low) * (following - scale.low) / (scale.high - scale.low)
    return strict


def totals(protocol: Protocol, values: Array, categories: Array, weights: Array) -> Array:
    """Add up the result of `case_metrics` under each row of `weights`, whose shape is (resamples, cases).

    The result has the shape (resamples, metrics), and is on the scale of totals.
    """
    arithmetic = protocol.arithmetic
    scale = protocol.scale

    # A macro average gives each category the same weight. Otherwise all cases are one group.
    groups = [categories == category for category in np.unique(categories)] if arithmetic.macro else [slice(None)]
    group_means = np.stack([_weighted_means(values[group], weights[:, group]) for group in groups])
    means = _mean_ignoring_nan(group_means)

    accuracy_column = _FIRST_DIMENSION_COLUMN + len(protocol.keys)
    if not arithmetic.by_case:
        dimension_means = means[:, _FIRST_DIMENSION_COLUMN:accuracy_column]
        means[:, _OVERALL_COLUMN] = _case_overall(protocol, dimension_means)

    if arithmetic.percent:
        means[:, :accuracy_column] = 100 * (means[:, :accuracy_column] - scale.low) / (scale.high - scale.low)
    means[:, accuracy_column:] *= 100  # Accuracy is always a percentage.
    return means


def _weighted_means(values: Array, weights: Array) -> Array:
    """Each column's mean under each row of weights. A resample that drew no case of a column keeps its plain mean."""
    present = ~np.isnan(values)
    sums = weights @ np.nan_to_num(values)
    counts = weights @ present.astype(float)

    plain_means = np.broadcast_to(_mean_ignoring_nan(values), sums.shape).copy()
    means: Array = np.divide(sums, counts, out=plain_means, where=counts > 0)
    return means


def _mean_ignoring_nan(values: Array) -> Array:
    """Like `np.nanmean` over the first axis, but with no warning where all values are NaN."""
    sums = np.nansum(values, axis=0)
    counts = (~np.isnan(values)).sum(axis=0)

    means: Array = np.divide(sums, counts, out=np.full(counts.shape, np.nan), where=counts > 0)
    return means
