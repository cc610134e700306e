"""The bootstrap, stratified by category, that gives each score its interval.

Every entry of a board gets the same resamples of its cases, so any two entries can be compared in pairs.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from benchmarks.protocols.base import Protocol
from leaderboard.standings.ranking.metrics import Array, totals

RESAMPLES = 1000
CONFIDENCE = 0.95
#: With fewer cases than this there is no interval, and no two models are told apart.
MIN_CASES = 5
#: With fewer cases than this, pages warn that the cases are few.
THIN_CASES = 20


@dataclass(frozen=True)
class Estimate:
    """One metric's value and its uncertainty."""

    value: float
    #: Half the width of the interval. It is None with too few cases.
    margin: float | None
    #: The degrees of freedom behind the margin, or 0.
    freedom: int


def estimate(protocol: Protocol, values: Array, categories: Array, seed: int) -> tuple[list[Estimate | None], Array]:
    """Bootstrap the result of `case_metrics`, given each case's category.

    Return each metric's estimate, or None where it applies to no case. Also return the deviations: how far each
    resample is from that estimate, with the shape (metrics, resamples).
    """
    strata = _strata(categories)
    equal_weights = np.ones((1, len(values)))
    observed = totals(protocol, values, categories, equal_weights)[0]
    resampled = totals(protocol, values, categories, _resample_weights(tuple(strata), seed))
    deviations = (resampled - observed).T

    estimates: list[Estimate | None] = []
    for value, metric_deviations, applies in zip(observed, deviations, ~np.isnan(values.T), strict=True):
        if np.isnan(value):
            estimates.append(None)
        else:
            freedom = _degrees_of_freedom(strata[applies])
            estimates.append(Estimate(round(float(value), 10), margin(metric_deviations, freedom), freedom))

    return estimates, np.nan_to_num(deviations).astype(np.float16)


def margin(deviations: Array, freedom: int) -> float | None:
    """Half the width of an interval: Student's t times the resamples' standard deviation.

    The resamples' percentiles are not used, since with few cases they would cover the true value too seldom.
    """
    if not freedom:
        return None
    standard_error = float(np.std(deviations.astype(float), ddof=1))
    return critical_value(freedom) * standard_error


def critical_value(freedom: int, comparisons: int = 1) -> float:
    """The two-sided quantile of Student's t, with the error rate divided among this many comparisons."""
    from scipy.special import stdtrit

    tail = (1 - CONFIDENCE) / 2 / comparisons
    return float(stdtrit(freedom, 1 - tail))


def _degrees_of_freedom(case_strata: Array) -> int:
    if len(case_strata) < MIN_CASES:
        return 0
    return len(case_strata) - len(set(case_strata))


def _strata(categories: Array) -> Array:
    """Each case's stratum, which as a rule is its category.

    A category of one case has no spread of its own, so such categories are pooled. If there is only one of them,
    it is pooled with the smallest other category.
    """
    _, strata, sizes = np.unique(categories, return_inverse=True, return_counts=True)

    single_count = int((sizes == 1).sum())
    pooled_count = 2 if single_count == 1 else single_count
    pooled = np.argsort(sizes, kind="stable")[:pooled_count]
    return np.where(np.isin(strata, pooled), -1, strata)


@lru_cache(maxsize=64)
def _resample_weights(strata: tuple[int, ...], seed: int) -> Array:
    """The weight of each case in each resample, with the shape (resamples, cases).

    This is Rao and Wu's bootstrap: n - 1 draws from a stratum of n, scaled up. Drawing n would understate the spread.
    """
    # NumPy promises that this generator's numbers never change, and stored resamples must pair with later ones.
    generator = np.random.RandomState(seed)
    case_strata = np.array(strata)
    weights = np.ones((RESAMPLES, len(strata)))

    for stratum in np.unique(case_strata):
        in_stratum = case_strata == stratum
        size = int(in_stratum.sum())
        if size == 1:
            continue

        # Moving each resample's draws into a range of their own lets one `bincount` count them all.
        draws = generator.randint(size, size=(RESAMPLES, size - 1), dtype=np.int64)
        offsets = size * np.arange(RESAMPLES)[:, None]
        counts = np.bincount((draws + offsets).ravel(), minlength=RESAMPLES * size).reshape(RESAMPLES, size)
        weights[:, in_stratum] = counts * size / (size - 1)
    return weights
