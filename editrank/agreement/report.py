"""The agreement report: all of one judge's figures on one rated set, ready for JSON."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations
from statistics import fmean
from typing import Any

import numpy as np

from editrank.agreement import published, statistics
from editrank.agreement.sets import Key, Ranking, RatedSet
from editrank.agreement.statistics import Estimate, Floats, Indices, mean_of_defined, spearman
from editrank.errors import RefusalError
from editrank.protocols.arithmetic import OVERALL

#: A judge's scores by output, then by dimension.
Scores = Mapping[Key, Mapping[str, float]]
#: An output with the two scores that are compared, usually the raters' and then the judge's.
ScorePair = tuple[Key, float, float]

#: Where a set does not name an output's model, its reader makes up a name that starts with this.
UNNAMED = "#"
#: A case's outputs can form very many groups of one size. Beyond this number, a seeded sample of them is used.
MAX_GROUPS_PER_CASE = 100
_MIN_MODELS_TO_ORDER = 3


def agreement_report(rated: RatedSet, scores: Scores) -> dict[str, Any]:
    """Compare a judge's scores with a set's ratings and rankings.

    Only outputs that have both a rating and a score count. The other rated outputs are reported as unscored.
    """
    judge = {key: scores[key][OVERALL] for key in rated.rated() if OVERALL in scores.get(key, {})}
    if not judge:
        raise RefusalError(f"No rated output of {rated.name} has a score. Their case ids and models must match.")

    ratings = {key: rated.mean_ratings(key) for key in judge if key in rated.ratings}
    human = {key: means[OVERALL] for key, means in ratings.items() if OVERALL in means}
    rows = [(key, human[key], judge[key]) for key in human]
    rankings, pairs = _rankings_and_pairs(rated, human, judge)

    # In a set without ratings on a scale, the models are ordered by the pairs that they win.
    rows_for_order = rows or wins(pairs, judge)
    of_named_models = [(key, rating, score) for key, rating, score in rows_for_order if not key[1].startswith(UNNAMED)]

    report = {
        "set": rated.name,
        "rated_by": "people" if rated.by_people else "a model",
        "outputs": len(judge),
        "unscored": len(rated.rated()) - len(judge),
        "sources": len({rated.group(key) for key in judge}),
        "spearman": by_dimension(rated, {key: scores[key] for key in judge}),
        "within_model": by_model(rows) if rows else None,
        "pairwise": pairwise(rated, pairs, judge),
        "k_way": k_way(rated, rankings, judge),
        "model_order": model_order(rated, of_named_models),
        "raters": _among_raters(rated, list(human)),
    }
    return {name: _for_json(value) for name, value in report.items()}


def _rankings_and_pairs(
    rated: RatedSet, human: Mapping[Key, float], judge: Mapping[Key, float]
) -> tuple[list[Ranking], list[Ranking]]:
    """The set's own rankings whose outputs all have scores, or else the rankings that its ratings imply."""
    if rated.rankings:
        rankings = [ranking for ranking in rated.rankings if judge.keys() >= set(ranking.best_first)]
        pairs = [Ranking(pair, one.tied) for one in rankings for pair in combinations(one.best_first, 2)]
        return rankings, pairs

    rankings = list(_implied_rankings(human))
    return rankings, [ranking for ranking in rankings if len(ranking.best_first) == 2]


def _for_json(value: Any) -> Any:
    """Round every float to six decimals, and turn NaN, which JSON lacks, into None."""
    if isinstance(value, dict):
        return {name: _for_json(inner) for name, inner in value.items()}
    if isinstance(value, float):
        return None if math.isnan(value) else round(float(value), 6)
    return value


# Agreement with ratings on a scale: the judge's agreement with the raters, and theirs with each other.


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


def _within_models(rows: Sequence[ScorePair]) -> dict[str, float]:
    """For each model, Spearman between the two scores over its own outputs."""
    first_scores = defaultdict(list)
    second_scores = defaultdict(list)
    for (_, model), first, second in rows:
        first_scores[model].append(first)
        second_scores[model].append(second)
    return {model: spearman(first_scores[model], second_scores[model]) for model in sorted(first_scores)}


def by_model(rows: Sequence[ScorePair]) -> dict[str, Any]:
    """The correlation within each model, and three ways of averaging those."""
    per_model = _within_models(rows)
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


def _among_raters(rated: RatedSet, keys: Sequence[Key]) -> dict[str, Any] | None:
    """How far raters agree with each other: each one's overall score against the mean of the others'.

    Returns None unless some output has two raters.
    """
    rows_by_rater = _against_other_raters(rated, keys)
    if not rows_by_rater:
        return None

    correlations_by_model = defaultdict(list)
    for rows in rows_by_rater:
        for model, correlation in _within_models(rows).items():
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


# Agreement with rankings: which of two outputs is better, and the whole order of three or four.


def _implied_rankings(human: Mapping[Key, float]) -> Iterator[Ranking]:
    """The rankings that ratings imply within each case: all pairs, and the threes and fours that hold no tie."""
    keys_by_case = defaultdict(list)
    for case_id, model in sorted(human):
        keys_by_case[case_id].append((case_id, model))

    for case_id, keys in keys_by_case.items():
        for size in (2, 3, 4):
            for group in _some_groups(keys, size, random.Random(case_id)):
                distinct_ratings = {round(human[key], 9) for key in group}
                tied = len(distinct_ratings) < size
                if size == 2 or not tied:
                    best_first = sorted(group, key=lambda key: -human[key])
                    yield Ranking(tuple(best_first), tied)


def _some_groups(keys: Sequence[Key], size: int, rng: random.Random) -> list[tuple[Key, ...]]:
    if math.comb(len(keys), size) <= MAX_GROUPS_PER_CASE:
        return list(combinations(keys, size))

    groups: set[tuple[Key, ...]] = set()
    while len(groups) < MAX_GROUPS_PER_CASE:
        groups.add(tuple(sorted(rng.sample(keys, size))))
    return sorted(groups)


def pairwise(rated: RatedSet, pairs: Sequence[Ranking], judge: Mapping[Key, float]) -> dict[str, Any] | None:
    """The share of pairs that the judge orders as the raters do, with and without the pairs that they tied."""
    if not pairs:
        return None

    human, difference = statistics.preferences(_with_scores(pairs, judge))
    groups = _source_groups(rated, pairs)
    thresholds = statistics.cross_fitted_thresholds(human, difference, groups)
    right_with_ties = statistics.pairs_right(human, difference, thresholds)

    untied = human != 0
    right_without_ties = difference[untied] > 0
    untied_groups = np.array(groups)[untied].tolist()

    return {
        "with_ties": statistics.share(right_with_ties, groups),
        "without_ties": statistics.share(right_without_ties, untied_groups),
        "tie_threshold": float(np.median(thresholds)),
        "published_with_ties": published.swept_accuracy(human, difference),
        "published_with_ties_full_search": published.tuned_accuracy(human, difference),
    }


def k_way(rated: RatedSet, rankings: Sequence[Ranking], judge: Mapping[Key, float]) -> dict[str, Any]:
    """For each size of ranking, the share that the judge gets right. Only the whole order counts as right."""
    if not rankings:
        return {}

    published_rows = published.k_way(_with_scores(rankings, judge))

    results: dict[str, Any] = {}
    for size in sorted({len(ranking.best_first) for ranking in rankings}):
        of_size = [ranking for ranking in rankings if len(ranking.best_first) == size]
        ranked = _with_scores(of_size, judge)
        groups = _source_groups(rated, of_size)

        if size == 2:
            human, difference = statistics.preferences(ranked)
            thresholds = statistics.cross_fitted_thresholds(human, difference, groups)
            right = statistics.pairs_right(human, difference, thresholds)
        else:
            steps = np.diff([scores for scores, _ in ranked])
            right = np.asarray((steps < 0).all(axis=1))

        results[str(size)] = {"accuracy": statistics.share(right, groups), "published": published_rows[str(size)]}

    results["overall"] = {"published": published_rows["overall"]}
    return results


def wins(pairs: Sequence[Ranking], judge: Mapping[Key, float]) -> list[ScorePair]:
    """Each side of each pair, with its win by the raters and its win by the judge. A tie is half a win."""
    rows = []
    for pair in pairs:
        first, second = pair.best_first
        human_win = 0.5 if pair.tied else 1.0
        judge_win = (1 + float(np.sign(judge[first] - judge[second]))) / 2
        rows.append((first, human_win, judge_win))
        rows.append((second, 1 - human_win, 1 - judge_win))
    return rows


def _with_scores(rankings: Sequence[Ranking], judge: Mapping[Key, float]) -> list[statistics.Ranked]:
    return [([judge[key] for key in ranking.best_first], ranking.tied) for ranking in rankings]


def _source_groups(rated: RatedSet, rankings: Sequence[Ranking]) -> list[str]:
    return [rated.group(ranking.best_first[0]) for ranking in rankings]
