from collections.abc import Sequence

import numpy as np

from leaderboard.standings.ranking.metrics import Array
from leaderboard.standings.ranking.resampling import critical_value


def places(scores: Sequence[float]) -> list[int]:
    """Each score's place, highest first. Equal scores share one, and the next place is skipped: 1, 2, 2, 4."""
    first: dict[float, int] = {}
    for place, score in enumerate(sorted(scores, reverse=True), 1):
        first.setdefault(score, place)
    return [first[score] for score in scores]


def rank_ranges(scores: Sequence[float], deviations: Array, freedom: int) -> list[tuple[int, int]]:
    """The best and worst place that each model could hold. `deviations` is (models, resamples).

    Only a model that is better or worse beyond doubt narrows a range. The doubt is shared among one model's
    comparisons with all the others, so that each range as a whole is right 95% of the time.
    """
    count = len(scores)
    if count < 2 or not freedom:
        return [(1, count)] * count
    covariance = np.cov(deviations.astype(float))
    variances = np.diag(covariance)
    errors = np.sqrt(np.maximum(0, variances[:, None] + variances - 2 * covariance))
    beats = np.subtract.outer(scores, scores) > critical_value(freedom, count - 1) * errors + 1e-9
    return list(zip((1 + beats.sum(axis=0)).tolist(), (count - beats.sum(axis=1)).tolist(), strict=True))
