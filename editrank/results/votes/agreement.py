"""How often a judge agrees with voters, and voters with each other. Only votes that pick a side count.

A `lead` is the judge's score for a vote's first output minus that for its second.
"""

from dataclasses import dataclass

import numpy as np

from editrank.results.votes.outcomes import Array, Estimate, Outcomes, mean_of

#: With fewer votes, no share is given.
FEWEST = 10


@dataclass(frozen=True)
class Dispute:
    """Two outputs for one case, which the judge and most voters put in opposite orders."""

    case: int
    peoples_pick: int
    judges_pick: int
    votes_for: int
    votes_against: int


def with_judge(outcomes: Outcomes, leads: Array) -> Estimate | None:
    """Where the judge gives equal scores, it is half right, as a coin would be."""
    is_decisive = outcomes.result != 0.5
    votes = outcomes.where(is_decisive)
    if len(votes) < FEWEST:
        return None

    agrees = (np.sign(leads[is_decisive]) * np.sign(votes.result - 0.5) + 1) / 2
    return mean_of(agrees, votes.weight, [votes.voter, votes.case])


def between_voters(outcomes: Outcomes) -> Estimate | None:
    """For each vote, the share of the other votes on the same two outputs that agree with it."""
    votes = outcomes.where(outcomes.result != 0.5)
    comparison = _comparisons(votes)
    counts = np.bincount(comparison)[comparison]
    for_first = np.bincount(comparison, votes.result)[comparison]

    has_company = counts > 1
    if has_company.sum() < FEWEST:
        return None

    alike = np.where(votes.result == 1, for_first, counts - for_first)
    shares = (alike - 1)[has_company] / (counts - 1)[has_company]
    repeated = votes.where(has_company)
    return mean_of(shares, repeated.weight, [repeated.voter, repeated.case])


def disputes(outcomes: Outcomes, leads: Array, most: int) -> list[Dispute]:
    """The strongest first: by the voters' majority, times the judge's lead the other way."""
    comparison = _comparisons(outcomes)
    _, examples = np.unique(comparison, return_index=True)
    for_first = np.bincount(comparison, outcomes.result == 1)
    for_second = np.bincount(comparison, outcomes.result == 0)
    strengths = (for_second - for_first) * leads[examples]

    found = []
    for index in np.argsort(-strengths, kind="stable")[:most]:
        if strengths[index] > 0:
            vote = examples[index]
            sides = [(int(for_first[index]), outcomes.first[vote]), (int(for_second[index]), outcomes.second[vote])]
            (fewer, judges_pick), (more, peoples_pick) = sorted(sides)
            found.append(Dispute(int(outcomes.case[vote]), int(peoples_pick), int(judges_pick), more, fewer))
    return found


def _comparisons(votes: Outcomes) -> Array:
    """Number the votes by their case and their two models, which must always come in the same order."""
    models = int(max(votes.first.max(initial=0), votes.second.max(initial=0))) + 1
    return np.unique((votes.case * models + votes.first) * models + votes.second, return_inverse=True)[1]
