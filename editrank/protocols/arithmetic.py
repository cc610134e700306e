"""A protocol's arithmetic: from a case's scores to its metrics, and from many cases to a model's totals.

A metric is anything that a board can rank by: the overall score, the strict score, each of the protocol's
dimensions, and accuracy where the protocol has it. NaN stands for a metric that does not apply.

It all works on arrays, so that the same code gives one total or a thousand resamples of it. Totals are summed
exactly, so the order of the cases cannot change them.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from statistics import fmean
from typing import Any, TypeVar

import numpy as np

from editrank.protocols import logistic
from editrank.protocols.base import Protocol, Scale

Array = np.ndarray[Any, Any]
Name = TypeVar("Name")

OVERALL = "overall"
STRICT = "strict"
ACCURACY = "accuracy"

_OVERALL_COLUMN = 0
_FIRST_DIMENSION_COLUMN = 2


class MissingRule(Enum):
    """What a case without a usable output counts as."""

    #: The case gets the scale's lowest value. Ranks use only this rule.
    FLOOR = "floor"
    #: The case is left out, as in the scripts of the benchmarks' authors.
    DROP = "drop"


@dataclass(frozen=True)
class CaseScores:
    """A case's scores by dimension, or None where it has no usable output."""

    category: str
    scores: Mapping[str, float] | None
    #: The dimensions that apply to the case. Empty means all.
    keys: tuple[str, ...] = ()
    #: The parent of its category, if that has one.
    parent: str = ""


@dataclass(frozen=True)
class Summary:
    """The totals of a group of cases."""

    #: The total of each metric that applies to at least one of the cases.
    values: dict[str, float]
    count: int

    @property
    def overall(self) -> float:
        return self.values[OVERALL]

    @property
    def accuracy(self) -> float | None:
        return self.values.get(ACCURACY)

    @property
    def dimensions(self) -> dict[str, float]:
        return only_dimensions(self.values)


@dataclass(frozen=True)
class Totals:
    """One model's scores, over all cases and in each category."""

    #: None when the rule for missing outputs gives no figure.
    overall: Summary | None
    #: By category key. A parent category has a summary too, of all the cases under it.
    categories: dict[str, Summary]


def metrics(protocol: Protocol) -> dict[str, str]:
    """The label of each of a protocol's metrics, by its key. Arrays hold the metrics in this order."""
    labels = {OVERALL: "Overall", STRICT: "Strict score"}
    for dimension in protocol.dimensions:
        labels[dimension.key] = dimension.label
    if protocol.arithmetic.accuracy_among:
        labels[ACCURACY] = "Accuracy"
    return labels


def metric_index(protocol: Protocol, metric: str) -> int:
    """Where an array holds this metric."""
    return list(metrics(protocol)).index(metric)


def metric_scale(protocol: Protocol, metric: str) -> Scale:
    """The scale of a metric's totals. Accuracy is always a percentage."""
    return Scale(0, 100) if metric == ACCURACY else protocol.total_scale


def metric_in_a_sentence(protocol: Protocol, metric: str) -> str:
    """A metric's name as it stands in a sentence, such as "overall score" or "accuracy"."""
    if metric == ACCURACY:
        return "accuracy"
    if metric in (OVERALL, STRICT):
        return f"{metric} score"
    return f"{metrics(protocol)[metric]} score"


def only_dimensions(values: Mapping[str, float]) -> dict[str, float]:
    """Leave out the metrics that are made from the dimensions."""
    return {key: value for key, value in values.items() if key not in (OVERALL, STRICT, ACCURACY)}


def mean_by_key(runs: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """The mean of each score that all of these runs have."""
    return {key: fmean(run[key] for run in runs) for key in runs[0] if all(key in run for run in runs)}


def score_array(protocol: Protocol, cases: Iterable[Mapping[str, float]]) -> Array:
    """Put each case's scores in an array of shape (cases, dimensions)."""
    keys = protocol.keys
    rows = [[scores.get(key, math.nan) for key in keys] for scores in cases]
    return np.array(rows, dtype=float).reshape(-1, len(keys))


def case_overall(protocol: Protocol, scores: Mapping[str, float]) -> float:
    """One case's overall score, on the scale of the judge's answers. For many cases, this is the slow way."""
    return float(_overall(protocol, score_array(protocol, [scores]))[0])


def with_overalls(protocol: Protocol, cases: Mapping[Name, Mapping[str, float]]) -> dict[Name, dict[str, float]]:
    """Add its overall score to each case's scores."""
    overalls = _overall(protocol, score_array(protocol, cases.values())).tolist()
    return {name: {**cases[name], OVERALL: overall} for name, overall in zip(cases, overalls, strict=True)}


def metric_values(protocol: Protocol, cases: Sequence[Mapping[str, float]]) -> list[dict[str, float]]:
    """Each case's metrics by their keys, with NaN for one that does not apply. A case without scores has none."""
    keys = list(metrics(protocol))
    rows = iter(case_metrics(protocol, score_array(protocol, filter(None, cases))).tolist())
    return [dict(zip(keys, next(rows), strict=True)) if scores else {} for scores in cases]


def case_metrics(protocol: Protocol, scores: Array, applies: Array | None = None) -> Array:
    """Turn scores of shape (cases, dimensions) into metrics of shape (cases, metrics), on the scale of one case.

    `applies` says which dimensions apply to each case. By default they are those that it has a score for.
    """
    overall = _overall(protocol, scores)
    columns = [overall, _strict(protocol, scores, overall), scores]
    if protocol.arithmetic.accuracy_among:
        columns.append(_accuracy(protocol, scores, ~np.isnan(scores) if applies is None else applies))
    return np.column_stack(columns)


def _overall(protocol: Protocol, scores: Array) -> Array:
    """The overall score of each row of dimensions."""
    arithmetic = protocol.arithmetic
    overall = _mean_of_dimensions(protocol, scores)

    if arithmetic.halved_by:
        # Some judges give fractions, so a score counts as the lowest one if it rounds to it.
        is_lowest = scores[:, protocol.keys.index(arithmetic.halved_by)] < protocol.scale.low + 0.5
        overall = np.where(is_lowest, np.maximum(overall / 2, protocol.scale.low), overall)

    if arithmetic.case_decimals is not None:
        # The authors' scripts use Python's `round`, and NumPy's differs from it near a half.
        overall = np.array([round(score, arithmetic.case_decimals) for score in overall.tolist()])
    return overall


def _dimension_weights(protocol: Protocol, present: Array) -> Array:
    """The weight of each dimension in each row, given which of them the row has."""
    arithmetic = protocol.arithmetic
    usual_weights = np.array([arithmetic.weight(key) for key in protocol.keys], dtype=float)
    weights: Array = present * usual_weights

    if arithmetic.spare_weight_to:
        column = protocol.keys.index(arithmetic.spare_weight_to)
        spare_weights = _exact_sum((~present * usual_weights).T)
        weights[:, column] += present[:, column] * spare_weights
    return weights


def _mean_of_dimensions(protocol: Protocol, scores: Array) -> Array:
    """The protocol's kind of mean, over the dimensions that each row has."""
    arithmetic = protocol.arithmetic
    present = ~np.isnan(scores)

    if arithmetic.weights or arithmetic.spare_weight_to:
        weights = _dimension_weights(protocol, present)
        total_weights = _exact_sum(weights.T)
        present_scores = np.where(present, scores, 0)
        if arithmetic.geometric:
            return np.asarray(np.float_power(present_scores, weights / total_weights[:, None]).prod(axis=1))
        return np.asarray(_exact_sum((present_scores * weights).T) / total_weights)

    if arithmetic.geometric:
        # Unlike `power`, `float_power` gives the same last bit on every processor.
        return np.asarray(np.float_power(np.where(present, scores, 1).prod(axis=1), 1 / present.sum(axis=1)))
    if arithmetic.logistic:
        return np.array([_logistic_mean(row, protocol.scale) for row in scores.tolist()])
    return _mean(scores.T)


def _logistic_mean(row: list[float], scale: Scale) -> float:
    """The score that shows the mean of the rewards behind these scores."""
    scores = [score for score in row if not math.isnan(score)]
    if min(scores) <= scale.low:
        return float(scale.low)
    if max(scores) >= scale.high:
        return float(scale.high)

    mean_reward = fmean([logistic.to_reward(score, scale) for score in scores])
    return logistic.to_score(mean_reward, scale)


def _strict(protocol: Protocol, scores: Array, overall: Array) -> Array:
    """The overall score, scaled down by how far the instruction was followed. Doing nothing earns little by it."""
    scale = protocol.scale
    following_columns = [protocol.keys.index(key) for key in protocol.following]
    following = np.fmax.reduce(scores[:, following_columns], axis=1)  # It skips those that a case does not have.

    strict: Array = scale.low + (overall - scale.low) * (following - scale.low) / (scale.high - scale.low)
    return strict


def _accuracy(protocol: Protocol, scores: Array, applies: Array) -> Array:
    """1 for a case with the top score on every dimension, and else 0. Only the cases of `accuracy_among` count."""
    # Some judges give fractions, so a score counts as the top one if it rounds to it.
    is_top = scores >= protocol.scale.high - 0.5
    is_flawless = is_top.all(axis=1, where=applies)

    is_counted = applies[:, protocol.keys.index(protocol.arithmetic.accuracy_among)]
    return np.where(is_counted, is_flawless, np.nan)


def aggregate(protocol: Protocol, cases: Iterable[CaseScores], rule: MissingRule = MissingRule.FLOOR) -> Totals:
    """Add up one model's case scores, overall and by category."""
    all_cases = list(cases)
    counted = [case for case in all_cases if case.scores is not None or rule is MissingRule.FLOOR]
    if not counted:
        return Totals(None, {})

    scores = [protocol.floor(case.keys) if case.scores is None else case.scores for case in counted]
    keys = protocol.keys
    applies = np.array([[not case.keys or key in case.keys for key in keys] for case in counted])
    values = case_metrics(protocol, score_array(protocol, scores), applies)
    categories = np.array([case.category for case in counted])

    members = defaultdict(list)
    for index, case in enumerate(counted):
        for category in filter(None, (case.parent, case.category)):
            members[category].append(index)

    # Once cases are dropped, some authors' scripts give no figure, and a mean of categories may lack one of them.
    arithmetic = protocol.arithmetic
    authors_give_up = len(counted) < len(all_cases) and not arithmetic.authors_drop_missing
    lacks_a_category = arithmetic.macro and any(case.category not in members for case in all_cases)

    return Totals(
        overall=None if authors_give_up or lacks_a_category else _summary(protocol, values, categories),
        categories={key: _summary(protocol, values[rows], categories[rows]) for key, rows in members.items()},
    )


def _summary(protocol: Protocol, values: Array, categories: Array) -> Summary:
    by_metric = zip(metrics(protocol), totals(protocol, values, categories)[0].tolist(), strict=True)
    return Summary({key: total for key, total in by_metric if not math.isnan(total)}, len(values))


def totals(protocol: Protocol, values: Array, categories: Array, weights: Array | None = None) -> Array:
    """Add up the result of `case_metrics` under each row of `weights`, whose shape is (resamples, cases).

    The result has the shape (resamples, metrics), and is on the scale of totals. Without `weights` it has one row.
    """
    arithmetic = protocol.arithmetic
    accuracy_column = _FIRST_DIMENSION_COLUMN + len(protocol.keys)

    means = _group_means(protocol, values, weights)
    if arithmetic.macro:
        # Every category weighs the same, whatever its number of cases. Accuracy stays a share of all the cases.
        category_means = []
        for category in np.unique(categories):
            members = categories == category
            category_weights = None if weights is None else weights[:, members]
            category_means.append(_group_means(protocol, values[members, :accuracy_column], category_weights))
        means[:, :accuracy_column] = _mean(np.stack(category_means))

    if not arithmetic.by_case and not arithmetic.pooled:
        means[:, _OVERALL_COLUMN] = _overall(protocol, means[:, _FIRST_DIMENSION_COLUMN:accuracy_column])

    if arithmetic.percent:
        scale = protocol.scale
        means[:, :accuracy_column] = 100 * ((means[:, :accuracy_column] - scale.low) / (scale.high - scale.low))
    means[:, accuracy_column:] *= 100  # Accuracy is always a percentage.
    return means


def _group_means(protocol: Protocol, values: Array, weights: Array | None) -> Array:
    """Each metric's mean under each row of weights. A resample that drew no case of a metric keeps its plain mean."""
    present = ~np.isnan(values)
    counts = present.astype(float)
    if protocol.arithmetic.pooled:
        # In the overall and the strict score, a case counts once for each of its scores.
        has_dimension = present[:, _FIRST_DIMENSION_COLUMN : _FIRST_DIMENSION_COLUMN + len(protocol.keys)]
        counts[:, :_FIRST_DIMENSION_COLUMN] *= _exact_sum(_dimension_weights(protocol, has_dimension).T)[:, None]
    terms = np.where(present, values, 0) * counts

    plain_means = _quotient(_column_sums(terms), _column_sums(counts), otherwise=math.nan)
    if weights is None:
        return plain_means
    return _quotient(weights @ terms, weights @ counts, otherwise=plain_means)


def _column_sums(terms: Array) -> Array:
    """The exact sum of each column, as one row."""
    return np.array([[math.fsum(column) for column in terms.T.tolist()]])


def _mean(terms: Array) -> Array:
    """The mean over the first axis, without the NaNs. It is NaN where there is nothing else."""
    present = ~np.isnan(terms)
    return _quotient(_exact_sum(np.where(present, terms, 0)), present.sum(axis=0), otherwise=math.nan)


def _quotient(sums: Array, counts: Array, otherwise: Array | float) -> Array:
    quotient: Array = np.divide(sums, counts, out=np.full(sums.shape, otherwise), where=counts > 0)
    return quotient


def _exact_sum(terms: Array) -> Array:
    """Add up a few arrays as `math.fsum` adds numbers. This is Knuth's two-sum: it keeps what each step rounds off."""
    total: Array = terms[0]
    rounded_off = 0.0
    for term in terms[1:]:
        new_total = total + term
        added = new_total - total
        rounded_off += (total - (new_total - added)) + (term - added)
        total = new_total
    return total + rounded_off
