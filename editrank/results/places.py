"""Each model's place on a board, and the range of places that the uncertainty of the scores allows."""

from collections.abc import Sequence

import numpy as np

from editrank.protocols.arithmetic import Array
from editrank.results.intervals import NO_SPREAD, critical_value, unanimity_counts


def places(scores: Sequence[float]) -> list[int]:
    """Each score's place, highest first. Equal scores share one, and the next place is skipped: 1, 2, 2, 4."""
    place_by_score: dict[float, int] = {}
    for place, score in enumerate(sorted(scores, reverse=True), 1):
        place_by_score.setdefault(score, place)
    return [place_by_score[score] for score in scores]


def rank_ranges(scores: Sequence[float], deviations: Array, freedom: int) -> list[tuple[int, int]]:
    """The best and worst place that each model could hold. The shape of `deviations` is (models, resamples)."""
    return ranges_from_leads(clear_leads(scores, deviations, freedom))


def clear_leads(scores: Sequence[float], deviations: Array, freedom: int, unseen_models: int = 0) -> Array:
    """A square array whose `[i, j]` says whether model i is significantly better than model j.

    The error rate is divided among one model's comparisons with all the others (Bonferroni's correction), so that
    each model's range of places as a whole is right 95% of the time. `unseen_models` are ranked too, and have no
    scores here.
    """
    model_count = len(scores)
    if model_count < 2 or not freedom:
        return np.zeros((model_count, model_count), dtype=bool)

    # The standard error of the difference between each two models.
    covariance = np.cov(deviations.astype(float))
    variances = np.diag(covariance)
    standard_errors = np.sqrt(np.maximum(0, variances[:, None] + variances - 2 * covariance))

    gaps = np.subtract.outer(scores, scores)
    return _is_clear(gaps, standard_errors, freedom, model_count + unseen_models - 1)


def _is_clear(gaps: Array, standard_errors: Array, freedom: int, comparisons: int) -> Array:
    """Whether each gap is a significant lead, as one of this many comparisons."""
    is_clear: Array = gaps > critical_value(freedom, comparisons) * standard_errors + 1e-9
    if not unanimity_counts(freedom, comparisons):
        is_clear &= standard_errors >= NO_SPREAD
    return is_clear


def lead_strengths(gaps: Array, paired_deviations: Array, freedom: int, most_models: int) -> list[int]:
    """Sum up how one model compares with each of the others, in numbers that hold none of its scores.

    `gaps` are its score less theirs, and `paired_deviations` its deviations less theirs. A strength is 0 for an
    equal score, and 1 for a higher one that is not clearly so. A clear lead's strength is the largest number of
    ranked models among which it is still clear, up to `most_models`. A lower score has the same strength, negated.
    """
    standard_errors = np.std(paired_deviations, axis=1, ddof=1)

    strengths = np.ones(len(gaps), dtype=int)
    if freedom:
        for comparisons in range(1, most_models):
            strengths += _is_clear(np.abs(gaps), standard_errors, freedom, comparisons)

    signed_strengths: list[int] = (np.sign(gaps).astype(int) * strengths).tolist()
    return signed_strengths


def ranges_from_leads(leads: Array) -> list[tuple[int, int]]:
    """Each model's best and worst place, given `clear_leads`. Only a clearly better or worse model narrows a range."""
    best_places = 1 + leads.sum(axis=0)
    worst_places = len(leads) - leads.sum(axis=1)
    return list(zip(best_places.tolist(), worst_places.tolist(), strict=True))
