"""Votes as arrays, and margins of error that allow for one person's votes being alike, and for those on one case.

The margins are cluster-robust. The two kinds of cluster are combined as in Cameron, Gelbach and Miller (2011).
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

Array = NDArray[Any]


@dataclass(frozen=True)
class Outcomes:
    """Each array has one element for each vote."""

    #: The two models, as indices from 0.
    first: Array
    second: Array
    #: 1 if the first won, 0 if it lost, and a half for a tie.
    result: Array
    #: Votes with the same number are by one person, or on one case. Both count from 0.
    voter: Array
    case: Array
    weight: Array

    def __len__(self) -> int:
        return len(self.result)

    def where(self, chosen: Array) -> "Outcomes":
        return Outcomes(*(getattr(self, field.name)[chosen] for field in fields(self)))


@dataclass(frozen=True)
class Clustered:
    """The variance of some estimates if whole clusters are drawn, and how many clusters each effectively rests on."""

    variance: Array
    clusters: Array


@dataclass(frozen=True)
class Estimate:
    """A mean with its 95% interval."""

    value: float
    low: float
    high: float
    count: int


def _effective_count(sizes: Array) -> float:
    """Kish's number of equal clusters that these are worth."""
    return float(sizes.sum() ** 2 / max((sizes**2).sum(), 1e-12))


def margins(independent: Array, clusterings: Sequence[Clustered]) -> Array:
    """Half of each 95% interval. It is never narrower than if the votes were independent."""
    added = np.zeros_like(independent)
    largest = independent
    unsureness = np.full_like(independent, 1e-30)

    for clustering in clusterings:
        # Nothing can be learnt of how clusters differ from a single one.
        is_usable = clustering.clusters > 1.001
        freedom = np.maximum(clustering.clusters - 1, 1)
        variance = np.where(is_usable, clustering.variance * (freedom + 1) / freedom, independent)

        added = added + variance - independent
        largest = np.maximum(largest, variance)
        unsureness = unsureness + np.where(is_usable, variance**2 / freedom, 0)

    total = np.maximum(largest, independent + added)
    degrees_of_freedom = np.clip(total**2 / unsureness, 1, 1e6)  # Satterthwaite's
    result: Array = special.stdtrit(degrees_of_freedom, 0.975) * np.sqrt(total)
    return result


def mean_of(values: Array, weights: Array, clusterings: Sequence[Array], low: float = 0, high: float = 1) -> Estimate:
    """The weighted mean of values from `low` to `high`. Its interval is Wilson's, and so stays within those."""
    shares = (values - low) / (high - low)
    weights = weights / weights.sum()
    mean = float(np.clip(weights @ shares, 0, 1))

    # Values that are all equal have no variance, so one imagined vote of full variance is added.
    count = _effective_count(weights)
    residuals = weights * (shares - mean)
    independent = np.array([(residuals**2).sum() + 0.25 / count**2])
    clustered = [
        Clustered(
            np.array([(np.bincount(labels, residuals) ** 2).sum()]),
            np.array([_effective_count(np.bincount(labels, weights))]),
        )
        for labels in clusterings
    ]

    # This is Wilson's z squared over the number of votes, with the number that would give this margin.
    spread = mean * (1 - mean) + 0.25 / count
    ratio = float(margins(independent, clustered)[0]) ** 2 / spread
    centre = (mean + ratio / 2) / (1 + ratio)
    half = np.sqrt(ratio * mean * (1 - mean) + ratio**2 / 4) / (1 + ratio)

    ends = (mean, max(0, centre - half), min(1, centre + half))
    value, lowest, highest = (float(low + (high - low) * end) for end in ends)
    return Estimate(value, min(lowest, value), max(highest, value), len(values))
