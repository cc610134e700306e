"""What made-up voters show about the intervals, the choice of pairs, and the search for partial voters.

python -m tests.perf.vote_simulations
"""

from dataclasses import fields, replace

import numpy as np

from editrank.results.votes.outcomes import Outcomes
from editrank.results.votes.ratings import Rating, find_favourites, pair_chances, rate
from tests.support.voting import favour, poll, random_pairs, simulated

MODELS = 12
SPREAD = 120


def coverage(runs=200, **crowd):
    """The truth is what a very large crowd of the same kind gives, since tastes pull all ratings together."""
    rng = np.random.default_rng(0)
    points = np.linspace(-200, 200, MODELS)
    large = crowd | {"voters": 40_000, "votes_each": 10, "cases": 40_000}
    truth = [one.rating for one in rate(poll(rng, points, **large), MODELS)]

    held = []
    for _ in range(runs):
        ratings = rate(poll(rng, points, **crowd), MODELS)
        held += [one.low <= true <= one.high for one, true in zip(ratings, truth, strict=True)]
    return np.mean(held)


def wrong_pairs_by_round(seed, way, rounds=24, votes_a_round=125):
    rng = np.random.default_rng(seed)
    points = rng.normal(0, SPREAD, MODELS)
    ratings = [Rating(0)] * MODELS
    firsts, seconds = np.triu_indices(MODELS, 1)

    batches = []
    shares = []
    for number in range(rounds):
        chances = np.full(len(firsts), 1 / len(firsts)) if way == "random" else pair_chances(ratings)
        ids = np.arange(votes_a_round) + number * votes_a_round
        batch = simulated(rng, points, *random_pairs(rng, MODELS, votes_a_round, chances), ids, ids)
        if way == "chosen, with inverse weights":
            by_pair = np.zeros((MODELS, MODELS))
            by_pair[firsts, seconds] = 1 / len(firsts) / chances
            batch = replace(batch, weight=by_pair[batch.first, batch.second])

        batches.append(batch)
        joined = [np.concatenate([getattr(one, field.name) for one in batches]) for field in fields(Outcomes)]
        ratings = rate(Outcomes(*joined), MODELS)
        values = np.array([one.rating or 1000 for one in ratings])
        shares.append(np.mean((values[firsts] > values[seconds]) != (points[firsts] > points[seconds])))
    return shares


def votes_needed(runs=300):
    ways = ("random", "chosen", "chosen, with inverse weights")
    curves = {way: np.mean([wrong_pairs_by_round(seed, way) for seed in range(runs)], axis=0) for way in ways}
    votes = 125 * np.arange(1, 25)
    for way, curve in curves.items():
        falling = np.minimum.accumulate(curve)
        needed = [np.interp(-target, -falling, votes, right=np.nan) for target in (0.10, 0.07, 0.05)]
        print(f"{way}: 90%, 93% and 95% of pairs are in order after {np.round(needed)} votes")


def partial_voters(votes_each, runs=100):
    """Ten of a hundred voters always pick the ninth of twelve models, which lie 30 points apart."""
    rng = np.random.default_rng(0)
    rows = []
    for _ in range(runs):
        outcomes = poll(rng, -30.0 * np.arange(MODELS), 100, votes_each, taste=40, ties=0.2)
        fair_rank = rate(outcomes, MODELS)[8].rank
        favour(outcomes, range(10), 8)

        found, is_tainted = find_favourites(outcomes, MODELS)
        moves = [fair_rank - rate(one, MODELS)[8].rank for one in (outcomes, outcomes.where(~is_tainted))]
        caught = sum(voter < 10 for voter, _ in found)
        rows.append([caught / 10, (len(found) - caught) / 90, *moves, moves[1] <= 1])

    found, mistaken, unguarded, guarded, within_one = np.mean(rows, axis=0)
    print(f"{votes_each} votes each: {found:.0%} found, {mistaken:.1%} of the fair ones mistaken. ", end="")
    print(f"It gains {guarded:.2f} places ({unguarded:.2f} unguarded), and at most one in {within_one:.0%} of runs.")


if __name__ == "__main__":
    for crowd in (
        {"voters": 100, "votes_each": 20},
        {"voters": 30, "votes_each": 100, "taste": 100, "ties": 0.3},
        {"voters": 8, "votes_each": 200, "taste": 100},
        {"voters": 50, "votes_each": 40, "cases": 50, "taste": 60, "case_effect": 150, "ties": 0.3},
    ):
        print(f"{crowd}: intervals hold the truth {coverage(**crowd):.1%} of the time", flush=True)
    votes_needed()
    for votes_each in (20, 60, 150):
        partial_voters(votes_each)
