"""The measures of agreement that we rely on. `published.py` has the literature's versions, for comparison.

For pairs of outputs, `human` is 1 where the raters prefer the first, -1 where they prefer the second, and 0 for a
tie. `difference` is the judge's score for the first less its score for the second. A group is the rows of one source
picture, which are not independent of each other.
"""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
#: A figure with its 95% interval and its number of rows, under the keys "value", "low", "high" and "n".
Estimate = dict[str, Any]
#: The judge's scores for some outputs in the raters' order, and whether the raters tied them.
Ranked = tuple[Sequence[float], bool]

RESAMPLES = 1000
FOLDS = 5


def spearman(first: ArrayLike, second: ArrayLike) -> float:
    """Spearman's rank correlation. It is NaN where either side is constant."""
    first_ranks = rankdata(np.asarray(first))
    second_ranks = rankdata(np.asarray(second))
    if len(first_ranks) < 2 or first_ranks.std() == 0 or second_ranks.std() == 0:
        return float("nan")
    return float(np.corrcoef(first_ranks, second_ranks)[0, 1])


def preferences(rankings: Sequence[Ranked]) -> tuple[Floats, Floats]:
    """`human` and `difference` for every pair of outputs within each ranking."""
    human = []
    difference = []
    for scores, tied in rankings:
        for better, worse in combinations(scores, 2):
            human.append(0.0 if tied else 1.0)
            difference.append(better - worse)
    return np.array(human), np.array(difference, dtype=float)


def pairs_right(human: Floats, difference: Floats, threshold: float | Floats) -> NDArray[np.bool_]:
    """For each pair, whether the judge says what the raters say. It says "tie" for scores within the threshold."""
    judge = np.where(np.abs(difference) <= threshold, 0, np.sign(difference))
    return np.asarray(judge == human)


def tie_gains(human: Floats, difference: Floats) -> tuple[Floats, Floats]:
    """The judge's gaps in rising order, and how many more pairs are right once all gaps up to each count as ties."""
    gaps = np.abs(difference)
    order = np.argsort(gaps, kind="stable")

    right_as_tie = np.where(human == 0, 1.0, 0.0)
    right_as_preference = np.where(human * difference > 0, 1.0, 0.0)
    gains = right_as_tie - right_as_preference
    return gaps[order], np.cumsum(gains[order])


def best_threshold(human: Floats, difference: Floats) -> float:
    """The smallest tie threshold that gets the most pairs right."""
    gaps, gains = tie_gains(human, difference)
    candidates = np.unique(np.append(gaps, 0))

    pairs_tied = np.searchsorted(gaps, candidates, side="right")
    gain_of_candidate = np.append(0, gains)[pairs_tied]  # tying no pair gains nothing
    return float(candidates[np.argmax(gain_of_candidate)])


def folds(groups: Sequence[str]) -> Indices:
    """A fold for each row, the same for all rows of a group."""
    names, group_of_row = np.unique(groups, return_inverse=True)
    shuffled = np.random.default_rng(0).permutation(len(names))
    return shuffled[group_of_row] % FOLDS


def cross_fitted_thresholds(human: Floats, difference: Floats, groups: Sequence[str]) -> Floats:
    """Each pair's tie threshold, fitted on the folds that the pair is not in."""
    fold_of_pair = folds(groups)
    thresholds = np.zeros(len(human))
    for fold in np.unique(fold_of_pair):
        inside = fold_of_pair == fold
        thresholds[inside] = best_threshold(human[~inside], difference[~inside])
    return thresholds


def estimate(measure: Callable[[Indices], float], groups: Sequence[str]) -> Estimate | None:
    """A measure of all rows, with its interval. Returns None where the measure is not defined.

    `measure` takes the indices of the rows to measure, and `groups` names each row's group.
    """
    if len(groups) == 0:
        return None
    value = measure(np.arange(len(groups)))
    if np.isnan(value):
        return None

    low, high = _bootstrap_interval(measure, groups)
    return {"value": float(value), "low": low, "high": high, "n": len(groups)}


def _bootstrap_interval(measure: Callable[[Indices], float], groups: Sequence[str]) -> Sequence[float | None]:
    """The 95% interval from a seeded bootstrap that resamples whole groups. One group alone gives none."""
    names, group_of_row = np.unique(groups, return_inverse=True)
    count = len(names)
    if count < 2:
        return None, None

    rows = np.arange(len(groups))
    resamples = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    values = [measure(np.repeat(rows, times_drawn[group_of_row])) for times_drawn in resamples]
    return [float(end) for end in np.nanpercentile(values, [2.5, 97.5])]


def share(right: ArrayLike, groups: Sequence[str]) -> Estimate | None:
    """The share of rows that are right, with its interval."""
    values = np.asarray(right, dtype=float)
    return estimate(lambda rows: float(values[rows].mean()), groups)


def correlation(first: ArrayLike, second: ArrayLike, groups: Sequence[str]) -> Estimate | None:
    """Spearman's correlation, with its interval."""
    first_values = np.asarray(first)
    second_values = np.asarray(second)
    return estimate(lambda rows: spearman(first_values[rows], second_values[rows]), groups)


def mean_of_defined(values: Sequence[float]) -> float:
    """The mean of the values that are not NaN, or NaN if there are none."""
    defined = [value for value in values if not np.isnan(value)]
    return float(np.mean(defined)) if defined else float("nan")


def fisher_mean(correlations: Sequence[float]) -> float:
    """Average correlations through Fisher's z. They are clipped first, since the z of 1 is infinite."""
    z_values = np.arctanh(np.clip(correlations, -0.9999, 0.9999))
    return float(np.tanh(mean_of_defined(z_values.tolist())))
