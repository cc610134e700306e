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
from leaderboard.boards.outputs import outputs_by_case
from leaderboard.models import Output


class Status(StrEnum):
    OK = "ok"
    MISSING = "missing"
    UNREADABLE = "unreadable"
    PENDING = "pending"
    FAILED = "failed"
    #: The case is newer than the entry's outputs.
    OWED = "owed"


@dataclass(frozen=True)
class CaseResult:
    case: Case
    status: Status
    #: The floor for a missing or unreadable output, and empty where the judge has not answered.
    scores: dict[str, float]
    outputs: list[Output]
    note: str = ""

    @property
    def public_note(self) -> str:
        """Without the owner's paths, which can tell who that is."""
        if self.status != Status.UNREADABLE:
            return self.note
        return next((f"The output {one.problem}." for one in self.outputs if one.ruled), "The file cannot be used.")


def case_results(
    run: Run, cases: Sequence[Case], outputs: Iterable[Output], owed: Iterable[Case] = ()
) -> list[CaseResult]:
    protocol, new = run.judge.protocol, {case.pk for case in owed}
    jobs: dict[int, list[Job]] = defaultdict(list)
    for job in Job.objects.filter(run=run, case__in=cases).select_related("verdict"):
        jobs[job.case_id].append(job)
    files = outputs_by_case(sorted(outputs, key=lambda output: output.slot))
    failures = dict(Job.objects.filter(run=run).given_up(timezone.now()).values_list("case", "error"))

    def result(case: Case) -> CaseResult:
        given, verdicts = files[case.pk], {job.question: job.verdict for job in jobs[case.pk] if job.verdict}
        if case.pk in new:
            return CaseResult(case, Status.OWED, {}, given)
        if not jobs[case.pk]:
            return lowest_score_result(case, given, protocol)
        if case.pk in failures:
            return CaseResult(case, Status.FAILED, {}, given, failures[case.pk])
        if len(verdicts) < len(jobs[case.pk]):
            return CaseResult(case, Status.PENDING, {}, given)
        answers = (one.report(verdicts[one.key].scores) for one in protocol.questions if one.key in verdicts)
        return CaseResult(case, Status.OK, {key: value for one in answers for key, value in one.items()}, given)

    return [result(case) for case in cases]


def lowest_score_result(case: Case, given: list[Output], protocol: Protocol) -> CaseResult:
    """For a case that has no usable output."""
    note = " ".join(f"{output.path} {output.problem}." for output in given if output.problem)
    floor = protocol.floor(protocol.keys_for(case.extras))
    return CaseResult(case, Status.UNREADABLE if note else Status.MISSING, floor, given, note)


def totals(protocol: Protocol, results: Sequence[CaseResult], rule: MissingRule = MissingRule.FLOOR) -> Totals:
    """Empty while any case waits for the judge or has failed it: that is a state, never a number."""
    if any(result.status in (Status.PENDING, Status.FAILED, Status.OWED) for result in results):
        return Totals(None, {})
    return aggregate(protocol, map(_row, results), rule)


def _row(result: CaseResult) -> CaseScores:
    category, scores = result.case.category, result.scores if result.status == Status.OK else None
    return CaseScores(category.key, scores, tuple(result.scores), category.parent.key if category.parent else "")


def results_by_subset(protocol: Protocol, results: Sequence[CaseResult]) -> dict[str, list[CaseResult]]:
    """Only the subsets that have a case."""
    found = {one.slug: [result for result in results if result.case.extras.get(one.key)] for one in protocol.subsets}
    return {key: chosen for key, chosen in found.items() if chosen}
