"""A run's verdicts, case by case. Standings and pages both read them here."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from django.utils import timezone

from benchmarks.models import Case
from benchmarks.protocols.arithmetic import MissingRule, Totals, aggregate
from benchmarks.protocols.base import CaseScores, Protocol
from judging.models import Job, Run
from leaderboard.models import Output
from leaderboard.services.outputs import by_case


class Status(StrEnum):
    OK = "ok"
    MISSING = "missing"
    UNREADABLE = "unreadable"
    PENDING = "pending"
    FAILED = "failed"


@dataclass(frozen=True)
class CaseResult:
    case: Case
    status: Status
    #: The floor for a missing or unreadable output, and empty where the judge has not answered.
    scores: dict[str, float]
    outputs: list[Output]
    note: str = ""


def case_results(run: Run, cases: Sequence[Case], outputs: Iterable[Output]) -> list[CaseResult]:
    protocol = run.judge.protocol
    jobs: dict[int, list[Job]] = defaultdict(list)
    for job in Job.objects.filter(run=run, case__in=cases).select_related("verdict"):
        jobs[job.case_id].append(job)
    files = by_case(outputs)
    failures = dict(Job.objects.filter(run=run).given_up(timezone.now()).values_list("case", "error"))

    def result(case: Case) -> CaseResult:
        given, verdicts = files[case.pk], [job.verdict for job in jobs[case.pk] if job.verdict]
        if not jobs[case.pk]:
            return floored(case, given, protocol)
        if case.pk in failures:
            return CaseResult(case, Status.FAILED, {}, given, failures[case.pk])
        if len(verdicts) < len(jobs[case.pk]):
            return CaseResult(case, Status.PENDING, {}, given)
        scores = {key: value for verdict in verdicts for key, value in verdict.scores.items()}
        return CaseResult(case, Status.OK, {key: scores[key] for key in protocol.keys}, given)

    return [result(case) for case in cases]


def floored(case: Case, given: list[Output], protocol: Protocol) -> CaseResult:
    """For a case that has no usable output."""
    note = " ".join(f"{output.path} {output.problem}." for output in given if output.problem)
    return CaseResult(case, Status.UNREADABLE if note else Status.MISSING, protocol.floor(), given, note)


def totals(protocol: Protocol, results: Sequence[CaseResult], rule: MissingRule = MissingRule.FLOOR) -> Totals:
    """Empty while any case waits for the judge or has failed it: that is a state, never a number."""
    if any(result.status in (Status.PENDING, Status.FAILED) for result in results):
        return Totals(None, {})
    rows = (CaseScores(one.case.category.key, one.scores if one.status == Status.OK else None) for one in results)
    return aggregate(protocol, rows, rule)
