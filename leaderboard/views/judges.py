"""The list of judges, and each judge's report card."""

import json
from statistics import median
from typing import Any

from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from editrank.agreement.tables import agreement_rows, comparable_figures, published_judges
from editrank.protocols import DEFAULT_PROTOCOL, all_protocols
from judging.models import Judge, Measurement
from judging.services.judges import known_judges
from judging.services.report_cards import ReportCard, report_card, unmeasured_card
from leaderboard.models import Board
from leaderboard.standings.caveats import training_warning
from leaderboard.views.access import visible_boards

#: A judge's speed on this site is the median over this many of its latest verdicts.
_VERDICTS_TIMED = 200


def judges(request: HttpRequest) -> HttpResponse:
    """List every known judge. One that this site has never used has an empty report card."""
    stored = _newest_by_name(_visible_judges(request))

    current_boards = visible_boards(request).exclude(state=Board.State.RETIRED)
    names_in_use = set(current_boards.values_list("judge__name", flat=True))
    names_in_use.update(
        Board.second_opinions.filter(first_board__in=current_boards).values_list("judge__name", flat=True)
    )

    in_use: list[tuple[str, ReportCard]] = []
    others: list[tuple[str, ReportCard]] = []
    for name, kind in sorted(known_judges().items()):
        card = report_card(stored[name]) if name in stored else unmeasured_card(kind)
        group = in_use if name in names_in_use else others
        group.append((name, card))
    return render(request, "judges/list.html", {"in_use": in_use, "others": others})


def _visible_judges(request: HttpRequest) -> QuerySet[Judge]:
    """A judge's page shows its rubric. So one under a benchmark's own protocol is as private as that benchmark."""
    visible = visible_boards(request)
    boards = Board.with_second.filter(Q(pk__in=visible) | Q(first_board__in=visible))
    return Judge.objects.filter(Q(protocol_key__in=all_protocols()) | Q(pk__in=boards.values("judge")))


def judge(request: HttpRequest, name: str) -> HttpResponse:
    """Show a judge's report card. `name` is a fingerprint, or a judge's name, which means its newest fingerprint."""
    judge = _visible_judges(request).filter(fingerprint=name).first()
    if judge is None:
        judge = _newest_by_name(_visible_judges(request).filter(name=name)).get(name)

    if judge:
        context = _stored_judge_context(request, judge)
    elif kind := known_judges().get(name):
        context = {"name": name, "card": unmeasured_card(kind)}
    else:
        raise Http404

    context["published"] = published_judges()
    return render(request, "judges/detail.html", context)


def _newest_by_name(judges: QuerySet[Judge]) -> dict[str, Judge]:
    """Pick the newest judge of each name. The default protocol is preferred, since report cards are measured there."""
    preferred_last = sorted(judges, key=lambda judge: (judge.protocol_key == DEFAULT_PROTOCOL, judge.pk))
    return {judge.name: judge for judge in preferred_last}


def _stored_judge_context(request: HttpRequest, judge: Judge) -> dict[str, Any]:
    card = report_card(judge)
    protocol = judge.protocol

    agreements = []
    our_figures = {}
    for measurement in card.of_kind(Measurement.Kind.AGREEMENT):
        rows = list(agreement_rows(measurement["data"], protocol, decimals=2))
        agreements.append((measurement, rows))
        our_figures.update(comparable_figures(measurement["data"]))

    labels = {dimension.key: dimension.label for dimension in protocol.dimensions}
    probes = []
    for measurement in card.of_kind(Measurement.Kind.PROBES):
        labelled_rows = [row | {"dimension": labels[row["dimension"]]} for row in measurement["data"]["rows"]]
        passed = sum(1 for row in labelled_rows if row["passed"])
        probes.append(({**measurement, "passed": passed}, labelled_rows))

    latest_verdicts = judge.verdicts.order_by("-created_at")
    durations = list(latest_verdicts.values_list("seconds", flat=True)[:_VERDICTS_TIMED])

    current_boards = visible_boards(request).exclude(state=Board.State.RETIRED)
    boards = current_boards.filter(judge=judge)
    second_opinions = Board.second_opinions.filter(judge=judge)
    same_name = _visible_judges(request).filter(name=judge.name).exclude(protocol_key=judge.protocol_key).order_by("pk")
    newest_by_protocol = {other.protocol_key: other for other in same_name}

    return {
        "name": judge.name,
        "judge": judge,
        "card": card,
        "agreements": agreements,
        "probes": probes,
        "speeds": card.of_kind(Measurement.Kind.SPEED),
        "seconds_here": median(durations) if durations else None,
        "description": json.dumps(judge.description, indent=2, ensure_ascii=False),
        "boards": [(board, training_warning(board)) for board in boards],
        "seconded_boards": current_boards.filter(pk__in=second_opinions.values("first_board")),
        "other_protocols": list(newest_by_protocol.values()),
        "ours": our_figures,
    }
