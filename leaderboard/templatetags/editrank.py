from collections.abc import Mapping

from django import template
from django.template.defaultfilters import floatformat

from benchmarks.languages import language_name
from benchmarks.models import Case
from benchmarks.protocols.base import Protocol
from leaderboard.intake.limits import size_in_words

register = template.Library()
register.filter("size", size_in_words)
register.filter("language", language_name)


@register.filter
def in_order(scores: Mapping[str, float], protocol: Protocol) -> list[tuple[str, float]]:
    """(label, score) in the protocol's order, which a database need not keep in JSON."""
    return [(one.label, scores[one.key]) for one in protocol.dimensions if one.key in scores]


@register.filter
def duration(seconds: int) -> str:
    if seconds < 60:
        return "under a minute"
    return f"about {round(seconds / 60)} min" if seconds < 5400 else f"about {seconds / 3600:.1f} h"


@register.filter
def score(scores: Mapping[str, float], key: str) -> str:
    """A dash for a dimension that does not apply."""
    return floatformat(scores[key], 2) if key in scores else "\u2013"


@register.filter
def told(case: Case, protocol: Protocol) -> list[tuple[str, str]]:
    """What a judge may be told of the case besides its instruction."""
    read = dict.fromkeys(field for question in protocol.questions for field in question.reads)
    return [(field.label, as_text(case.extras[field.key])) for field in read if field.key in case.extras]


@register.filter
def as_text(value: object) -> str:
    return "\n".join(map(str, value)) if isinstance(value, list) else "(none)" if value is None else str(value)
