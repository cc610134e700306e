"""Agreement with ratings on a scale: the judge's agreement with the raters, and theirs with each other."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from statistics import fmean
from typing import Any

import numpy as np

from editrank.agreement import published, statistics
from editrank.agreement.sets import OVERALL, Key, RatedSet
from editrank.agreement.statistics import Estimate, Floats, Indices, mean_of_defined, spearman

#: A judge's scores by output, then by dimension.
Scores = Mapping[Key, Mapping[str, float]]
#: An output with the two scores that are compared, usually the raters' and then the judge's.
ScorePair = tuple[Key, float, float]

_MIN_MODELS_TO_ORDER = 3


def by_dimension(rated: RatedSet, scores: Scores) -> dict[str, Estimate | None]:
    """Spearman between the judge and the raters' mean over all outputs, for each dimension that both sides have."""
    rows = defaultdict(list)
    for key in scores.keys() & rated.ratings.keys():
        for name, rating in rated.mean_ratings(key).items():
            if name in scores[key]:
                rows[name].append((rated.group(key), rating, scores[key][name]))

    estimates = {}
    overall_first = sorted(rows, key=lambda name: (name != OVERALL, name))
    for name in overall_first:
        groups, human, judge = zip(*sorted(rows[name]), strict=True)
        estimates[name] = statistics.correlation(human, judge, groups)
    return estimates


def within_models(rows: Sequence[ScorePair]) -> dict[str, float]:
    """For each model, Spearman between the two scores over its own outputs."""
    first_scores = defaultdict(list)
    second_scores = defaultdict(list)
    for (_, model), first, second in rows:
        first_scores[model].append(first)
        second_scores[model].append(second)
    return {model: spearman(first_scores[model], second_scores[model]) for model in sorted(first_scores)}


def by_model(rows: Sequence[ScorePair]) -> dict[str, Any]:
    """The correlation within each model, and three ways of averaging those."""
    per_model = within_models(rows)
    values = list(per_model.values())
    return {
        "models": per_model,
        "mean": mean_of_defined(values),
        "fisher_z": statistics.fisher_mean(values),
        "published": published.shrunk_mean(values),
    }


def model_order(rated: RatedSet, rows: Sequence[ScorePair]) -> Estimate | None:
    """Spearman between the models' mean ratings and their mean scores. The estimate's `n` counts the models."""
    models, model_of_row = np.unique([model for (_, model), _, _ in rows], return_inverse=True)
    if len(models) < _MIN_MODELS_TO_ORDER:
        return None
    human = np.array([rating for _, rating, _ in rows])
    judge = np.array([score for _, _, score in rows])

    def model_means(values: Floats, sample: Indices) -> Floats:
        counts = np.bincount(model_of_row[sample], minlength=len(models))
        sums = np.bincount(model_of_row[sample], values[sample], minlength=len(models))
        present = counts > 0
        means: Floats = np.round(sums[present] / counts[present], 9)  # so that rounding errors split no tie
        return means

    def measure(sample: Indices) -> float:
        return spearman(model_means(human, sample), model_means(judge, sample))

    estimate = statistics.estimate(measure, [rated.group(key) for key, _, _ in rows])
    if estimate is None:
        return None
    return estimate | {"n": len(models)}


def among_raters(rated: RatedSet, keys: Sequence[Key]) -> dict[str, Any] | None:
    """How far raters agree with each other: each one's overall score against the mean of the others'.

    Returns None unless some output has two raters.
    """
    rows_by_rater = _against_other_raters(rated, keys)
    if not rows_by_rater:
        return None

    correlations_by_model = defaultdict(list)
    for rows in rows_by_rater:
        for model, correlation in within_models(rows).items():
            correlations_by_model[model].append(correlation)
    per_model = [correlations_by_model[model] for model in sorted(correlations_by_model)]

    return {
        "raters": len(rows_by_rater),
        "spearman": _mean_over_raters(rated, rows_by_rater),
        "within_model_mean": mean_of_defined([mean_of_defined(values) for values in per_model]),
        "within_model_published": published.shrunk_mean([published.shrunk_mean(values) for values in per_model]),
    }


def _against_other_raters(rated: RatedSet, keys: Sequence[Key]) -> list[list[ScorePair]]:
    """For each rater, their overall scores beside the mean of the other raters of the same output."""
    rows: dict[str, list[ScorePair]] = defaultdict(list)
    for key in keys:
        overall = {rater: scores[OVERALL] for rater, scores in rated.ratings[key].items() if OVERALL in scores}
        if len(overall) < 2:
            continue
        for rater, own_score in overall.items():
            others_mean = fmean(score for other, score in overall.items() if other != rater)
            rows[rater].append((key, own_score, others_mean))
    return [rows[rater] for rater in sorted(rows)]


def _mean_over_raters(rated: RatedSet, rows_by_rater: Sequence[Sequence[ScorePair]]) -> Estimate | None:
    """The mean of each rater's Spearman with the others."""
    all_rows = list(chain.from_iterable(rows_by_rater))
    rater_of_row = np.repeat(np.arange(len(rows_by_rater)), [len(rows) for rows in rows_by_rater])
    own_scores = np.array([own_score for _, own_score, _ in all_rows])
    others_means = np.array([others_mean for _, _, others_mean in all_rows])

    def measure(sample: Indices) -> float:
        correlations = []
        for rater in range(len(rows_by_rater)):
            rows = sample[rater_of_row[sample] == rater]
            correlations.append(spearman(own_scores[rows], others_means[rows]))
        return mean_of_defined(correlations)

    return statistics.estimate(measure, [rated.group(key) for key, _, _ in all_rows])
