"""Comparing models with each other on the same cases."""

from dataclasses import dataclass

import numpy as np

from editrank.protocols.arithmetic import Array
from editrank.protocols.base import Scale

#: Two scores tie if they are within this share of the scale. Saving an output as JPEG can move its score this much.
TIE = 0.05
#: Gaps are rounded to this many decimals, so that the last bits of a float neither make a gap nor break a tie.
_GAP_DECIMALS = 9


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
    """The `count` columns of `scores` with the largest gaps, largest first. The shape of `scores` is (models, cases).

    A case's gap is its highest score less its lowest. NaN stands for a missing output, which takes no part in a gap.
    Cases without a gap are left out, and equal gaps keep the order of their columns.
    """
    # Unlike `max` and `min`, these two skip NaN.
    highest = np.fmax.reduce(scores, axis=0)
    lowest = np.fmin.reduce(scores, axis=0)
    gaps = np.round(np.nan_to_num(highest - lowest), _GAP_DECIMALS)

    largest_first = np.argsort(-gaps, kind="stable")[:count]
    return [int(column) for column in largest_first if gaps[column] > 0]
