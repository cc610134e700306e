"""A protocol's arithmetic on arrays, so that it can be done for a thousand resamples at once.

A metric is anything that a board can rank by: the overall score, the strict score, each of the protocol's
dimensions, and accuracy where the protocol has it. NaN stands for a metric that does not apply.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from editrank.protocols.arithmetic import case_overall
from editrank.protocols.base import Protocol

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
