"""The filters and tags of the site's templates, which load them with `{% load editrank %}`."""

from collections.abc import Iterable, Mapping
from urllib.parse import urlencode

from django import template
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils.html import format_html_join

from benchmarks.models import Benchmark, Case
from benchmarks.services.disclosure import is_public_picture, public_extras
from editrank.cases.languages import language_name
from editrank.judges.card import Trust
from editrank.known.published import model_before
from editrank.outputs.bundles import size_in_words
from editrank.outputs.report import ModelReport, Target
from editrank.outputs.run_facts import Cause
from editrank.protocols.base import REFERENCE, Protocol
from editrank.results.intervals import Figure
from editrank.text import format_difference, format_score
from judging.services.metering import is_at_daily_cap
from judging.services.report_cards import ReportCard, report_card
from leaderboard.boards.default_boards import is_starter
from leaderboard.declarations import DECLARATIONS
from leaderboard.entries.overlaps import origins
from leaderboard.models import Board, Entry, Output, Submission
from leaderboard.models.submissions import OverlapMark
from leaderboard.operations.worker_tokens import outside_notice
from leaderboard.standings.caveats import difference_from_paper, judge_shutdown, training_warning
from leaderboard.standings.contenders import Change
from leaderboard.standings.figures import Figures
from leaderboard.standings.tables import Row

register = template.Library()
register.filter("file_size", size_in_words)
register.filter("is_demo", is_starter)
register.filter("language", language_name)
register.filter("signed", format_difference)
register.filter(is_at_daily_cap)
register.filter(origins)
register.simple_tag(difference_from_paper)
register.simple_tag(model_before)
register.simple_tag(outside_notice)
register.simple_tag(training_warning)
register.simple_tag(judge_shutdown)


@register.filter
def duration(seconds: int) -> str:
    """Say roughly how long that is, in minutes up to an hour and a half, and in hours beyond."""
    if seconds < 60:
        return "under a minute"
    if seconds < 90 * 60:
        return f"about {round(seconds / 60)} min"
    return f"about {seconds / 3600:.1f} h"


@register.filter(name="score")
def score_text(value: object, decimals: int = 2) -> str:
    """Write a score, rounded as everywhere else. Anything that is not a number gives an empty text."""
    return format_score(value, decimals) if isinstance(value, int | float) else ""


@register.filter
def as_text(value: object) -> str:
    """Write the value of a case's field as text. A list gets one line for each item."""
    if value is None:
        return "(none)"
    if isinstance(value, list):
        return "\n".join(str(item) for item in value)
    return str(value)


@register.filter
def get_item(values: Mapping[str, float], key: str) -> float:
    """Look up a key that is held in a variable, which a template's dot syntax cannot do."""
    return values[key]


@register.filter
def dimension_scores(scores: Mapping[str, float], protocol: Protocol) -> list[tuple[str, float]]:
    """Pair each score with the label of its dimension.

    The pairs are in the protocol's order, since a database need not keep the order of JSON keys.
    """
    return [(dimension.label, scores[dimension.key]) for dimension in protocol.dimensions if dimension.key in scores]


@register.filter
def metric_scores(figures: Figures, metrics: Mapping[str, str]) -> list[tuple[str, Figure]]:
    """Pair the label of each metric with its score. A metric that has no score is left out."""
    return [(label, figures.scores[key]) for key, label in metrics.items() if key in figures.scores]


@register.simple_tag(takes_context=True)
def hidden_query_fields(context: template.RequestContext, *names: str) -> str:
    """Render the named parameters of the page's query as hidden fields, so that sending a form keeps them."""
    fields = []
    for name in names:
        for value in context.request.GET.getlist(name):
            fields.append((name, value))

    return format_html_join("", '<input type="hidden" name="{}" value="{}">', fields)


@register.simple_tag(takes_context=True)
def query_keeping(context: template.RequestContext, *names: str, **more: object) -> str:
    """Build a link's query from the named parameters of the page's query, and from those in `more` that have a value.

    The result starts with a question mark, unless it is empty.
    """
    kept = {name: context.request.GET.getlist(name) for name in names}
    added = {name: value for name, value in more.items() if value}

    query = urlencode(kept | added, doseq=True)
    return f"?{query}" if query else ""


@register.simple_tag(takes_context=True)
def category_link_start(context: template.RequestContext) -> str:
    """Begin a link to another category that keeps the rest of the page's query. The category's key comes after it.

    A page can have dozens of these links, and `querystring` would copy the whole query for each.
    """
    kept = [(name, values) for name, values in context.request.GET.lists() if name not in ("category", "page")]
    return "?" + urlencode([*kept, ("category", "")], doseq=True)


@register.filter
def entry_tags(submission: Submission) -> list[tuple[str, str]]:
    """List the tags that stand beside a model's name, each as its text and its CSS class."""
    tags = []
    if submission.editor.is_baseline:
        tags.append(("not a model", ""))
    elif submission.editor.is_example:
        tags.append(("example", ""))
    if submission.by_organiser:
        tags.append(("run by the organiser", ""))
    if submission.verified:
        tags.append(("verified", "good"))

    if submission.published_at:
        tags += _declared_tags(submission)

    if submission.overlap_mark:
        # Two names for one model are most often innocent.
        style = "" if submission.overlap_mark == OverlapMark.SAME else "warn"
        tags.append((submission.get_overlap_mark_display(), style))
    return tags


def _declared_tags(submission: Submission) -> list[tuple[str, str]]:
    """The tags about how a published submission's outputs were made."""
    tags = []
    if attempts := submission.attempts_before:
        tags.append((f"{attempts} earlier attempt{pluralize(attempts)}", ""))
    if submission.rewritten:
        tags.append(("rewritten instructions", "warn"))
    if submission.trained_on:
        tags.append(("trained on it", "warn"))
    if submission.judge_picked:
        tags.append((f"a judge's best of {submission.tries or 'several'}", ""))
    elif submission.tries and submission.tries > 1:
        tags.append((f"best of {submission.tries}", ""))
    return tags


@register.filter
def declarations(submission: Submission) -> list[tuple[str, str]]:
    """List each declaration's label with its answer in words."""
    return [(declaration.label, declaration.shown(submission)) for declaration in DECLARATIONS]


@register.simple_tag
def marked_entries_count() -> int:
    """Count the entries that are marked for matching outputs, and that nobody has hidden."""
    return Submission.objects.filter(hidden=False).exclude(overlap_mark="").count()


@register.filter
def row_tags(row: Row) -> list[tuple[str, str]]:
    """The tags of a row's entry, after one that says what has happened to it since the table's time."""
    marks = {Change.WITHDRAWN: "withdrawn", Change.AMENDED: "declarations changed since"}
    tags = entry_tags(row.entry.submission)
    if mark := marks.get(row.changed_since):
        tags.insert(0, (mark, "warn"))
    return tags


@register.filter
def instruction(case: Case, benchmark: Benchmark) -> str:
    """Return a case's instruction, or its id if the benchmark keeps instructions from visitors."""
    return case.instruction if benchmark.shows_instructions else f"Case {case.key}"


@register.simple_tag
def public_case_fields(case: Case, protocol: Protocol, benchmark: Benchmark | None = None) -> list[tuple[str, str]]:
    """List what a judge is told about a case besides its instruction, as (label, text) pairs.

    Fields that the benchmark keeps from visitors are left out.
    """
    extras = public_extras(case, benchmark or case.version.benchmark, protocol)

    fields = []
    for question in protocol.questions:
        for field in question.reads:
            if field.key in extras and field not in fields:
                fields.append(field)

    return [(field.label, as_text(extras[field.key])) for field in fields]


@register.simple_tag
def further_pictures(
    case: Case, benchmark: Benchmark, protocol: Protocol, for_curator: bool = False
) -> list[tuple[int, str]]:
    """List the index and the caption of each of a case's further pictures that may be shown."""
    pictures = []
    for index, (role, _) in enumerate(case.pictures):
        # References come first, and follow the source in their numbers where that is one of them.
        is_numbered = role == REFERENCE and not protocol.has_original
        if for_curator or is_public_picture(role, benchmark):
            pictures.append((index, f"{role} {index + 2}" if is_numbered else role))
    return pictures


@register.filter
def source_name(protocol: Protocol) -> str:
    """What pages call a case's source."""
    return "Original" if protocol.has_original else "Reference 1"


@register.filter
def sources_name(protocol: Protocol) -> str:
    """What a sentence calls the sources of a benchmark."""
    return "originals" if protocol.has_original else "references"


@register.filter
def copy_name(protocol: Protocol) -> str:
    """What pages say of an output that is a copy of its source."""
    return "Left unedited" if protocol.has_original else "Copy of a reference"


@register.filter
def slot_name(slot: str) -> str:
    """Write a slot for a caption, such as "A" or "turn 2"."""
    return slot.removeprefix("_").replace("turn", "turn ", 1)


@register.simple_tag
def turn_instruction(case: Case, output: Output) -> str:
    return str(case.turns[case.slots.index(output.slot)]) if case.turns else ""


@register.simple_tag
def made_from(entry: Entry, case: Case, output: Output, outputs: Iterable[Output]) -> dict[str, str]:
    """The name and the address of the picture that an output was made from: the source, or the turn before."""
    position = case.slots.index(output.slot) if case.turns else 0
    earlier_slot = case.slots[position - 1]
    if position == 0 or not any(other.slot == earlier_slot and other.asset_id for other in outputs):
        return {"name": "Original", "url": reverse("case-source", args=[case.pk, "large"])}

    url = reverse("entry-output", args=[entry.pk, case.pk, "large"])
    return {"name": f"Edit {slot_name(earlier_slot)}", "url": f"{url}?{urlencode({'slot': earlier_slot})}"}


@register.simple_tag
def trust_in(board: Board, card: ReportCard | None) -> Trust:
    """Assess the board's judge. A page that has the judge's report card passes it, which saves loading it again."""
    return (card or report_card(board.judge)).assessment


@register.simple_tag
def missing_outputs(model: ModelReport, cause: Cause) -> set[Target]:
    """The missing outputs to which the run's record in an upload gives this cause."""
    return set(model.missing_for(cause))
