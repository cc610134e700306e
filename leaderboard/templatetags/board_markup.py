"""The repeated parts of a board's page: the rows of its table and heat map, and a score's bar.

They are written in Python because a template's loop is about ten times slower, and a page has some 800 cells.
Every text that a user wrote goes through `escape`.
"""

from collections.abc import Iterable, Sequence
from html import escape

from django import template
from django.utils.safestring import mark_safe

from editrank.client.recorded import time_and_cost_in_words
from editrank.protocols.arithmetic import ACCURACY, metric_scale
from editrank.protocols.base import Protocol, Scale
from editrank.results.intervals import Figure
from editrank.text import format_score
from leaderboard.declarations import format_size
from leaderboard.models import Submission
from leaderboard.standings.figures import Figures
from leaderboard.standings.second_opinion import Placing, SecondOpinion
from leaderboard.standings.tables import Gap, Line, Row
from leaderboard.templatetags.editrank import query_keeping, row_tags
from leaderboard.views.boards import Cell, Column

register = template.Library()


#: The ranked score, the count of outputs, and the box that ticks a row.
_FIXED_COLUMNS = 3


@register.simple_tag
def score_bar(score: Figure, scale: Scale) -> str:
    """Render a bar from the scale's low end to the score, with the interval drawn across its tip."""
    shapes = f'<rect y="3" width="{100 * scale.share(score.value):.1f}%" height="10" rx="2"/>'
    if score.low is not None and score.high is not None:
        low = 100 * scale.share(score.low)
        high = 100 * scale.share(score.high)
        shapes += f'<line x1="{low:.1f}%" x2="{high:.1f}%" y1="8" y2="8"/>'

    return mark_safe(f'<svg class="bar" aria-hidden="true">{shapes}</svg>')  # numbers only


@register.simple_tag(takes_context=True)
def standings_rows(
    context: template.RequestContext,
    lines: Iterable[Line],
    metrics: Iterable[str],
    protocol: Protocol,
    second: SecondOpinion | None,
) -> str:
    """Render the rows of the table. The first of `metrics` is the one that ranks them, and gets a bar."""
    ranked_metric, *other_metrics = metrics
    scale = metric_scale(protocol, ranked_metric)
    link_query = query_keeping(context, "category", "subset")

    parts = []
    for row in lines:
        if isinstance(row, Gap):
            optional_columns = int(protocol.has_original) + int(second is not None)
            parts.append(_gap_row(row, len(other_metrics) + _FIXED_COLUMNS + optional_columns))
            continue

        scores = row.figures.scores
        parts.append("<tr>" if row.place else '<tr class="baseline">')
        parts.append(_position_cell(row))
        parts.append(_name_cell(row, link_query))
        parts.append(_ranked_cell(ranked_metric, scores[ranked_metric], scale))
        if second:
            parts.append(second_judge_cell(row))
        parts += [_score_cell(metric, scores.get(metric)) for metric in other_metrics]
        parts.append(_count_cells(row.figures, protocol))
        parts.append(_compare_cell(row))
        parts.append("</tr>\n")
    return mark_safe("".join(parts))


def _gap_row(gap: Gap, empty_columns: int) -> str:
    cells = f'<td class="place">{gap.place}</td><th scope="row" class="name">{gap.name}</th>'
    return f'<tr class="baseline">{cells}<td colspan="{empty_columns}"></td></tr>\n'


def _position_cell(row: Row) -> str:
    if not row.place:
        return '<td class="place"><span class="visually-hidden">No position</span></td>'
    if row.best == row.worst:
        return f'<td class="place"><b>{row.place}</b></td>'

    return f'<td class="place"><b>{row.place}</b> <small>could be <span>{possible_places(row)}</span></small></td>'


@register.filter
def possible_places(row: Row) -> str:
    """The range of places that a model could hold, such as "2nd to 5th"."""
    return f"{_ordinal(row.best)} to {_ordinal(row.worst)}"


@register.simple_tag
def second_judge_cell(row: Row) -> str:
    """The place under the second judge. The first judge's on the same cases is added where the row has another."""
    if row.placing is None:
        return mark_safe('<td class="number muted">&ndash;</td>')

    return mark_safe(f'<td class="number">{_second_place(row.placing, row.place)}</td>')


def _second_place(placing: Placing, place: int) -> str:
    text = _ordinal(placing.second)
    if placing.first != place:
        text += f" <small>first judge: {_ordinal(placing.first)}</small>"
    return text


@register.simple_tag
def judge_mark(row: Row) -> str:
    """The tag of an entry whose place depends on the judge by more than chance."""
    if row.placing is None or not row.placing.depends:
        return ""

    places = f"{_ordinal(row.placing.first)} under the first judge, {_ordinal(row.placing.second)} under the second"
    return mark_safe(f' <span class="tag warn" title="{places}">depends on the judge</span>')


def _ordinal(number: int) -> str:
    if number % 100 in (11, 12, 13):
        return f"{number}th"
    suffix = {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def _name_cell(row: Row, link_query: str) -> str:
    submission = row.entry.submission
    address = escape(row.entry.get_absolute_url() + link_query)
    link = escape(row.name) if row.withdrawn else f'<a href="{address}">{escape(row.name)}</a>'

    if not row.place:
        return f'<th scope="row" class="name">{link} <small>Not a model: the unedited original</small></th>'

    tags = "".join(f' <span class="tag {style}">{text}</span>' for text, style in row_tags(row))
    details = " &middot; ".join(f"<bdi>{escape(detail)}</bdi>" for detail in _model_details(submission))
    per_edit = time_and_cost(submission)
    declared = f"<small>Declares {per_edit}</small>" if per_edit else ""

    # On a phone the second judge's column is out of view, so its place also stands under the name.
    second = ""
    if row.placing:
        second = f'<small class="second-place">Second judge: {_second_place(row.placing, row.place)}</small>'
    return f'<th scope="row" class="name">{link}{tags}{judge_mark(row)} <small>{details}</small>{declared}{second}</th>'


def _model_details(submission: Submission) -> list[str]:
    """Who made the model, whether its weights are open, its size, and when it was published, as far as is known."""
    details = []
    if submission.organisation:
        details.append(submission.organisation)
    if submission.weights_url:
        details.append("Open weights")
    if submission.size:
        details.append(format_size(submission.size))
    if published_at := submission.published_at:
        details.append(f"{published_at.day} {published_at:%b %Y}")
    return details


@register.filter
def time_and_cost(submission: Submission) -> str:
    return time_and_cost_in_words(submission.seconds, submission.cost)


def _ranked_cell(metric: str, score: Figure, scale: Scale) -> str:
    """The score as a number, and as a bar from the scale's low end with the interval drawn across its tip."""
    text = _score_text(metric, score)
    if score.margin is not None:
        text += f" <small>&plusmn;{format_score(score.margin)}</small>"

    return f'<td class="number ranked"><div><span>{text}</span>{score_bar(score, scale)}</div></td>'


def _score_cell(metric: str, score: Figure | None) -> str:
    text = _score_text(metric, score) if score else "&ndash;"
    return f'<td class="number">{text}</td>'


def _score_text(metric: str, score: Figure) -> str:
    unit = "%" if metric == ACCURACY else ""
    return f"{format_score(score.value)}{unit}"


def _count_cells(figures: Figures, protocol: Protocol) -> str:
    """The share of outputs that were left unedited, and how many cases have an output."""
    unedited_style = "short" if figures.unchanged else "muted"
    outputs_style = "short" if figures.judged < figures.cases else "muted"
    unedited_percent = round(100 * figures.unchanged / figures.cases)

    unedited = f'<td class="number {unedited_style}">{unedited_percent}%</td>' if protocol.has_original else ""
    return f'{unedited}<td class="number {outputs_style}">{figures.judged}/{figures.cases}</td>'


def _compare_cell(row: Row) -> str:
    if row.withdrawn:
        return '<td class="pick"></td>'

    label = f"Compare {escape(row.name)}"
    return f'<td class="pick"><input type="checkbox" name="entry" value="{row.entry.pk}" aria-label="{label}"></td>'


@register.simple_tag
def score_cells(figures: Figures, metrics: Iterable[str], strong: str) -> str:
    """Render one table cell for each metric, with that of the metric `strong` in bold."""
    cells = []
    for metric in metrics:
        classes = "number strong" if metric == strong else "number"
        content = _score_html(metric, figures.scores.get(metric))
        cells.append(f'<td class="{classes}">{content}</td>')

    return mark_safe("".join(cells))  # numbers and our own words only


def _score_html(metric: str, score: Figure | None) -> str:
    """Write a score with its margin of error, or a dash for a metric that does not apply."""
    if score is None:
        return "&ndash;"

    value = _score_text(metric, score)
    if score.margin is None or score.low is None or score.high is None:
        return value

    interval = f"{format_score(score.low)} to {format_score(score.high)}"
    return f'{value} <small title="95% interval {interval}">&plusmn;{format_score(score.margin)}</small>'


@register.simple_tag
def heat_rows(rows: Iterable[tuple[Row, Sequence[Cell]]]) -> str:
    """Render the rows of the heat map."""
    parts = []
    for row, cells in rows:
        parts.append("<tr>" if row.place else '<tr class="baseline">')
        parts.append(f'<th scope="row" class="name">{escape(row.name)}</th>')
        parts += [f'<td class="shade{shade}{" strong" if best else ""}">{text}</td>' for text, shade, best in cells]
        parts.append("</tr>\n")
    return mark_safe("".join(parts))


@register.simple_tag
def column_heading(column: Column, index: int) -> str:
    """Render the heading of the names (index 0), of the ranked score (index 1), or of another score."""
    style = {0: "name", 1: "ranked"}.get(index, "number")
    order = f' aria-sort="{column.sorted}"' if column.sorted else ""

    link = f'<a href="{escape(column.link)}">{escape(column.label)}</a>'
    button = explain_button(f"column-{index}", column.label)
    summary = f"<small>{escape(column.summary)}</small>" if style == "ranked" else ""
    return mark_safe(f'<th scope="col" class="{style}"{order}>{link} {button}{summary}</th>')


@register.simple_tag
def explain_button(note: str, label: str) -> str:
    """Render the button that opens a column's note. It needs no script."""
    attributes = f'popovertarget="about-{note}" aria-label="Explain the column {escape(label)}"'
    return mark_safe(f'<button type="button" class="explain" {attributes}>?</button>')
