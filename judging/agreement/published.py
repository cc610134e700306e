"""EditReward's formulas (arXiv 2509.26346), flaws included, so that a figure can be set beside its tables."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from judging.agreement.statistics import Floats, best_threshold, mean_of_defined, pairs_right, tie_gains


def shrunk_mean(correlations: Sequence[float]) -> float:
    """Called Fisher z there, but the inverse step is missing, so it shrinks every figure."""
    return float(np.tanh(mean_of_defined(correlations)))


def tuned_accuracy(human: Floats, difference: Floats) -> float:
    """With the tie threshold tuned on the very pairs that are scored."""
    return float(pairs_right(human, difference, best_threshold(human, difference)).mean())


def swept_accuracy(human: Floats, difference: Floats) -> float:
    """Tuned likewise, by a sweep that can stop among equal gaps and so overstates judges with whole scores."""
    return float(((human * difference > 0).sum() + tie_gains(human, difference)[1].max()) / len(human))


def accuracy_without_ties(human: Floats, difference: Floats) -> float:
    preferred = human != 0
    return float((human * difference > 0)[preferred].mean()) if preferred.any() else float("nan")


def k_way(groups: Sequence[tuple[Sequence[float], bool]]) -> dict[str, dict[str, Any]]:
    """Each group is the judge's scores in the raters' order, and whether the raters tied."""
    results = {}
    for size in sorted({len(scores) for scores, _ in groups}):
        alike = [group for group in groups if len(group[0]) == size]
        human, difference = _pairs(alike)
        threshold = best_threshold(human, difference)
        # A small gap counts as a tie where the raters tied, and as a preference where they did not.
        right = sum(
            abs(scores[0] - scores[1]) <= threshold if tied else bool((np.diff(scores) < 0).all())
            for scores, tied in alike
        )
        accuracy = tuned_accuracy if size == 2 else accuracy_without_ties
        results[str(size)] = _row(accuracy(human, difference), right, len(alike), len(human))
    human, difference = _pairs(groups)
    right = sum(row["right"] for row in results.values())
    return results | {"overall": _row(tuned_accuracy(human, difference), right, len(groups), len(human))}


def _pairs(groups: Sequence[tuple[Sequence[float], bool]]) -> tuple[Floats, Floats]:
    pairs = np.array([(not tied, a - b) for scores, tied in groups for a, b in combinations(scores, 2)], dtype=float)
    return pairs[:, 0], pairs[:, 1]


def _row(pairwise: float, right: int, groups: int, pairs: int) -> dict[str, Any]:
    return {"strict": right / groups, "right": int(right), "groups": groups, "pairwise": pairwise, "pairs": pairs}
