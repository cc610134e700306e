"""Agreement with orders: which of two outputs is better, and the whole order of three or four."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from judging.agreement import published, statistics
from judging.agreement.sets import Key, Ranking, RatedSet

#: Of the groups of one size that a case's outputs can form.
MAX_GROUPS_PER_CASE = 100


def implied_rankings(human: Mapping[Key, float]) -> Iterator[Ranking]:
    """The pairs, and the tie-free threes and fours, that ratings imply within each case."""
    cases = defaultdict(list)
    for key in sorted(human):
        cases[key[0]].append(key)
    for case, keys in cases.items():
        for size in (2, 3, 4):
            for group in _some_groups(keys, size, random.Random(case)):
                distinct = len({round(human[key], 9) for key in group}) == size
                if distinct or size == 2:
                    yield Ranking(tuple(sorted(group, key=lambda key: -human[key])), tied=not distinct)


def _some_groups(keys: Sequence[Key], size: int, chance: random.Random) -> list[tuple[Key, ...]]:
    if math.comb(len(keys), size) <= MAX_GROUPS_PER_CASE:
        return list(combinations(keys, size))
    chosen: set[tuple[Key, ...]] = set()
    while len(chosen) < MAX_GROUPS_PER_CASE:
        chosen.add(tuple(sorted(chance.sample(keys, size))))
    return sorted(chosen)


def as_pairs(rankings: Sequence[Ranking]) -> list[Ranking]:
    return [Ranking(pair, ranking.tied) for ranking in rankings for pair in combinations(ranking.best_first, 2)]


def pairwise(rated: RatedSet, pairs: Sequence[Ranking], judge: Mapping[Key, float]) -> dict[str, Any] | None:
    if not pairs:
        return None
    human = np.array([0.0 if pair.tied else 1.0 for pair in pairs])
    difference = np.array([judge[pair.best_first[0]] - judge[pair.best_first[1]] for pair in pairs])
    groups = [rated.group(pair.best_first[0]) for pair in pairs]
    thresholds = statistics.cross_fitted_thresholds(human, difference, groups)
    return {
        "with_ties": statistics.share(statistics.pairs_right(human, difference, thresholds), groups),
        "without_ties": statistics.share((difference > 0)[human != 0], np.array(groups)[human != 0].tolist()),
        "tie_threshold": float(np.median(thresholds)),
        "published_with_ties": published.swept_accuracy(human, difference),
        "published_with_ties_full_search": published.tuned_accuracy(human, difference),
    }


def k_way(rated: RatedSet, rankings: Sequence[Ranking], judge: Mapping[Key, float]) -> dict[str, Any]:
    """A group is right only if the judge gives its whole order."""
    if not rankings:
        return {}
    found: dict[str, Any] = {}
    rows = published.k_way([([judge[key] for key in one.best_first], one.tied) for one in rankings])
    for size in sorted({len(one.best_first) for one in rankings}):
        alike = [one for one in rankings if len(one.best_first) == size]
        steps = -np.diff([[judge[key] for key in one.best_first] for one in alike])
        groups = [rated.group(one.best_first[0]) for one in alike]
        right = (steps > 0).all(axis=1)
        if size == 2:
            human, gaps = np.array([0.0 if one.tied else 1.0 for one in alike]), steps[:, 0]
            right = statistics.pairs_right(human, gaps, statistics.cross_fitted_thresholds(human, gaps, groups))
        found[str(size)] = {"accuracy": statistics.share(right, groups), "published": rows[str(size)]}
    return found | {"overall": {"published": rows["overall"]}}


def wins(pairs: Sequence[Ranking], judge: Mapping[Key, float]) -> list[tuple[Key, float, float]]:
    """Each side of each pair, with its win by the raters and by the judge. A tie is half a win."""
    rows = []
    for pair in pairs:
        first, second = pair.best_first
        human, ours = 0.5 if pair.tied else 1.0, (1 + float(np.sign(judge[first] - judge[second]))) / 2
        rows += [(first, human, ours), (second, 1 - human, 1 - ours)]
    return rows
