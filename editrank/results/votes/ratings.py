"""Bradley-Terry ratings on the Elo scale, with intervals and ranges of ranks. A tie is half a win for each side.

The ratings also say which pairs to offer to voters, and which voters pick one model far more often than they should.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from editrank.results.votes.outcomes import Array, Clustered, Outcomes, margins

#: A lead of 400 points means odds of ten to one.
POINTS = 400 / math.log(10)
MEAN_RATING = 1000
#: A model with fewer votes gets no rank.
FEWEST_VOTES = 5
TOO_FEW = "too few votes"
NOT_CONNECTED = "not connected to the others by votes"

#: This share of the pairs is drawn evenly, which keeps every model covered and all of them connected.
EVEN_SHARE = 0.1
#: The standard error, in points, of a model that has no rating yet.
_UNKNOWN_ERROR = 200

#: The chance that a fair voter is taken for a partial one.
FALSE_ALARMS = 0.02
#: With many votes, mere taste would stand out too. So the voter must also pick the model this often.
LEAST_SHARE = 0.9
#: The partial votes inflate the very rating that they are held against, so the search is repeated without them.
_ROUNDS = 3


@dataclass(frozen=True)
class Rating:
    """One model's result. One without a rank has only `votes` and `why_unranked`."""

    votes: int
    rating: float | None = None
    low: float | None = None
    high: float | None = None
    #: Its place, and the best and the worst that it could hold.
    rank: int | None = None
    rank_best: int | None = None
    rank_worst: int | None = None
    why_unranked: str = ""


def rate(outcomes: Outcomes, models: int, fewest_votes: int = FEWEST_VOTES) -> list[Rating]:
    """Return each model's rating, in the order of their indices."""
    counts = _votes_of(outcomes, models)
    has_enough, is_ranked = _rankable(outcomes, models, fewest_votes)
    ratings = [
        Rating(int(count), why_unranked=NOT_CONNECTED if enough else TOO_FEW)
        for count, enough in zip(counts, has_enough, strict=True)
    ]
    if not is_ranked.any():
        return ratings

    among = _among(outcomes, is_ranked)
    strengths = _fit(among, int(is_ranked.sum()))
    own_margins, lead_margins = _margins(among, strengths)

    leads = strengths[:, None] - strengths
    is_clearly_ahead = leads > lead_margins
    for index, model in enumerate(np.flatnonzero(is_ranked)):
        rating = MEAN_RATING + POINTS * float(strengths[index])
        margin = POINTS * float(own_margins[index])
        ratings[model] = Rating(
            votes=int(counts[model]),
            rating=rating,
            low=rating - margin,
            high=rating + margin,
            rank=1 + int((leads[:, index] > 1e-7).sum()),
            rank_best=1 + int(is_clearly_ahead[:, index].sum()),
            rank_worst=len(strengths) - int(is_clearly_ahead[index].sum()),
        )
    return ratings


def _fit(outcomes: Outcomes, models: int) -> Array:
    """The likeliest strengths of connected models, as logarithms with a mean of 0."""
    import evalica  # It imports pandas, which pages never need.

    wins = _pair_sums(outcomes, models, outcomes.weight * outcomes.result)
    wins += _pair_sums(outcomes, models, outcomes.weight * (1 - outcomes.result)).T

    # A model that has never lost would be infinitely strong. Then each pair that has met gets one imagined tie.
    if connected_components(wins > 0, connection="strong")[0] > 1:
        wins += (wins + wins.T > 0) / 2

    winners, losers = (indices.tolist() for indices in wins.nonzero())
    all_first = [evalica.Winner.X] * len(winners)
    weights = wins[winners, losers].tolist()
    scores = evalica.bradley_terry(winners, losers, all_first, weights=weights, tolerance=1e-9, limit=5000).scores

    strengths: Array = np.log(scores.sort_index().to_numpy(float))
    return strengths - strengths.mean()  # type: ignore[no-any-return]


def _votes_of(outcomes: Outcomes, models: int) -> Array:
    return np.bincount(outcomes.first, minlength=models) + np.bincount(outcomes.second, minlength=models)


def _pair_sums(outcomes: Outcomes, models: int, values: Array) -> Array:
    """Add up the values by first and second model."""
    sums = np.bincount(outcomes.first * models + outcomes.second, values, models**2)
    return sums.reshape(models, models).astype(float)


def _rankable(outcomes: Outcomes, models: int, fewest_votes: int) -> tuple[Array, Array]:
    """Say which models have enough votes, and which of those form a connected group of more than half of them."""
    has_enough = _votes_of(outcomes, models) >= max(1, fewest_votes)
    between = outcomes.where(has_enough[outcomes.first] & has_enough[outcomes.second])

    _, groups = connected_components(_pair_sums(between, models, between.weight) > 0, directed=False)
    sizes = np.bincount(groups)[groups] if models else np.zeros(0)
    return has_enough, has_enough & (sizes > 1) & (sizes > has_enough.sum() / 2)


def _among(outcomes: Outcomes, is_kept: Array) -> Outcomes:
    """The votes between these models, which are numbered anew."""
    kept = outcomes.where(is_kept[outcomes.first] & is_kept[outcomes.second])
    new_index = np.cumsum(is_kept) - 1
    return replace(kept, first=new_index[kept.first], second=new_index[kept.second])


def _margins(outcomes: Outcomes, strengths: Array) -> tuple[Array, Array]:
    """The margins of each strength and of each difference between two, by the sandwich formula."""
    models = len(strengths)
    chances = special.expit(strengths[outcomes.first] - strengths[outcomes.second])
    residuals = outcomes.weight * (outcomes.result - chances)

    def laplacian(values: Array) -> Array:
        sums = _pair_sums(outcomes, models, values)
        sums = sums + sums.T
        return np.diag(sums.sum(axis=1)) - sums

    bread = np.linalg.pinv(laplacian(outcomes.weight * chances * (1 - chances)), rtol=1e-12, hermitian=True)

    def variances(meat: Array) -> Array:
        """Each strength's variance is on the diagonal, and those of the differences are beside it."""
        covariance = bread @ meat @ bread
        own = np.diag(covariance)
        return np.maximum(own[:, None] + own - 2 * covariance + np.diag(own), 0)

    # Each model gets one imagined vote of full variance, since a few votes that all agree have none.
    independent = variances(laplacian(residuals**2) + np.eye(models) / 4)

    clusterings = []
    for labels in (outcomes.voter, outcomes.case):
        scores = _by_cluster(outcomes, labels, residuals, -residuals, models)
        sizes = _by_cluster(outcomes, labels, outcomes.weight, outcomes.weight, models)
        counts = sizes.sum(axis=0) ** 2 / sizes.power(2).sum(axis=0)
        clusterings.append(Clustered(variances((scores.T @ scores).toarray()), np.minimum.outer(counts, counts)))

    all_margins = margins(independent, clusterings)
    return np.diag(all_margins), all_margins


def _by_cluster(outcomes: Outcomes, labels: Array, of_first: Array, of_second: Array, models: int) -> sparse.csr_array:
    """Add up values by cluster and model."""
    places = (np.tile(labels, 2), np.concatenate([outcomes.first, outcomes.second]))
    return sparse.csr_array((np.concatenate([of_first, of_second]), places), shape=(int(labels.max()) + 1, models))


def pair_chances(ratings: Sequence[Rating]) -> Array:
    """How likely each pair of models is to be offered to a voter, in the order of `np.triu_indices`.

    It is high where the two ratings lie within each other's error, and where that error is large.
    """
    values = np.array([MEAN_RATING if one.rating is None else one.rating for one in ratings])
    errors = np.array([_standard_error(one) for one in ratings])
    first, second = np.triu_indices(len(ratings), 1)

    variances = errors[first] ** 2 + errors[second] ** 2
    leads = values[first] - values[second]
    priorities = variances * np.exp(-(leads**2) / variances / 2) + 1e-12
    chances: Array = EVEN_SHARE / len(priorities) + (1 - EVEN_SHARE) * priorities / priorities.sum()
    return chances


def _standard_error(rating: Rating) -> float:
    if rating.low is None or rating.high is None:
        return _UNKNOWN_ERROR
    return min(_UNKNOWN_ERROR, max(1e-6, (rating.high - rating.low) / (2 * 1.96)))


def find_favourites(outcomes: Outcomes, models: int) -> tuple[list[tuple[int, int]], Array]:
    """Return each partial voter with their favourite, and which votes are theirs on that model."""
    keys = np.concatenate([outcomes.voter * models + side for side in (outcomes.first, outcomes.second)])
    pairs, pair_of_side = np.unique(keys, return_inverse=True)
    counts = np.bincount(pair_of_side)
    wins = np.bincount(pair_of_side, np.concatenate([outcomes.result, 1 - outcomes.result]) == 1).astype(int)
    models_seen = np.bincount(pairs // models)[pairs // models]

    is_partial = np.zeros(len(pairs), bool)
    is_tainted: Array = np.zeros(len(outcomes), bool)
    for _ in range(_ROUNDS):
        ratings = [one.rating or MEAN_RATING for one in rate(outcomes.where(~is_tainted), models)]
        strengths = np.array(ratings) / POINTS
        chances = special.expit(strengths[outcomes.first] - strengths[outcomes.second])

        usual_share = np.bincount(pair_of_side, np.concatenate([chances, 1 - chances])) / counts
        by_luck = special.bdtrc(wins - 1, counts, usual_share)  # The chance of at least this many wins.
        found = (by_luck * models_seen < FALSE_ALARMS) & (wins >= LEAST_SHARE * counts)
        if not (found & ~is_partial).any():
            break

        is_partial |= found
        is_tainted = np.logical_or(*is_partial[pair_of_side].reshape(2, -1))

    return [divmod(int(key), models) for key in pairs[is_partial]], is_tainted
