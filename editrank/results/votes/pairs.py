"""How likely each pair of models is to be offered to a voter."""

from collections.abc import Sequence

import numpy as np

from editrank.results.votes.outcomes import Array
from editrank.results.votes.ratings import MEAN_RATING, Rating

#: This share of the pairs is drawn evenly, which keeps every model covered and all of them connected.
EVEN_SHARE = 0.1
#: The standard error, in points, of a model that has no rating yet.
_UNKNOWN_ERROR = 200


def pair_chances(ratings: Sequence[Rating]) -> Array:
    """A chance for each pair in the order of `np.triu_indices`.

    It is high where the two ratings lie within each other's error, and where that error is large.
    """
    values = np.array([MEAN_RATING if one.rating is None else one.rating for one in ratings])
    errors = np.array([_standard_error(one) for one in ratings])
    first, second = np.triu_indices(len(ratings), 1)

    variances = errors[first] ** 2 + errors[second] ** 2
    leads = values[first] - values[second]
    doubts = variances * np.exp(-(leads**2) / variances / 2) + 1e-12
    chances: Array = EVEN_SHARE / len(doubts) + (1 - EVEN_SHARE) * doubts / doubts.sum()
    return chances


def _standard_error(rating: Rating) -> float:
    if rating.low is None or rating.high is None:
        return _UNKNOWN_ERROR
    return min(_UNKNOWN_ERROR, max(1e-6, (rating.high - rating.low) / (2 * 1.96)))
