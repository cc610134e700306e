"""The agreement report: all of one judge's figures on one rated set, ready for JSON."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from editrank.agreement import correlations, preferences
from editrank.agreement.correlations import Scores
from editrank.agreement.sets import OVERALL, Key, Ranking, RatedSet
from editrank.errors import RefusalError

#: Where a set does not name an output's model, its reader makes up a name that starts with this.
UNNAMED = "#"


def agreement_report(rated: RatedSet, scores: Scores) -> dict[str, Any]:
    """Compare a judge's scores with a set's ratings and rankings.

    Only outputs that have both a rating and a score count. The other rated outputs are reported as unscored.
    """
    judge = {key: scores[key][OVERALL] for key in rated.rated() if OVERALL in scores.get(key, {})}
    if not judge:
        raise RefusalError(f"No rated output of {rated.name} has a score. Their case ids and models must match.")

    human = _overall_ratings(rated, judge)
    rows = [(key, human[key], judge[key]) for key in human]
    rankings, pairs = _rankings_and_pairs(rated, human, judge)

    # In a set without ratings on a scale, the models are ordered by the pairs that they win.
    rows_for_order = rows or preferences.wins(pairs, judge)
    of_named_models = [row for row in rows_for_order if _names_its_model(row[0])]

    report = {
        "set": rated.name,
        "rated_by": "people" if rated.by_people else "a model",
        "outputs": len(judge),
        "unscored": len(rated.rated()) - len(judge),
        "sources": len({rated.group(key) for key in judge}),
        "spearman": correlations.by_dimension(rated, {key: scores[key] for key in judge}),
        "within_model": correlations.by_model(rows) if rows else None,
        "pairwise": preferences.pairwise(rated, pairs, judge),
        "k_way": preferences.k_way(rated, rankings, judge),
        "model_order": correlations.model_order(rated, of_named_models),
        "raters": correlations.among_raters(rated, list(human)),
    }
    return {name: _for_json(value) for name, value in report.items()}


def _overall_ratings(rated: RatedSet, keys: Iterable[Key]) -> dict[Key, float]:
    """The raters' mean overall score of each output that has one."""
    ratings = {}
    for key in keys:
        means = rated.mean_ratings(key) if key in rated.ratings else {}
        if OVERALL in means:
            ratings[key] = means[OVERALL]
    return ratings


def _rankings_and_pairs(
    rated: RatedSet, human: Mapping[Key, float], judge: Mapping[Key, float]
) -> tuple[list[Ranking], list[Ranking]]:
    """The set's own rankings whose outputs all have scores, or else the rankings that its ratings imply."""
    if rated.rankings:
        rankings = [ranking for ranking in rated.rankings if judge.keys() >= set(ranking.best_first)]
        return rankings, preferences.as_pairs(rankings)

    rankings = list(preferences.implied_rankings(human))
    return rankings, [ranking for ranking in rankings if len(ranking.best_first) == 2]


def _names_its_model(key: Key) -> bool:
    _, model = key
    return not model.startswith(UNNAMED)


def _for_json(value: Any) -> Any:
    """Round every float to six decimals, and turn NaN, which JSON lacks, into None."""
    if isinstance(value, dict):
        return {name: _for_json(inner) for name, inner in value.items()}
    if isinstance(value, float):
        return None if math.isnan(value) else round(float(value), 6)
    return value
