import json
from statistics import median

from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from benchmarks.models import Benchmark
from benchmarks.protocols import DEFAULT_PROTOCOL
from judging.agreement.literature import comparable_figures, published_judges
from judging.agreement.rows import agreement_rows
from judging.models import Judge, Measurement
from judging.services.judges import known_judges
from judging.services.report_cards import ReportCard, report_card


def judges(request: HttpRequest) -> HttpResponse:
    stored = _newest(Judge.objects.all())
    rows = [
        (name, report_card(stored[name]) if name in stored else ReportCard(kind.about, []))
        for name, kind in sorted(known_judges().items())
    ]
    return render(request, "judges/list.html", {"judges": rows})


def judge(request: HttpRequest, name: str) -> HttpResponse:
    """`name` is a fingerprint, or a judge's name for its newest one."""
    judge = Judge.objects.filter(fingerprint=name).first() or _newest(Judge.objects.filter(name=name)).get(name)
    if judge is None:
        if not (kind := known_judges().get(name)):
            raise Http404
        return render(request, "judges/detail.html", {"name": name, "card": ReportCard(kind.about, [])} | _published())
    card, protocol = report_card(judge), judge.protocol
    agreements = card.of_kind(Measurement.Kind.AGREEMENT)
    labels = {one.key: one.label for one in protocol.dimensions}
    recent = list(judge.verdicts.order_by("-created_at").values_list("seconds", flat=True)[:200])
    visible = Benchmark.objects.visible_to(request.user)
    context = {
        "name": judge.name,
        "judge": judge,
        "card": card,
        "agreements": [(entry, list(agreement_rows(entry["data"], protocol))) for entry in agreements],
        "probes": [
            (entry, [row | {"dimension": labels[row["dimension"]]} for row in entry["data"]["rows"]])
            for entry in card.of_kind(Measurement.Kind.PROBES)
        ],
        "speeds": card.of_kind(Measurement.Kind.SPEED),
        "seconds_here": median(recent) if recent else None,
        "description": json.dumps(judge.description, indent=2, ensure_ascii=False),
        "boards": judge.boards.filter(version__benchmark__in=visible).select_related("version__benchmark"),
        "ours": {key: value for entry in agreements for key, value in comparable_figures(entry["data"]).items()},
    }
    return render(request, "judges/detail.html", context | _published())


def _newest(judges: QuerySet[Judge]) -> dict[str, Judge]:
    """For each name. One under the default protocol goes first, since report cards are measured there."""
    return {one.name: one for one in sorted(judges, key=lambda one: (one.protocol_key == DEFAULT_PROTOCOL, one.pk))}


def _published() -> dict[str, object]:
    return {"published": published_judges()}
