from collections.abc import Sequence
from functools import partial
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from leaderboard.models import Entry, Output
from leaderboard.standings.comparisons import MAX_ENTRIES, MIN_ENTRIES, Comparison
from leaderboard.standings.ranking.metrics import ACCURACY
from leaderboard.standings.ranking.pairs import TIE
from leaderboard.standings.ranking.resampling import THIN_CASES
from leaderboard.submissions.model_names import name_key
from leaderboard.views import charts
from leaderboard.views.board_state import BoardState
from leaderboard.views.common import viewer_of

SUGGESTIONS = 100


def compare(request: HttpRequest, pk: int) -> HttpResponse:
    state = BoardState.of(request, pk)
    wanted = list(dict.fromkeys(int(one) for one in request.GET.getlist("entry") if one.isdecimal() and len(one) < 19))
    if "add" in request.GET or len(wanted) < MIN_ENTRIES:
        ranked = state.table.rows
        named = [row.entry.pk for row in ranked if name_key(row.name) == name_key(request.GET.get("add", ""))]
        fuller = list(dict.fromkeys([*wanted, *named]))
        fuller += [row.entry.pk for row in ranked if row.entry.pk not in fuller][: max(0, MIN_ENTRIES - len(fuller))]
        if fuller != wanted:
            query = request.GET.copy()
            query.setlist("entry", list(map(str, fuller)))
            query.pop("add", None)
            return redirect(f"{request.path}?{query.urlencode()}")
    visible = state.board.entries.all().visible_to(viewer_of(request)).filter(standing__isnull=False)
    found = visible.select_related("submission__editor").in_bulk(wanted[:MAX_ENTRIES])
    if len(found) < len(wanted[:MAX_ENTRIES]):
        raise Http404
    entries = [found[one] for one in wanted[:MAX_ENTRIES]]
    shown = [(entry.standing_id, entry.submission.editor.name) for entry in entries]
    return state.page("boards/compare.html", partial(_context, entries, len(wanted) > MAX_ENTRIES), shown)


def _context(entries: Sequence[Entry], too_many: bool, state: BoardState) -> dict[str, Any]:
    pks, names = [entry.pk for entry in entries], [entry.submission.editor.name for entry in entries]
    context = {
        "title": f"{' against '.join(names) or 'Compare'} on {state.board.version.benchmark.name}",
        "entries": [
            (entry, [pk for pk in pks if pk != entry.pk], list(dict.fromkeys([entry.pk, *pks]))) for entry in entries
        ],
        "too_many": too_many,
        "unknown": state.request.GET.get("add", ""),
        "suggestions": [row.name for row in state.table.rows[:SUGGESTIONS] if row.entry.pk not in pks]
        if len(pks) < MAX_ENTRIES
        else [],
    }
    if len(entries) < MIN_ENTRIES:
        return context

    scope, metric, comparison = state.scope, state.view.metric, Comparison(state.board, entries, state.view.subset)
    by_metric = {
        key: line for key, label in state.metrics.items() if (line := comparison.line(label, state.view.category, key))
    }
    by_category = [(one, line) for one in scope.categories if (line := comparison.line(one.name, one.key, metric))]
    spokes = next(
        (
            lines
            for lines in (
                [line for one, line in by_category if one.parent == scope.top],
                [line for _, line in by_category],
            )
            if len(lines) > 2
        ),
        list(by_metric.values()),
    )
    records, telling = comparison.case_by_case(
        list(scope.cases().values_list("pk", flat=True)), "overall" if metric == ACCURACY else metric
    )
    outputs = Output.objects.filter(submission__entries__in=pks, case__in=[case for case, _ in telling]).order_by(
        "-slot"
    )
    pictures = {(one.submission_id, one.case_id): one for one in outputs}
    headline = by_metric.get(metric) or by_metric["overall"]
    return context | {
        "first": entries[0],
        "headline": headline,
        "duels": list(zip(entries[1:], headline.differences, records, strict=True)),
        "by_metric": by_metric,
        "by_category": by_category,
        "thin_cases": THIN_CASES,
        "tie": TIE * (state.protocol.scale.high - state.protocol.scale.low),
        "chart": charts.radar(names, spokes, state.protocol),
        "telling": [
            (
                case,
                [
                    (one, pictures.get((one.submission_id, case.pk)), score)
                    for one, score in zip(entries, scores, strict=True)
                ],
            )
            for case, scores in telling
        ],
    }
