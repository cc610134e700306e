"""What a site takes from the records that `editrank run` leaves beside a model's outputs."""

import re
from contextlib import suppress

from editrank.client.details import PER_EDIT_DETAILS
from editrank.errors import RefusalError
from editrank.outputs.attempts import find_facts
from editrank.outputs.bundles import Bundle
from editrank.outputs.report import ModelReport, Report
from editrank.outputs.run_facts import RunFacts, format_cost, format_seconds
from editrank.outputs.run_record import find_record, settings_in_words
from editrank.outputs.runs import first_runs

#: The name of a setting whose value must not reach a site.
_SECRET = re.compile(r"(^key|api[_-]?key|token|secret|password|authorization|headers)$", re.IGNORECASE)


def runs_for_a_site(report: Report) -> Report:
    """The report with only each model's first run, so that a seed is neither a rival model nor chosen by its score."""
    for first, *_ in report.runs_by_model():
        if first.run_of:
            raise RefusalError(
                f"A site takes only a model's first run. Send the folder {first.run_of}, not {first.name}."
            )
    return first_runs(report)


def recorded_settings(bundle: Bundle, model: ModelReport) -> str:
    """The settings with which a model's outputs were made, in words for the public. Empty if they are not recorded."""
    record = find_record(bundle, model)
    settings = record.settings if record else {}
    return settings_in_words({key: "(hidden)" if _SECRET.search(key) else value for key, value in settings.items()})


def recorded_time_and_cost(bundle: Bundle, model: ModelReport) -> dict[str, float]:
    """A model's `seconds` and `cost` as an entry's details, as far as they are recorded."""
    facts = RunFacts.of(find_facts(bundle, model).values())

    details = {}
    for key, value in {"seconds": facts.median_seconds, "cost": facts.cost_per_edit}.items():
        if value is not None:
            with suppress(RefusalError):  # An edit can be quicker than an entry may declare.
                details[key] = PER_EDIT_DETAILS[key](f"{value:.4g}")
    return details


def time_and_cost_in_words(seconds: float | None = None, cost: float | None = None) -> str:
    """Such as "3.2 s and $0.04". It is empty if neither is known."""
    parts = []
    if seconds is not None:
        parts.append(format_seconds(seconds))
    if cost is not None:
        parts.append(format_cost(cost))
    return " and ".join(parts)
