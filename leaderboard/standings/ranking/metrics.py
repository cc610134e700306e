"""A protocol's arithmetic on arrays, so that it can be done for a thousand resamples at once."""

from typing import Any

import numpy as np

from benchmarks.protocols.base import Protocol

Array = np.ndarray[Any, Any]
OVERALL, STRICT, ACCURACY = "overall", "strict", "accuracy"


def metrics(protocol: Protocol) -> dict[str, str]:
    """All that a board can rank by, with its label. Arrays hold them in this order."""
    accuracy = {ACCURACY: "Accuracy"} if protocol.arithmetic.accuracy_among else {}
    return {OVERALL: "Overall", STRICT: "Strict", **{one.key: one.label for one in protocol.dimensions}, **accuracy}


def case_metrics(protocol: Protocol, scores: Array) -> Array:
    """From (cases, dimensions) to (cases, metrics), on a case's scale. NaN is what does not apply to a case."""
    scale, applying = protocol.scale, (~np.isnan(scores)).sum(axis=1)
    overall = (
        np.nanprod(scores, axis=1) ** (1 / applying) if protocol.arithmetic.geometric else np.nanmean(scores, axis=1)
    )
    following = np.nanmax(scores[:, [protocol.keys.index(key) for key in protocol.following]], axis=1)
    columns = [overall, scale.low + (overall - scale.low) * (following - scale.low) / (scale.high - scale.low), scores]
    if among := protocol.arithmetic.accuracy_among:
        flawless = np.nanmin(scores, axis=1) >= scale.high - 0.5
        columns.append(np.where(np.isnan(scores[:, protocol.keys.index(among)]), np.nan, flawless))
    return np.column_stack(columns)


def totals(protocol: Protocol, values: Array, categories: Array, weights: Array) -> Array:
    """From `case_metrics` and (resamples, cases) to (resamples, metrics), on the scale of totals."""
    groups = [categories == one for one in np.unique(categories)] if protocol.arithmetic.macro else [slice(None)]
    found = _mean_of_present(np.stack([_means(values[group], weights[:, group]) for group in groups]))
    shown = 2 + len(protocol.keys)
    if not protocol.arithmetic.geometric:
        found[:, 0] = _mean_of_present(found[:, 2:shown].T)
    if protocol.arithmetic.percent:
        found[:, :shown] = 100 * (found[:, :shown] - protocol.scale.low) / (protocol.scale.high - protocol.scale.low)
    found[:, shown:] *= 100
    return found


def _means(values: Array, weights: Array) -> Array:
    """A resample that has drawn no case of a column keeps that column's own mean."""
    present = ~np.isnan(values)
    sums, counts = weights @ np.nan_to_num(values), weights @ present.astype(float)
    means: Array = np.divide(
        sums, counts, out=np.broadcast_to(_mean_of_present(values), sums.shape).copy(), where=counts > 0
    )
    return means


def _mean_of_present(values: Array) -> Array:
    counts = (~np.isnan(values)).sum(axis=0)
    means: Array = np.divide(np.nansum(values, axis=0), counts, out=np.full(counts.shape, np.nan), where=counts > 0)
    return means
