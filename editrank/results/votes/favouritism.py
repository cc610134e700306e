"""Finding voters who pick one model far more often than its rating explains."""

import numpy as np
from scipy import special

from editrank.results.votes.outcomes import Array, Outcomes
from editrank.results.votes.ratings import MEAN_RATING, POINTS, rate

#: The chance that a fair voter is taken for a partial one.
FALSE_ALARMS = 0.02
#: With many votes, mere taste would stand out too. So the voter must also pick the model this often.
LEAST_SHARE = 0.9
#: The partial votes inflate the very rating that they are held against, so the search is repeated without them.
_ROUNDS = 3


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
