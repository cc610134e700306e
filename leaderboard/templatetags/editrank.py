from collections.abc import Iterable, Mapping
from urllib.parse import urlencode

from django import template
from django.utils.html import format_html_join
from django.utils.safestring import mark_safe

from benchmarks.languages import language_name
from benchmarks.models import Benchmark, Case
from benchmarks.protocols.base import Protocol
from benchmarks.services.disclosure import public_extras
from leaderboard.intake.limits import size_in_words
from leaderboard.standings.figures import Figures, Score
from leaderboard.standings.ranking.metrics import ACCURACY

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


@register.simple_tag
def score_cells(figures: Figures, metrics: Iterable[str], strong: str = "overall") -> str:
    """A table's cells, with a dash for a metric that does not apply. A template's loop is slow for so many."""
    cells = []
    for key in metrics:
        text = "&ndash;"
        if score := figures.scores.get(key):
            text = f"{score.value:.2f}{'%' * (key == ACCURACY)}"
            if score.margin is not None:
                ends = f"{score.low:.2f} to {score.high:.2f}"
                text += f' <small title="95% interval {ends}">&plusmn;{score.margin:.2f}</small>'
        cells.append(f'<td class="number{" strong" * (key == strong)}">{text}</td>')
    return mark_safe("".join(cells))  # numbers and our own words only


@register.filter
def at(values: Mapping[str, float], key: str) -> float:
    return values[key]


@register.filter
def signed(value: float) -> str:
    return f"{round(value, 2) + 0:+.2f}".replace("-", "\u2212")


@register.filter
def labelled(figures: Figures, metrics: Mapping[str, str]) -> list[tuple[str, Score]]:
    return [(label, figures.scores[key]) for key, label in metrics.items() if key in figures.scores]


@register.simple_tag(takes_context=True)
def keep(context: template.RequestContext, *names: str) -> str:
    """Hidden fields that carry these parts of the address through a form."""
    pairs = ((name, value) for name in names for value in context.request.GET.getlist(name))
    return format_html_join("", '<input type="hidden" name="{}" value="{}">', pairs)


@register.simple_tag(takes_context=True)
def only(context: template.RequestContext, *names: str, **more: object) -> str:
    """A query with just these parts of the address, and `more`."""
    given = {name: context.request.GET.getlist(name) for name in names} | {key: one for key, one in more.items() if one}
    return f"?{query}" if (query := urlencode(given, doseq=True)) else ""


@register.simple_tag
def told(case: Case, protocol: Protocol, benchmark: Benchmark | None = None) -> list[tuple[str, str]]:
    """What a judge may be told of the case besides its instruction, as far as that is public."""
    extras = public_extras(case, benchmark or case.version.benchmark, protocol)
    read = dict.fromkeys(field for question in protocol.questions for field in question.reads)
    return [(field.label, as_text(extras[field.key])) for field in read if field.key in extras]


@register.filter
def instruction(case: Case, benchmark: Benchmark) -> str:
    """The case's id stands in for an instruction that visitors may not get."""
    return case.instruction if benchmark.shows_instructions else f"Case {case.key}"


@register.filter
def as_text(value: object) -> str:
    return "\n".join(map(str, value)) if isinstance(value, list) else "(none)" if value is None else str(value)
