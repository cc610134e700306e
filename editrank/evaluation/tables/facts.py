"""The columns that stand beside the scores, in a table and in the terminal: times, cost, refusals and seeds."""

from collections.abc import Sequence
from dataclasses import asdict

from editrank.evaluation.tables.scores import ModelScores
from editrank.outputs.run_facts import SLOW_PERCENTILE, format_cost, format_seconds, format_share
from editrank.results.score_table import Fact
from editrank.text import format_score

_SLOW = f"The slow time is the {SLOW_PERCENTILE}th percentile of the edits' times."
_LOWEST = "An edit that was refused, or ended in an error, gets the lowest score."
_SPREAD = "The spread is the standard deviation of the totals of a model's runs."

_FACTS = (
    Fact("median_seconds", "Median time", format_seconds),
    Fact("slow_seconds", "Slow time", format_seconds, _SLOW),
    Fact("cost_per_edit", "Cost per edit", format_cost, "Costs are in US dollars, at the price that a run was given."),
    Fact("share_refused", "Refused", format_share, _LOWEST),
    Fact("share_failed", "Errors", format_share, _LOWEST),
    Fact("run_count", "Runs", "{:.0f}".format),
    Fact("spread", "Spread", format_score, _SPREAD),
)
#: A column is left out if every model has this value in it, or none.
_SAYS_NOTHING = {"share_refused": 0, "share_failed": 0, "run_count": 1}


def facts_of(model: ModelScores, metric: str) -> dict[str, float | None]:
    """A model's value for each fact, by its key. The spread is that of `metric`."""
    return asdict(model.run_facts) | {"run_count": model.run_count, "spread": model.spreads.get(metric)}


def facts_to_show(models: Sequence[ModelScores], metric: str) -> list[Fact]:
    values = [facts_of(model, metric) for model in models]
    return [fact for fact in _FACTS if any(one[fact.key] not in (None, _SAYS_NOTHING.get(fact.key)) for one in values)]


def explanations(facts: Sequence[Fact]) -> list[str]:
    return list(dict.fromkeys(fact.explanation for fact in facts if fact.explanation))
