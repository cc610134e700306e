"""Reading a run's verdicts as one result for each case, and adding those up. Standings and pages both use this."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from django.utils import timezone

from benchmarks.models import Case
from editrank.protocols.arithmetic import MissingRule, Totals, aggregate
from editrank.protocols.base import CaseScores, Protocol
from editrank.protocols.parts import combine, parts_of
from judging.models import Job, Run
from leaderboard.boards.entries import outputs_by_case
from leaderboard.models import Output


class Status(StrEnum):
    """How far a case of an entry has come."""

    #: The judge has answered every question.
    OK = "ok"
    #: There is no output, or none that can be used. Either way the case gets the lowest score.
    MISSING = "missing"
    UNREADABLE = "unreadable"
    #: The judge has yet to answer, or has given up. Either way the case has no score.
    PENDING = "pending"
    FAILED = "failed"
    #: The case is newer than the entry's outputs.
    OWED = "owed"


@dataclass(frozen=True)
class CaseResult:
    """How an entry did on one case."""

    case: Case
    status: Status
    #: By dimension. They are the lowest for a missing or unreadable output, and empty until the judge has answered.
    scores: dict[str, float]
    outputs: list[Output]
    #: Why an output could not be used, or why the judge failed.
    note: str = ""

    @property
    def public_note(self) -> str:
        """The note without the owner's file paths, which can tell who the owner is."""
        if self.status != Status.UNREADABLE:
            return self.note

        for output in self.outputs:
            if output.ruled:
                return f"The output {output.problem}."
        return "The file cannot be used."


def case_results(
    run: Run, cases: Sequence[Case], outputs: Iterable[Output], owed: Iterable[Case] = ()
) -> list[CaseResult]:
    """The run's result on each of the cases, in their order. `owed` are those that are newer than the outputs."""
    protocol = run.judge.protocol
    owed_ids = {case.pk for case in owed}

    jobs_by_case: dict[int, list[Job]] = defaultdict(list)
    for job in Job.objects.filter(run=run, case__in=cases).select_related("verdict"):
        jobs_by_case[job.case_id].append(job)

    case_outputs = outputs_by_case(sorted(outputs, key=lambda output: output.slot))
    error_by_case = dict(Job.objects.filter(run=run).given_up(timezone.now()).values_list("case", "error"))

    results = []
    for case in cases:
        jobs = jobs_by_case[case.pk]
        files = case_outputs[case.pk]

        if case.pk in owed_ids:
            result = CaseResult(case, Status.OWED, {}, files)
        elif not jobs:
            result = lowest_score_result(case, files, protocol)
        elif case.pk in error_by_case:
            result = CaseResult(case, Status.FAILED, {}, files, error_by_case[case.pk])
        else:
            result = _result_of_jobs(case, files, jobs, protocol)
        results.append(result)
    return results


def _result_of_jobs(case: Case, outputs: list[Output], jobs: Sequence[Job], protocol: Protocol) -> CaseResult:
    verdicts = {(job.question, job.part): job.verdict for job in jobs if job.verdict}
    if len(verdicts) < len(jobs):
        return CaseResult(case, Status.PENDING, {}, outputs)

    answered = []
    for part in parts_of(protocol, case.extras, case.details):
        if verdict := verdicts.get((part.question.key, part.number)):
            answered.append((part, verdict.scores))
    return CaseResult(case, Status.OK, combine(protocol.scale, answered), outputs)


def lowest_score_result(case: Case, given: list[Output], protocol: Protocol) -> CaseResult:
    """The result of a case that has no usable output. `given` holds whichever files were handed in for it."""
    note = " ".join(f"{output.path} {output.problem}." for output in given if output.problem)
    status = Status.UNREADABLE if note else Status.MISSING
    lowest_scores = protocol.floor(protocol.keys_for(case.extras, case.details))
    return CaseResult(case, status, lowest_scores, given, note)


def totals(protocol: Protocol, results: Sequence[CaseResult], rule: MissingRule = MissingRule.FLOOR) -> Totals:
    """Add results up. The totals are empty while any case has no score, so that none is ever made up."""
    if any(result.status in (Status.PENDING, Status.FAILED, Status.OWED) for result in results):
        return Totals(None, {})
    return aggregate(protocol, map(_case_scores, results), rule)


def _case_scores(result: CaseResult) -> CaseScores:
    category = result.case.category
    parent_key = category.parent.key if category.parent else ""
    judged_scores = result.scores if result.status == Status.OK else None
    return CaseScores(category.key, judged_scores, tuple(result.scores), parent_key)


def results_by_subset(protocol: Protocol, results: Sequence[CaseResult]) -> dict[str, list[CaseResult]]:
    """The results of each of the protocol's subsets, by its slug. A subset without cases is left out."""
    by_subset = {}
    for subset in protocol.subsets:
        subset_results = [result for result in results if result.case.extras.get(subset.key)]
        if subset_results:
            by_subset[subset.slug] = subset_results
    return by_subset
