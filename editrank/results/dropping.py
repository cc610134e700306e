"""The rule by which `score --best` plans its rounds and drops a model. It sees only arrays, and calls no judge.

The best model is the one with the highest total on all of the benchmark's cases. A round's cases are a random sample
of those, so only the cases that are left can overturn a lead, and the margin shrinks to nothing as they run out.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from editrank.protocols.arithmetic import ACCURACY, Array, metric_index, metric_scale, totals
from editrank.protocols.base import Protocol
from editrank.results.intervals import CONFIDENCE, RESAMPLES, THIN_CASES, count_draws

#: The cases of the first round, and how many times as many have been judged after each further one.
FIRST_ROUND = 32
GROWTH = 1.25


@dataclass(frozen=True)
class Bounds:
    """One run's `case_metrics` on a sample, with each case that the judge failed on at its worst, and at its best."""

    low: Array
    high: Array


@dataclass(frozen=True)
class Drop:
    """Why a model was dropped: on a sample of `cases`, `rival` led it by `gap`, which is more than `margin`."""

    cases: int
    rival: int
    gap: float
    margin: float


#: Is given the models that are left and the positions of a sample's cases. It returns the bounds of each model's runs.
JudgeSample = Callable[[list[int], Array], list[list[Bounds]]]


class Rounds:
    """Growing samples of a benchmark's cases, of which the last has them all. `categories` holds each case's."""

    def __init__(self, protocol: Protocol, metric: str, categories: Sequence[str], seed: int) -> None:
        self._protocol = protocol
        self._metric = metric
        self._seed = seed
        _, self._categories, self._sizes = np.unique(categories, return_inverse=True, return_counts=True)
        #: The positions of each round's cases, with those of the rounds before it.
        self.samples = self._plan()

    def _plan(self) -> list[Array]:
        """A category gets its share of a round by its weight in the total, and at least the two that show a spread."""
        case_count = len(self._categories)
        generator = np.random.RandomState(self._seed)
        turns = np.empty(case_count)
        for category, size in enumerate(self._sizes):
            turns[self._categories == category] = generator.permutation(size)

        is_macro = self._protocol.arithmetic.macro and self._metric != ACCURACY
        shares = np.full(len(self._sizes), 1 / len(self._sizes)) if is_macro else self._sizes / case_count

        samples: list[Array] = []
        wanted = float(FIRST_ROUND)
        while not samples or len(samples[-1]) < case_count:
            counts = np.maximum(2, np.round(wanted * shares))
            sample = np.flatnonzero(turns < counts[self._categories])
            # Each round waits for its slowest call, so one that adds little is skipped.
            if not samples or len(sample) >= min(case_count, len(samples[-1]) + FIRST_ROUND // 2):
                samples.append(sample)
            wanted *= GROWTH
        return samples

    def run(self, model_count: int, judge: JudgeSample) -> dict[int, Drop]:
        """Judge round after round, until one model is left or the cases run out. Return the dropped ones, by index."""
        dropped: dict[int, Drop] = {}
        left = list(range(model_count))
        for sample in self.samples:
            bounds = judge(left, sample)
            if len(sample) < len(self._categories):
                dropped |= self._surely_behind(left, bounds, sample)

            left = [model for model in left if model not in dropped]
            if len(left) == 1:
                break
        return dropped

    def total(self, runs: Sequence[Array], sample: Array) -> float:
        """Estimate a model's total on all cases, from its runs' `case_metrics` on a sample."""
        return float(self._totals(runs, sample, self._weights(sample)[:1])[0])

    def _surely_behind(self, models: list[int], bounds: list[list[Bounds]], sample: Array) -> dict[int, Drop]:
        column = metric_index(self._protocol, self._metric)
        counted = self._categories[sample][~np.isnan(bounds[0][0].low[:, column])]
        freedom = len(counted) - len(set(counted))
        if len(counted) < THIN_CASES or freedom < 1:
            return {}

        weights = self._weights(sample)
        lows = np.array([self._totals([run.low for run in runs], sample, weights) for runs in bounds])
        highs = np.array([self._totals([run.high for run in runs], sample, weights) for runs in bounds])

        # A sample can miss the rare cases on which a model fails badly, and may show no spread at all. So the spread
        # is that of a sample with two more cases, on which either model wins by the whole scale.
        scale = metric_scale(self._protocol, self._metric)
        case_count = len(self._categories)
        unseen_variance = 2 * ((scale.high - scale.low) / len(counted)) ** 2 * (1 - len(sample) / case_count)

        shares = tuple(len(one) / case_count for one in self.samples[:-1])
        critical = _critical_value(shares, len(models) - 1, freedom)

        dropped = {}
        for model, high in zip(models, highs, strict=True):
            gaps = lows - high
            margins = critical * np.sqrt(np.var(gaps[:, 1:], axis=1, ddof=1) + unseen_variance)
            rival = int(np.argmax(gaps[:, 0] - margins))
            if gaps[rival, 0] > margins[rival]:
                dropped[model] = Drop(len(sample), models[rival], float(gaps[rival, 0]), float(margins[rival]))
        return dropped

    def _totals(self, runs: Sequence[Array], sample: Array, weights: Array) -> Array:
        """The mean of the runs' totals, under each row of weights."""
        column = metric_index(self._protocol, self._metric)
        by_run = [totals(self._protocol, values, self._categories[sample], weights)[:, column] for values in runs]
        return np.asarray(np.mean(by_run, axis=0))

    def _weights(self, sample: Array) -> Array:
        """The weight of each case: in the first row how many cases it stands for, and in the others its resamples.

        This is the ranking's bootstrap, Rao and Wu's, with their correction for a sample of a finite population.
        """
        generator = np.random.RandomState([self._seed, len(sample)])
        weights = np.ones((1 + RESAMPLES, len(sample)))
        for category, size in enumerate(self._sizes):
            members = self._categories[sample] == category
            count = int(members.sum())
            if count < size:
                draws = count_draws(generator, count, count - 1) * count / (count - 1)
                weights[1:, members] += math.sqrt(1 - count / size) * (draws - 1)
                weights[:, members] *= size / count
        return weights


@lru_cache(maxsize=1024)
def _critical_value(shares: tuple[float, ...], rivals: int, freedom: int) -> float:
    """How many standard errors a lead must be, when models are tested after each of these shares of the cases.

    The 5% chance of dropping the best model is divided among its rivals. Against one rival, it is at most the chance
    of the first round, plus that of each later round where the one before did not drop it (Hunter's bound).
    """
    from scipy.optimize import brentq
    from scipy.special import ndtr, owens_t, stdtrit

    odds = [share / (1 - share) for share in shares]
    correlations = np.sqrt([earlier / later for earlier, later in pairwise(odds)])
    slopes = np.sqrt((1 - correlations) / (1 + correlations))

    def excess_chance(limit: float) -> float:
        return float(ndtr(-limit) + 2 * owens_t(limit, slopes).sum()) - (1 - CONFIDENCE) / rivals

    return float(stdtrit(freedom, ndtr(brentq(excess_chance, 0, 10))))
