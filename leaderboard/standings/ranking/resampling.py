"""The bootstrap. Every entry of a board gets the same resamples of its cases, so any two can be paired."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from benchmarks.protocols.base import Protocol
from leaderboard.standings.ranking.metrics import Array, totals

RESAMPLES = 1000
CONFIDENCE = 0.95
#: With fewer cases there is no interval, and no two models are told apart.
MIN_CASES = 5
#: With fewer, pages say that the cases are few.
THIN_CASES = 20


@dataclass(frozen=True)
class Estimate:
    value: float
    #: Half the width of its interval.
    margin: float | None
    #: The degrees of freedom behind that, or 0.
    freedom: int


def estimate(protocol: Protocol, values: Array, categories: Array, seed: int) -> tuple[list[Estimate | None], Array]:
    """An estimate of each metric that applies, and how far each resample is from it, as (metrics, resamples)."""
    strata = _strata(categories)
    point = totals(protocol, values, categories, np.ones((1, len(values))))[0]
    deviations = (totals(protocol, values, categories, _weights(tuple(strata), seed)) - point).T
    estimates: list[Estimate | None] = []
    for value, spread, present in zip(point, deviations, ~np.isnan(values.T), strict=True):
        freedom = int(present.sum()) - len(set(strata[present])) if present.sum() >= MIN_CASES else 0
        estimates.append(
            None if np.isnan(value) else Estimate(round(float(value), 10), margin(spread, freedom), freedom)
        )
    return estimates, np.nan_to_num(deviations).astype(np.float16)


def margin(deviations: Array, freedom: int) -> float | None:
    """Student's t times the resamples' spread. Their percentiles would cover too seldom with few cases."""
    return critical_value(freedom) * float(np.std(deviations.astype(float), ddof=1)) if freedom else None


def critical_value(freedom: int, comparisons: int = 1) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - (1 - CONFIDENCE) / 2 / comparisons))


def _strata(categories: Array) -> Array:
    """Categories of one case have no spread of their own, so they are pooled, with the smallest other if need be."""
    _, strata, sizes = np.unique(categories, return_inverse=True, return_counts=True)
    lone = int((sizes == 1).sum())
    pooled = np.argsort(sizes, kind="stable")[: lone and max(2, lone)]
    return np.where(np.isin(strata, pooled), -1, strata)


@lru_cache(maxsize=64)
def _weights(strata: tuple[int, ...], seed: int) -> Array:
    """Rao and Wu's: n - 1 draws from a stratum of n, scaled up. Drawing n would understate the spread."""
    # NumPy promises that this generator's numbers never change, and stored resamples must pair with later ones.
    chance, labels = np.random.RandomState(seed), np.array(strata)
    weights = np.ones((RESAMPLES, len(strata)))
    for label in np.unique(labels):
        if (size := int((labels == label).sum())) > 1:
            draws = (
                chance.randint(size, size=(RESAMPLES, size - 1), dtype=np.int64) + size * np.arange(RESAMPLES)[:, None]
            )
            counts = np.bincount(draws.ravel(), minlength=RESAMPLES * size).reshape(RESAMPLES, size)
            weights[:, labels == label] = counts * size / (size - 1)
    return weights
