"""Agreement with ratings on a scale: the judge's, and the raters' own with each other."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from judging.agreement import published, statistics
from judging.agreement.sets import OVERALL, Key, RatedSet
from judging.agreement.statistics import Estimate, Indices, mean_of_defined, spearman

Scores = Mapping[Key, Mapping[str, float]]


def by_dimension(rated: RatedSet, scores: Scores) -> dict[str, Estimate | None]:
    """Spearman over all outputs against the raters' mean, for each dimension that both sides have."""
    rows = defaultdict(list)
    for key in scores.keys() & rated.ratings.keys():
        for name, value in rated.mean_ratings(key).items():
            if name in scores[key]:
                rows[name].append((rated.group(key), value, scores[key][name]))
    found = {}
    for name in sorted(rows, key=lambda name: (name != OVERALL, name)):
        groups, human, judge = zip(*sorted(rows[name]), strict=True)
        found[name] = statistics.correlation(human, judge, groups)
    return found


def within_models(rows: Sequence[tuple[Key, float, float]]) -> dict[str, float]:
    """Spearman over each model's own outputs. A row is an output with two scores."""
    pairs = defaultdict(list)
    for (_, model), first, second in rows:
        pairs[model].append((first, second))
    return {model: spearman(*zip(*pairs[model], strict=True)) for model in sorted(pairs)}


def by_model(rows: Sequence[tuple[Key, float, float]]) -> dict[str, Any]:
    each = within_models(rows)
    values = list(each.values())
    return {
        "models": each,
        "mean": mean_of_defined(values),
        "fisher_z": statistics.fisher_mean(values),
        "published": published.shrunk_mean(values),
    }


def model_order(rated: RatedSet, rows: Sequence[tuple[Key, float, float]]) -> Estimate | None:
    """Spearman between the models' means on either side. Its `n` counts the models."""
    models, index = np.unique([key[1] for key, _, _ in rows], return_inverse=True)
    if len(models) < 3:
        return None
    values = np.array([row[1:] for row in rows])

    def measure(chosen: Indices) -> float:
        counts = np.bincount(index[chosen], minlength=len(models))
        sums = (np.bincount(index[chosen], side, len(models)) for side in values[chosen].T)
        return spearman(*(np.round(total[counts > 0] / counts[counts > 0], 9) for total in sums))

    found = statistics.estimate(measure, [rated.group(key) for key, _, _ in rows])
    return found and found | {"n": len(models)}


def among_raters(rated: RatedSet, keys: Sequence[Key]) -> dict[str, Any] | None:
    """Each rater's overall score against the mean of the others'."""
    against: dict[str, list[tuple[Key, float, float]]] = defaultdict(list)
    for key in keys:
        given = {rater: scores[OVERALL] for rater, scores in rated.ratings[key].items() if OVERALL in scores}
        for rater in given if len(given) > 1 else ():
            against[rater].append((key, given[rater], fmean(given[other] for other in given if other != rater)))
    if not against:
        return None
    rows = [(number, *row) for number, rater in enumerate(sorted(against)) for row in against[rater]]
    raters, own, others = (np.array([row[column] for row in rows]) for column in (0, 2, 3))

    def measure(chosen: Indices) -> float:
        parts = (chosen[raters[chosen] == number] for number in range(len(against)))
        return mean_of_defined([spearman(own[part], others[part]) for part in parts])

    each = [within_models(against[rater]) for rater in sorted(against)]
    per_model = [[one[model] for one in each if model in one] for model in sorted(set().union(*each))]
    return {
        "raters": len(against),
        "spearman": statistics.estimate(measure, [rated.group(row[1]) for row in rows]),
        "within_model_mean": mean_of_defined([mean_of_defined(values) for values in per_model]),
        "within_model_published": published.shrunk_mean([published.shrunk_mean(values) for values in per_model]),
    }
