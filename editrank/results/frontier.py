"""Which models nothing beats on both their score and a cost, such as their price, their time or their size."""

from collections.abc import Sequence


def unbeaten(scores: Sequence[float], costs: Sequence[float | None]) -> list[bool]:
    """Whether each model has a known cost, and no other is as good and as cheap, and better on one of the two."""
    models = list(zip(scores, costs, strict=True))
    known = [(score, cost) for score, cost in models if cost is not None]

    # From the cheapest up, a model is unbeaten if it scores higher than all before it.
    frontier: list[tuple[float, float]] = []
    for score, cost in sorted(known, key=lambda model: (model[1], -model[0])):
        if not frontier or score > frontier[-1][0]:
            frontier.append((score, cost))
    return [model in frontier for model in models]
