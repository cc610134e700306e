"""The page on which a curator accepts, rewrites or rejects proposed cases, one at a time."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from benchmarks.admin.base import case_names, curate_url, log, page
from benchmarks.admin.cases import unsaved
from benchmarks.models import Benchmark
from benchmarks.services import proposals
from editrank.errors import RefusalError


def review_proposals(request: HttpRequest, pk: int) -> HttpResponse:
    benchmark = get_object_or_404(Benchmark, pk=pk)
    if request.method == "POST":
        try:
            _decide(request, benchmark)
        except RefusalError as error:
            if "accept" in request.POST:
                return unsaved(request, str(error), request.get_full_path())
            messages.error(request, str(error))
        return redirect(request.get_full_path())

    draft = benchmark.draft()
    if draft is None:
        return redirect(curate_url(benchmark))

    quota = _number(request.GET.get("quota", ""))
    context = {
        "cases": proposals.next_proposal(draft, quota),
        "tallies": proposals.tallies(draft),
        "waiting": proposals.unreviewed_count(draft),
        "quota": quota,
    }
    return page(request, "proposals", "Review proposed cases", benchmark, **context)


def _decide(request: HttpRequest, benchmark: Benchmark) -> None:
    draft = benchmark.draft()
    if draft is None:
        raise RefusalError("Someone else has just frozen or discarded the draft.")

    if "reject_rest" in request.POST:
        log(request, benchmark, f"Rejected the remaining proposals: {proposals.reject_the_rest(draft)}.")
        return

    case = draft.cases.filter(pk=_number(request.POST.get("case", "")) or 0).first()
    if case is None:
        raise RefusalError("Someone else has just rejected that case.")

    if "reject" in request.POST:
        name = case_names([case])
        proposals.reject(case)
        log(request, benchmark, f"Rejected: {case.instruction[:200]}", name)
    else:
        typed = {one.pk: request.POST.get(f"instruction-{one.pk}") for one in proposals.in_all_languages(case)}
        instructions = {pk: text for pk, text in typed.items() if text is not None}
        proposals.accept(case, instructions, request.user.get_username())
        log(request, benchmark, f"Accepted: {case.instruction[:200]}", case_names([case]))


def _number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 10 else None
