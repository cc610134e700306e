"""Which models nothing beats on both their score and a cost, such as their price, their time or their size."""

from collections.abc import Sequence


def beaten_by(scores: Sequence[float], costs: Sequence[float | None]) -> list[list[int]]:
    """For each model, the positions of those that are as good and as cheap, and better on one of the two.

    A model whose cost is not known neither beats another nor is beaten.
    """
    known = {
        position: (score, cost)
        for position, (score, cost) in enumerate(zip(scores, costs, strict=True))
        if cost is not None
    }

    winners: list[list[int]] = [[] for _ in scores]
    for position, (score, cost) in known.items():
        for other, (other_score, other_cost) in known.items():
            if other_score >= score and other_cost <= cost and (other_score, other_cost) != (score, cost):
                winners[position].append(other)
    return winners


def unbeaten(scores: Sequence[float], costs: Sequence[float | None]) -> list[bool]:
    """Whether each model has a known cost, and nothing beats it on both."""
    return [cost is not None and not winners for cost, winners in zip(costs, beaten_by(scores, costs), strict=True)]
