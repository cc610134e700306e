"""Two judges' opinions of the same models: whose place depends on the judge, and which leads hold under both.

Only the order in which each judge puts the models is compared, so it does not matter how a judge uses its scale.
The two judges' scores are never averaged.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from editrank.protocols.arithmetic import Array
from editrank.results.comparison import Ranks, rank
from editrank.results.intervals import CONFIDENCE, Seeds, critical_value, unanimity_counts

#: A model is marked if it moves the same way in this share of the resamples. Either way counts, so it is two-sided.
SURE_SHARE = 1 - (1 - CONFIDENCE) / 2


@dataclass(frozen=True)
class Opinion:
    """What one judge makes of some models."""

    scores: Sequence[float]
    #: The shape is (models, resamples).
    deviations: Array
    freedom: int
    #: Each model's. It may be empty if all have a single run.
    seeds: Sequence[Seeds] = ()


@dataclass(frozen=True)
class Opinions:
    """Where some models stand under each of two judges, in the order in which they were given."""

    first: Ranks
    second: Ranks
    #: Whether each model's place depends on the judge by more than chance.
    depends_on_judge: list[bool]

    @property
    def leads(self) -> Array:
        """A square array whose `[i, j]` says whether model i is significantly better than model j under each judge."""
        return np.asarray(self.first.leads & self.second.leads)


def compare_opinions(first: Opinion, second: Opinion, unseen_models: int = 0) -> Opinions:
    """Compare two opinions of the same models, in the same order, on the same cases and the same resamples."""
    return Opinions(
        rank(first.scores, first.deviations, first.freedom, unseen_models, first.seeds),
        rank(second.scores, second.deviations, second.freedom, unseen_models, second.seeds),
        _depends_on_judge(first, second),
    )


def _depends_on_judge(first: Opinion, second: Opinion) -> list[bool]:
    """Find the models that one judge places higher than the other does, whichever cases are drawn.

    A model that falls by four places lifts four others by one, which says nothing about those. So the models that
    move furthest are tested first, and those that are marked are taken out before the next are tested.
    """
    is_marked = np.zeros(len(first.scores), dtype=bool)
    if len(is_marked) < 2 or not unanimity_counts(min(first.freedom, second.freedom)):
        return list(is_marked.tolist())

    # The shape is (judges, models, 1 + resamples).
    positions = np.stack([_positions(first), _positions(second)])
    correlation = _rank_correlations(positions)
    moves = np.abs(positions[0, :, 0] - positions[1, :, 0])
    is_suspect = _moves_surely(positions, correlation) & (moves > 0)

    for move in np.unique(moves[is_suspect])[::-1]:
        suspects = np.flatnonzero(is_suspect & (moves == move))
        for model in suspects[_moves_surely(positions[:, suspects], correlation)]:
            is_marked[model] = True
            # Without this model, those on either side of it close up towards the middle.
            positions -= np.sign(positions - positions[:, [model]]) / 2
    return list(is_marked.tolist())


def _positions(opinion: Opinion) -> Array:
    """How many places above the middle each model is: by its score in column 0, and then in each resample."""
    from scipy.special import ndtri
    from scipy.stats import rankdata

    # With few cases the resamples spread too little, by as much as Student's t exceeds the normal quantile.
    widening = critical_value(opinion.freedom) / ndtri(SURE_SHARE)
    scores = np.array(opinion.scores, dtype=float)[:, None]
    resampled = scores + widening * opinion.deviations.astype(float)

    ranks = rankdata(np.hstack([scores, resampled]), axis=0)
    return np.asarray(ranks - (len(scores) + 1) / 2, dtype=np.float32)


def _rank_correlations(positions: Array) -> Array:
    """Spearman's correlation of the judges in each resample, or 0 where it is negative or one ties all the models."""
    first, second = positions[:, :, 1:]
    spreads = np.linalg.norm(first, axis=0) * np.linalg.norm(second, axis=0)
    products = np.maximum(0, (first * second).sum(axis=0))
    return np.asarray(np.divide(products, spreads, out=np.zeros_like(products), where=spreads > 0))


def _moves_surely(positions: Array, correlation: Array) -> Array:
    """Whether each model moves the same way from one judge to the other in nearly all resamples.

    Noise alone takes a model from either end of one judge's order towards the middle of the other's. The rank
    correlation says how far. A move counts only beyond that, whichever of the judges is taken to be the noisy one.
    """
    first, second = positions[:, :, 1:]
    # The tolerance keeps a float's last bits from counting as a move.
    falls = (second < correlation * first - 1e-3) & (first > correlation * second + 1e-3)
    rises = (second > correlation * first + 1e-3) & (first < correlation * second - 1e-3)
    return np.asarray(np.maximum(falls.mean(axis=1), rises.mean(axis=1)) >= SURE_SHARE)
