"""The bootstrap, stratified by category, that gives each score its interval.

Every entry of a board gets the same resamples of its cases, so any two entries can be compared in pairs.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean, variance

import numpy as np

from editrank.hashing import digest
from editrank.protocols.arithmetic import ACCURACY, STRICT, Array, metric_index, metrics, totals
from editrank.protocols.base import Protocol, Scale

RESAMPLES = 1000
CONFIDENCE = 0.95
#: With fewer cases than this there is no interval, and no two models are told apart.
MIN_CASES = 5
#: With fewer cases than this, pages warn that the cases are few.
THIN_CASES = 20
#: A standard error below this is only the noise of rounding: every case gave the same result.
NO_SPREAD = 1e-4
#: Totals are rounded to this many decimals before they are ranked, so that a float's last bits break no tie.
RANKED_DECIMALS = 10


@dataclass(frozen=True)
class Seeds:
    """What the totals of a model's runs show of its seeds. A single run shows nothing.

    A seed can lift or lower all cases at once, which resampling the cases cannot see. Only the spread of the runs'
    totals shows it, with one degree of freedom fewer than there are runs.
    """

    runs: int = 1
    #: The variance of the runs' totals, and how much of it each output's own luck would explain.
    variance: float = 0.0
    luck: float = 0.0


@dataclass(frozen=True)
class SeedDoubt:
    """What the seeds leave in doubt of a model's mean, or of the gap between two models."""

    #: Its variance as the runs' totals show it, and the part of that which the resamples of the cases have too.
    variance: float
    luck: float
    freedom: float

    @classmethod
    def of_mean(cls, seeds: Seeds) -> "SeedDoubt":
        return cls(seeds.variance / seeds.runs, seeds.luck / seeds.runs, seeds.runs - 1)

    @classmethod
    def of_gap(cls, ours: Seeds, theirs: Seeds) -> "SeedDoubt | None":
        """It is None for two single runs."""
        fewer, more = sorted([ours, theirs], key=lambda seeds: seeds.runs)
        if more.runs == 1:
            return None

        first = cls.of_mean(more)
        # A single run is taken to vary as much as one of the other model's runs.
        second = cls(more.variance, more.luck, first.freedom) if fewer.runs == 1 else cls.of_mean(fewer)
        variance = first.variance + second.variance

        # The smaller count is always safe. Welch's count is larger, and is too bold if the numbers of runs differ.
        freedom = second.freedom
        if fewer.runs == more.runs and variance:
            freedom *= (variance / math.hypot(first.variance, second.variance)) ** 2
        return cls(variance, first.luck + second.luck, freedom)

    def widen(self, case_margin: float, case_freedom: int, comparisons: int = 1) -> float:
        """Add the seeds to a margin from the resamples. Each part gets Student's t for its own degrees of freedom.

        The luck that both parts hold is taken out only after that. Taking it from the variance first would leave
        nothing whenever a few runs happen to agree.
        """
        of_seeds = critical_value(self.freedom, comparisons) ** 2 * self.variance
        counted_twice = critical_value(case_freedom, comparisons) ** 2 * self.luck
        return math.sqrt(case_margin**2 + max(0, of_seeds - counted_twice))

    def lasting_margin(self, comparisons: int) -> float:
        """The margin that would be left with any number of cases."""
        return critical_value(self.freedom, comparisons) * math.sqrt(max(0, self.variance - self.luck))


@dataclass(frozen=True)
class Estimate:
    """One metric's total and its uncertainty, as a board stores them."""

    value: float
    #: Half the width of the interval. It is None with too few cases.
    margin: float | None
    #: The degrees of freedom behind the margin, or 0.
    freedom: int


@dataclass(frozen=True)
class Figure:
    """One metric's total as it is ranked and shown, with its 95% interval."""

    value: float
    #: Half the width of the interval, and the interval's ends within the scale. They are None with too few cases.
    margin: float | None
    low: float | None
    high: float | None
    #: The degrees of freedom behind the margin, or 0.
    freedom: int

    @classmethod
    def of(cls, total: float, margin: float | None, freedom: int, cases: int, scale: Scale) -> "Figure":
        """Round an estimate from this many cases, and give it its interval."""
        value = round(total, RANKED_DECIMALS)
        # That a few cases all got the same score does not show that every other case would.
        if margin is None or (margin < NO_SPREAD and cases < THIN_CASES):
            return cls(value, None, None, None, freedom)
        return cls(value, margin, max(scale.low, value - margin), min(scale.high, value + margin), freedom)


def seed_for(version_digest: str, language: str, subset: str = "", category: str = "") -> int:
    """The seed of the resamples of some cases. Every model gets the same, on the site and in the library."""
    return int(digest([version_digest, language, subset, category])[:8], 16)


def estimate(protocol: Protocol, values: Array, categories: Array, seed: int) -> tuple[list[Estimate | None], Array]:
    """Bootstrap the result of `case_metrics`, given each case's category.

    Return each metric's estimate, or None where it applies to no case. Also return the deviations: how far each
    resample is from that estimate, with the shape (metrics, resamples).
    """
    strata = _strata(categories)
    observed = totals(protocol, values, categories)[0]
    resampled = totals(protocol, values, categories, _resample_weights(tuple(strata), seed))
    deviations = (resampled - observed).T
    if protocol.arithmetic.macro:
        deviations = deviations + _single_case_deviations(protocol, values, categories, seed)

    estimates: list[Estimate | None] = []
    for index, (metric, total) in enumerate(zip(metrics(protocol), observed.tolist(), strict=True)):
        if np.isnan(total):
            estimates.append(None)
            continue

        # Boards store the strict score rounded, and every other total with all of its digits.
        value = round(total, RANKED_DECIMALS) if metric == STRICT else total
        freedom = _degrees_of_freedom(strata[~np.isnan(values[:, index])])
        estimates.append(Estimate(value, margin(deviations[index], freedom), freedom))

    return estimates, np.nan_to_num(deviations).astype(np.float16)


def estimate_mean(runs: Sequence[Estimate], deviations: Array) -> tuple[Estimate, Array, Seeds]:
    """Estimate one metric's mean over several runs, whose `deviations` have the shape (runs, resamples).

    The estimate's margin covers the seeds. Its deviations do not, so a paired test needs the `Seeds` too.
    """
    totals_of_runs = [run.value for run in runs]
    seeds = Seeds(len(runs), variance(totals_of_runs), float(np.var(deviations, axis=0, ddof=1).mean()))

    freedom = runs[0].freedom
    of_mean = deviations.mean(axis=0)
    case_margin = margin(of_mean, freedom)
    whole_margin = None if case_margin is None else SeedDoubt.of_mean(seeds).widen(case_margin, freedom)
    return Estimate(fmean(totals_of_runs), whole_margin, freedom), of_mean, seeds


def margin(deviations: Array, freedom: int, comparisons: int = 1) -> float | None:
    """Half the width of an interval: Student's t times the resamples' standard deviation.

    The resamples' percentiles are not used, since with few cases they would cover the true value too seldom.
    """
    if not freedom:
        return None
    standard_error = float(np.std(deviations.astype(float), ddof=1))
    if standard_error < NO_SPREAD and not unanimity_counts(freedom, comparisons):
        return None
    return critical_value(freedom, comparisons) * standard_error


def unanimity_counts(freedom: int, comparisons: int = 1) -> bool:
    """Whether the cases are so many that it is significant for all of them to give the same result.

    Student's t cannot say, since it takes a lack of spread for certainty. This is the sign test: two equal models
    would let one of them win all of `freedom + 1` cases with a chance of one in `2 ** freedom`.
    """
    return 0.5**freedom < (1 - CONFIDENCE) / comparisons


@lru_cache(maxsize=4096)
def critical_value(freedom: float, comparisons: int = 1) -> float:
    """The two-sided quantile of Student's t, with the error rate divided among this many comparisons."""
    from scipy.special import stdtrit

    tail = (1 - CONFIDENCE) / 2 / comparisons
    return float(stdtrit(freedom, 1 - tail))


def _single_case_deviations(protocol: Protocol, values: Array, categories: Array, seed: int) -> Array:
    """What categories of one case add to the deviations of a macro average, with the shape (metrics, resamples).

    Such a category's mean is the same under any weight, so resampling within categories gives it no spread. In
    each resample it therefore borrows the deviation of one case that is drawn from all of them.
    """
    case_count, metric_count = values.shape
    _, sizes = np.unique(categories, return_counts=True)
    single_count = int((sizes == 1).sum())
    if not single_count or case_count == 1:
        return np.zeros((metric_count, RESAMPLES))

    generator = np.random.RandomState([seed, 1])
    weights = count_draws(generator, case_count, single_count)

    one_category = np.zeros(case_count)
    of_all = totals(protocol, values, one_category)[0]
    of_drawn = totals(protocol, values, one_category, weights)

    share_of_average = single_count / len(sizes)
    bias_correction = np.sqrt(case_count / (case_count - 1))
    deviations: Array = (of_drawn - of_all).T * share_of_average * bias_correction
    if protocol.arithmetic.accuracy_among:
        deviations[metric_index(protocol, ACCURACY)] = 0  # It is a share of the cases, and no mean of categories.
    return deviations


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

        weights[:, in_stratum] = count_draws(generator, size, size - 1) * size / (size - 1)
    return weights


def count_draws(generator: np.random.RandomState, size: int, draw_count: int) -> Array:
    """Draw from `size` cases with replacement. Return how often each came up, with the shape (resamples, size)."""
    # Moving each resample's draws into a range of their own lets one `bincount` count them all.
    draws = generator.randint(size, size=(RESAMPLES, draw_count), dtype=np.int64)
    offsets = size * np.arange(RESAMPLES)[:, None]
    return np.bincount((draws + offsets).ravel(), minlength=RESAMPLES * size).reshape(RESAMPLES, size)
