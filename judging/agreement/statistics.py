"""The sound measures of agreement. `published.py` has the literature's versions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
#: {"value", "low", "high", "n"}. A figure that is not defined is None.
Estimate = dict[str, Any]

RESAMPLES = 1000
FOLDS = 5


def spearman(first: ArrayLike, second: ArrayLike) -> float:
    """NaN where either side is constant."""
    a, b = rankdata(np.asarray(first)), rankdata(np.asarray(second))
    if len(a) < 2 or a.std() == 0 or b.std() == 0:
        return float("nan")
    return float(np.corrcoef(a, b)[0, 1])


def pairs_right(human: Floats, difference: Floats, threshold: float | Floats) -> NDArray[np.bool_]:
    """`human` is 1, -1 or 0 for a tie. The judge ties when its scores are within the threshold."""
    return np.asarray(np.where(np.abs(difference) <= threshold, 0, np.sign(difference)) == human)


def tie_gains(human: Floats, difference: Floats) -> tuple[Floats, Floats]:
    """The gaps in rising order, and how many more pairs are right once all up to each count as ties."""
    order = np.argsort(np.abs(difference), kind="stable")
    gain = (human == 0).astype(float) - (human * difference > 0)
    return np.abs(difference)[order], np.cumsum(gain[order])


def best_threshold(human: Floats, difference: Floats) -> float:
    """The smallest threshold that gets the most pairs right."""
    gaps, gains = tie_gains(human, difference)
    candidates = np.unique(np.append(gaps, 0))
    return float(candidates[np.argmax(np.append(0, gains)[np.searchsorted(gaps, candidates, side="right")])])


def folds(groups: Sequence[str], count: int = FOLDS, seed: int = 0) -> Indices:
    """A fold for each row, the same for all rows of a group."""
    names, index = np.unique(groups, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(names))[index] % count


def cross_fitted_thresholds(human: Floats, difference: Floats, groups: Sequence[str]) -> Floats:
    """Each pair's tie threshold, fitted on other groups than its own."""
    fold, thresholds = folds(groups), np.zeros(len(human))
    for number in np.unique(fold):
        thresholds[fold == number] = best_threshold(human[fold != number], difference[fold != number])
    return thresholds


def estimate(measure: Callable[[Indices], float], groups: Sequence[str]) -> Estimate | None:
    """A measure of all rows, with a 95% interval from a seeded bootstrap that resamples whole groups."""
    if not len(groups) or np.isnan(value := measure(np.arange(len(groups)))):
        return None
    _, index, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    low = high = None
    if len(sizes) > 1:
        rows, random = np.arange(len(groups)), np.random.default_rng(0)
        times = random.multinomial(len(sizes), np.full(len(sizes), 1 / len(sizes)), RESAMPLES)
        low, high = np.nanpercentile([measure(np.repeat(rows, drawn[index])) for drawn in times], [2.5, 97.5]).tolist()
    return {"value": float(value), "low": low, "high": high, "n": len(groups)}


def share(right: ArrayLike, groups: Sequence[str]) -> Estimate | None:
    values = np.asarray(right, dtype=float)
    return estimate(lambda rows: float(values[rows].mean()), groups)


def correlation(first: ArrayLike, second: ArrayLike, groups: Sequence[str]) -> Estimate | None:
    a, b = np.asarray(first), np.asarray(second)
    return estimate(lambda rows: spearman(a[rows], b[rows]), groups)


def mean_of_defined(values: Sequence[float]) -> float:
    defined = [value for value in values if not np.isnan(value)]
    return float(np.mean(defined)) if defined else float("nan")


def fisher_mean(correlations: Sequence[float]) -> float:
    return float(np.tanh(mean_of_defined(np.arctanh(np.clip(correlations, -0.9999, 0.9999)).tolist())))
