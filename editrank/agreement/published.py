"""EditReward's formulas (arXiv 2509.26346), flaws included, so that a figure can be set beside its tables.

`human` and `difference` mean what they mean in `statistics.py`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from editrank.agreement.statistics import (
    Floats,
    Ranked,
    best_threshold,
    mean_of_defined,
    pairs_right,
    preferences,
    tie_gains,
)


def shrunk_mean(correlations: Sequence[float]) -> float:
    """The paper's average of correlations.

    The paper calls it Fisher z, but it lacks the inverse step, so it shrinks every figure.
    """
    return float(np.tanh(mean_of_defined(correlations)))


def tuned_accuracy(human: Floats, difference: Floats) -> float:
    """The share of pairs that are right, with the tie threshold tuned on the very pairs that are scored."""
    threshold = best_threshold(human, difference)
    return float(pairs_right(human, difference, threshold).mean())


def swept_accuracy(human: Floats, difference: Floats) -> float:
    """Like `tuned_accuracy`, but tuned by a sweep over the pairs.

    The sweep can stop in the middle of equal gaps, which no threshold can. It so overstates judges with whole scores.
    """
    right_without_threshold = (human * difference > 0).sum()
    _, gains = tie_gains(human, difference)
    return float((right_without_threshold + gains.max()) / len(human))


def accuracy_without_ties(human: Floats, difference: Floats) -> float:
    """The share that is right among the pairs that the raters did not tie. NaN if they tied all."""
    untied = human != 0
    if not untied.any():
        return float("nan")
    right = human * difference > 0
    return float(right[untied].mean())


def k_way(groups: Sequence[Ranked]) -> dict[str, dict[str, Any]]:
    """EditReward-Bench's figures for each size of group, and overall."""
    results = {}
    for size in sorted({len(scores) for scores, _ in groups}):
        of_size = [(scores, tied) for scores, tied in groups if len(scores) == size]
        human, difference = preferences(of_size)
        threshold = best_threshold(human, difference)

        right = sum(_is_right(scores, tied, threshold) for scores, tied in of_size)
        accuracy = tuned_accuracy if size == 2 else accuracy_without_ties
        results[str(size)] = _row(accuracy(human, difference), right, len(of_size), len(human))

    human, difference = preferences(groups)
    right = sum(row["right"] for row in results.values())
    results["overall"] = _row(tuned_accuracy(human, difference), right, len(groups), len(human))
    return results


def _is_right(scores: Sequence[float], tied: bool, threshold: float) -> bool:
    """A small gap counts as a tie where the raters tied, and as a preference where they did not."""
    if tied:
        return abs(scores[0] - scores[1]) <= threshold
    return bool((np.diff(scores) < 0).all())


def _row(pairwise: float, right: int, groups: int, pairs: int) -> dict[str, Any]:
    return {"strict": right / groups, "right": int(right), "groups": groups, "pairwise": pairwise, "pairs": pairs}
