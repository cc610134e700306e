"""Comparing models with each other on the same cases."""

from dataclasses import dataclass

import numpy as np

from benchmarks.protocols.base import Scale
from leaderboard.standings.ranking.metrics import Array

#: Two scores tie if they are within this share of the scale. Saving an output as JPEG can move its score this much.
TIE = 0.05


@dataclass(frozen=True)
class Difference:
    """How far one model's score is above another's."""

    value: float
    #: Half the width of the difference's 95% interval. It is None with too few cases.
    margin: float | None

    @property
    def verdict(self) -> str:
        """Whether the model is better or worse. It is unclear if the interval includes zero."""
        if self.margin is None or abs(self.value) <= self.margin + 1e-9:
            return "unclear"
        return "better" if self.value > 0 else "worse"


def wins_ties_losses(ours: Array, theirs: Array, scale: Scale) -> tuple[int, int, int]:
    """Count the cases on which `ours` is ahead of `theirs`, level with it, and behind it."""
    gaps = ours - theirs
    tolerance = TIE * (scale.high - scale.low)

    wins = int((gaps > tolerance).sum())
    ties = int((np.abs(gaps) <= tolerance).sum())
    losses = int((gaps < -tolerance).sum())
    return wins, ties, losses


def most_different_cases(scores: Array, count: int) -> list[int]:
    """Pick up to `count` columns of `scores`, whose shape is (models, cases).

    The models take turns, so that each is shown at its best. Each picks the case that it wins by most over the worst.
    """
    is_best = scores == scores.max(axis=0)
    leads = np.where(is_best, scores - scores.min(axis=0), 0)

    wins_by_model = []
    for model_leads in leads:
        largest_first = np.argsort(-model_leads, kind="stable")[:count]
        wins_by_model.append([int(column) for column in largest_first if model_leads[column] > 0])

    picked = []
    for turn in range(count):
        for wins in wins_by_model:
            if turn < len(wins) and wins[turn] not in picked:
                picked.append(wins[turn])
    return picked[:count]
