from collections.abc import Mapping

from django import template

from benchmarks.protocols.base import Protocol
from leaderboard.intake.limits import size_in_words

register = template.Library()
register.filter("size", size_in_words)


@register.filter
def in_order(scores: Mapping[str, float], protocol: Protocol) -> list[tuple[str, float]]:
    """(label, score) in the protocol's order, which a database need not keep in JSON."""
    return [(one.label, scores[one.key]) for one in protocol.dimensions if one.key in scores]


@register.filter
def duration(seconds: int) -> str:
    if seconds < 60:
        return "under a minute"
    return f"about {round(seconds / 60)} min" if seconds < 5400 else f"about {seconds / 3600:.1f} h"
