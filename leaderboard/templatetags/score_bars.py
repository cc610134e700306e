"""A score drawn as a bar. Templates load it with `{% load score_bars %}`."""

from django import template
from django.utils.safestring import mark_safe

from editrank.protocols.base import Scale
from leaderboard.standings.figures import Score

register = template.Library()


@register.simple_tag
def score_bar(score: Score, scale: Scale) -> str:
    """Render a bar from the scale's low end to the score, with the interval drawn across its tip."""
    shapes = f'<rect y="3" width="{100 * scale.share(score.value):.1f}%" height="10" rx="2"/>'
    if score.low is not None and score.high is not None:
        low = 100 * scale.share(score.low)
        high = 100 * scale.share(score.high)
        shapes += f'<line x1="{low:.1f}%" x2="{high:.1f}%" y1="8" y2="8"/>'

    return mark_safe(f'<svg class="bar" aria-hidden="true">{shapes}</svg>')  # numbers only
