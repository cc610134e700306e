"""Made-up voters, for tests and simulations."""

import numpy as np
from scipy.special import expit

from editrank.results.votes.outcomes import Outcomes
from editrank.results.votes.ratings import POINTS


def simulated(rng, points, first, second, voter, case=None, taste=0.0, case_effect=0.0, ties=0.0):
    """Votes on these pairs. `taste` and `case_effect` are the spreads, in points, of a voter's and a case's liking."""
    case = np.arange(len(first)) if case is None else case
    lead = points[first] - points[second]
    for labels, spread in ((voter, taste), (case, case_effect)):
        if spread:
            liking = rng.normal(0, spread, (labels.max() + 1, len(points)))
            lead = lead + liking[labels, first] - liking[labels, second]

    # A tie takes as much from the chance of a win as from that of a loss.
    chance = expit(lead / POINTS)
    tie_chance = ties * 2 * np.minimum(chance, 1 - chance)
    draw = rng.random(len(first))
    result = np.where(abs(draw - chance) < tie_chance / 2, 0.5, draw < chance)
    return Outcomes(first, second, result, voter, case, np.ones(len(first)))


def random_pairs(rng, models, count, chances=None):
    firsts, seconds = np.triu_indices(models, 1)
    drawn = rng.choice(len(firsts), count, p=chances)
    return firsts[drawn], seconds[drawn]


def poll(rng, points, voters, votes_each, cases=None, **effects):
    count = voters * votes_each
    case = rng.integers(cases, size=count) if cases else None
    voter = np.repeat(np.arange(voters), votes_each)
    return simulated(rng, points, *random_pairs(rng, len(points), count), voter, case, **effects)


def favour(outcomes, voters, model):
    """Make these voters pick the model wherever they meet it."""
    theirs = np.isin(outcomes.voter, voters)
    outcomes.result[theirs & (outcomes.first == model)] = 1
    outcomes.result[theirs & (outcomes.second == model)] = 0
