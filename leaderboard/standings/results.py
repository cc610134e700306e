"""Reading the database as the core's results: an entry's result on each case, and on a whole board."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from django.utils import timezone

from benchmarks.models import Case
from benchmarks.services.assets import open_original
from editrank.cases import benchmark as core
from editrank.media.inputs import Media, file_media
from editrank.protocols.base import Protocol
from editrank.protocols.parts import combine, parts_of
from editrank.results.case_result import CaseResult, Status
from judging.models import Job, Run
from leaderboard.boards.entries import outputs_by_case
from leaderboard.models import Output


class EntryCaseResult(CaseResult[Case, Output]):
    """How an entry did on one case, with the rows of that case and of its outputs."""

    @property
    def public_note(self) -> str:
        """The note without the owner's file paths, which can tell who the owner is."""
        if self.status != "unreadable":
            return self.note

        for output in self.outputs:
            if output.ruled:
                return f"The output {output.problem}."
        return "The file cannot be used."


def case_results(
    run: Run, protocol: Protocol, cases: Sequence[Case], outputs: Iterable[Output], owed: Iterable[Case] = ()
) -> list[EntryCaseResult]:
    """The run's result on each of the cases, in their order. `owed` are those that are newer than the outputs.

    `protocol` is the version's. Versions that ask the same questions share a judge, and may add up in other ways.
    """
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
            result = EntryCaseResult(protocol, case, "owed", {}, files)
        elif not jobs:
            result = lowest_score_result(case, files, protocol)
        elif case.pk in error_by_case:
            result = EntryCaseResult(protocol, case, "failed", {}, files, error_by_case[case.pk])
        else:
            result = _result_of_jobs(case, files, jobs, protocol)
        results.append(result)
    return results


def _result_of_jobs(case: Case, outputs: list[Output], jobs: Sequence[Job], protocol: Protocol) -> EntryCaseResult:
    verdicts = {(job.question, job.part): job.verdict for job in jobs if job.verdict}
    if len(verdicts) < len(jobs):
        return EntryCaseResult(protocol, case, "pending", {}, outputs)

    answered = []
    for part in parts_of(protocol, case.extras, case.details):
        if verdict := verdicts.get((part.question.key, part.number)):
            answered.append((part, verdict.scores))
    return EntryCaseResult(protocol, case, "ok", combine(protocol.scale, answered), outputs)


def lowest_score_result(case: Case, given: list[Output], protocol: Protocol) -> EntryCaseResult:
    """The result of a case that has no usable output. `given` holds whichever files were handed in for it."""
    note = " ".join(f"{output.path} {output.problem}." for output in given if output.problem)
    status: Status = "unreadable" if note else "missing"
    lowest_scores = protocol.floor(protocol.keys_for(case.extras, case.details))
    return EntryCaseResult(protocol, case, status, lowest_scores, given, note)


def core_case(case: Case, protocol: Protocol) -> core.Case:
    """A stored case as the library's. Its pictures are read only when they are asked for."""

    def reader(sha256: str, name: str = "A further picture") -> Callable[[], Media]:
        open_file = partial(open_original, sha256)
        return partial(file_media, open_file, f"{name} of {case.key}", protocol.medium, sha256)

    category = case.category
    return core.Case(
        id=case.key,
        category=category.folder,
        instruction=case.instruction,
        fields=case.extras,
        leaf=category.key,
        parent=category.parent.key if category.parent else "",
        slots=tuple(case.slots),
        find_source=reader(case.source_id, "The source"),
        details=case.details.converted(reader),
        hidden=case.hidden,
    )
