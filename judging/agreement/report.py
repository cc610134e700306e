"""One set's agreement figures, as JSON."""

import math
from typing import Any

from benchmarks.errors import RefusalError
from judging.agreement import correlations, preferences
from judging.agreement.correlations import Scores
from judging.agreement.sets import OVERALL, RatedSet

#: Starts the name that a reader gives an output whose model the set does not name.
UNNAMED = "#"


def agreement_report(rated: RatedSet, scores: Scores) -> dict[str, Any]:
    """Only outputs that have both a rating and a score count; the others are counted as unscored."""
    judge = {key: scores[key][OVERALL] for key in rated.rated() if OVERALL in scores.get(key, {})}
    if not judge:
        raise RefusalError(f"No rated output of {rated.name} has a score. Their case ids and models must match.")
    means = {key: rated.mean_ratings(key) for key in judge if key in rated.ratings}
    human = {key: mean[OVERALL] for key, mean in means.items() if OVERALL in mean}
    rows = [(key, human[key], judge[key]) for key in human]
    if rated.rankings:
        rankings = [one for one in rated.rankings if all(key in judge for key in one.best_first)]
        pairs = preferences.as_pairs(rankings)
    else:
        rankings = list(preferences.implied_rankings(human))
        pairs = [one for one in rankings if len(one.best_first) == 2]
    named = [row for row in rows or preferences.wins(pairs, judge) if not row[0][1].startswith(UNNAMED)]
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
        "model_order": correlations.model_order(rated, named),
        "raters": correlations.among_raters(rated, list(human)),
    }
    return {name: _plain(value) for name, value in report.items()}


def _plain(value: Any) -> Any:
    """JSON has no NaN, and nobody needs more than six decimals."""
    if isinstance(value, dict):
        return {name: _plain(inner) for name, inner in value.items()}
    if isinstance(value, float):
        return None if math.isnan(value) else round(float(value), 6)
    return value
