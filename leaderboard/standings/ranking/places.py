"""Each model's place on a board, and the range of places that the uncertainty of the scores allows."""

from collections.abc import Sequence

import numpy as np

from leaderboard.standings.ranking.metrics import Array
from leaderboard.standings.ranking.resampling import critical_value


def places(scores: Sequence[float]) -> list[int]:
    """Each score's place, highest first. Equal scores share one, and the next place is skipped: 1, 2, 2, 4."""
    place_by_score: dict[float, int] = {}
    for place, score in enumerate(sorted(scores, reverse=True), 1):
        place_by_score.setdefault(score, place)
    return [place_by_score[score] for score in scores]


def rank_ranges(scores: Sequence[float], deviations: Array, freedom: int) -> list[tuple[int, int]]:
    """The best and worst place that each model could hold. The shape of `deviations` is (models, resamples)."""
    return ranges_from_leads(clear_leads(scores, deviations, freedom))


def clear_leads(scores: Sequence[float], deviations: Array, freedom: int) -> Array:
    """A square array whose `[i, j]` says whether model i is significantly better than model j.

    The error rate is divided among one model's comparisons with all the others (Bonferroni's correction), so that
    each model's range of places as a whole is right 95% of the time.
    """
    model_count = len(scores)
    if model_count < 2 or not freedom:
        return np.zeros((model_count, model_count), dtype=bool)

    # The standard error of the difference between each two models.
    covariance = np.cov(deviations.astype(float))
    variances = np.diag(covariance)
    standard_errors = np.sqrt(np.maximum(0, variances[:, None] + variances - 2 * covariance))

    thresholds = critical_value(freedom, model_count - 1) * standard_errors + 1e-9
    leads: Array = np.subtract.outer(scores, scores) > thresholds
    return leads


def ranges_from_leads(leads: Array) -> list[tuple[int, int]]:
    """Each model's best and worst place, given `clear_leads`. Only a clearly better or worse model narrows a range."""
    best_places = 1 + leads.sum(axis=0)
    worst_places = len(leads) - leads.sum(axis=1)
    return list(zip(best_places.tolist(), worst_places.tolist(), strict=True))
