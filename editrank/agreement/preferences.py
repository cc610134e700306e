"""Agreement with rankings: which of two outputs is better, and the whole order of three or four."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from editrank.agreement import published, statistics
from editrank.agreement.sets import Key, Ranking, RatedSet
from editrank.agreement.statistics import Floats

#: A case's outputs can form very many groups of one size. Beyond this number, a seeded sample of them is used.
MAX_GROUPS_PER_CASE = 100


def implied_rankings(human: Mapping[Key, float]) -> Iterator[Ranking]:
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


def as_pairs(rankings: Sequence[Ranking]) -> list[Ranking]:
    """Every pair of outputs within each ranking."""
    pairs = []
    for ranking in rankings:
        pairs += [Ranking(pair, ranking.tied) for pair in combinations(ranking.best_first, 2)]
    return pairs


def pairwise(rated: RatedSet, pairs: Sequence[Ranking], judge: Mapping[Key, float]) -> dict[str, Any] | None:
    """The share of pairs that the judge orders as the raters do, with and without the pairs that they tied."""
    if not pairs:
        return None

    human, difference = _preferences(pairs, judge)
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

    published_rows = published.k_way([(_scores(ranking, judge), ranking.tied) for ranking in rankings])

    results: dict[str, Any] = {}
    for size in sorted({len(ranking.best_first) for ranking in rankings}):
        of_size = [ranking for ranking in rankings if len(ranking.best_first) == size]
        groups = _source_groups(rated, of_size)

        if size == 2:
            human, difference = _preferences(of_size, judge)
            thresholds = statistics.cross_fitted_thresholds(human, difference, groups)
            right = statistics.pairs_right(human, difference, thresholds)
        else:
            steps = np.diff([_scores(ranking, judge) for ranking in of_size])
            right = np.asarray((steps < 0).all(axis=1))

        results[str(size)] = {"accuracy": statistics.share(right, groups), "published": published_rows[str(size)]}

    results["overall"] = {"published": published_rows["overall"]}
    return results


def wins(pairs: Sequence[Ranking], judge: Mapping[Key, float]) -> list[tuple[Key, float, float]]:
    """Each side of each pair, with its win by the raters and its win by the judge. A tie is half a win."""
    rows = []
    for pair in pairs:
        first, second = pair.best_first
        human_win = 0.5 if pair.tied else 1.0
        judge_win = (1 + float(np.sign(judge[first] - judge[second]))) / 2
        rows.append((first, human_win, judge_win))
        rows.append((second, 1 - human_win, 1 - judge_win))
    return rows


def _scores(ranking: Ranking, judge: Mapping[Key, float]) -> list[float]:
    """The judge's scores, in the raters' order."""
    return [judge[key] for key in ranking.best_first]


def _preferences(pairs: Sequence[Ranking], judge: Mapping[Key, float]) -> tuple[Floats, Floats]:
    """For each pair, 1 or 0 for a tie by the raters, and how much higher the judge scores the first output."""
    human = np.array([0.0 if pair.tied else 1.0 for pair in pairs])
    difference = np.array([judge[pair.best_first[0]] - judge[pair.best_first[1]] for pair in pairs])
    return human, difference


def _source_groups(rated: RatedSet, rankings: Sequence[Ranking]) -> list[str]:
    return [rated.group(ranking.best_first[0]) for ranking in rankings]
