"""Models against each other on the same cases."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from benchmarks.protocols.base import Scale
from leaderboard.standings.ranking.metrics import Array

#: Of the scale. Saving an output as JPEG can move its score by this much.
TIE = 0.05


@dataclass(frozen=True)
class Difference:
    value: float
    margin: float | None

    @property
    def verdict(self) -> str:
        if self.margin is None or abs(self.value) <= self.margin + 1e-9:
            return "unclear"
        return "better" if self.value > 0 else "worse"


def wins_ties_losses(ours: Array, theirs: Array, scale: Scale) -> tuple[int, int, int]:
    gaps, tie = ours - theirs, TIE * (scale.high - scale.low)
    return int((gaps > tie).sum()), int((np.abs(gaps) <= tie).sum()), int((gaps < -tie).sum())


def most_different_cases(scores: Array, count: int) -> list[int]:
    """From (models, cases): the cases on which each model in turn is furthest ahead of the worst."""
    leads = (scores - scores.min(axis=0)) * (scores == scores.max(axis=0))
    best_first = [[int(at) for at in np.argsort(-lead, kind="stable")[:count] if lead[at] > 0] for lead in leads]
    turns = chain.from_iterable([order[turn] for order in best_first if turn < len(order)] for turn in range(count))
    return list(dict.fromkeys(turns))[:count]
