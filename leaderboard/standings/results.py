"""From a run's verdicts to a stored standing: each case's result, the `Scorecard` of them all, and its rows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from django.utils import timezone

from benchmarks.models import Case
from benchmarks.services.disclosure import answer_columns
from editrank.judges.base import JudgeFacts
from editrank.protocols.arithmetic import MissingRule
from editrank.protocols.base import Protocol
from editrank.protocols.parts import combine, parts_of
from editrank.results.case_result import CaseResult, Status
from editrank.results.scorecard import Scorecard
from judging.models import Job, Run
from leaderboard.boards.cases import core_benchmark
from leaderboard.boards.entries import outputs_by_case
from leaderboard.models import Board, Breakdown, Entry, FirstOpinion, Output, Slice, Standing
from leaderboard.standings.figures import EDITED_CODE, STATUS_CODES, UNCHANGED_CODE, dimension_scores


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


def entry_results(entry: Entry, cases: Sequence[Case], owed: Iterable[Case] = ()) -> list[EntryCaseResult]:
    """An entry's result on each of the cases, with its outputs."""
    outputs = entry.submission.outputs.filter(case__in=cases)
    results = case_results(entry.run, entry.board.version.protocol, cases, outputs, owed)
    return [_without_answer(result) for result in results]


def _without_answer(result: EntryCaseResult) -> EntryCaseResult:
    """A server that rejects a request may quote it, and with it the case's answer."""
    if result.status == "failed" and answer_columns(result.protocol) & result.case.extras.keys():
        return replace(result, note="The judge failed on this case. An admin can see why.")
    return result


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


def store_standing(entry: Entry) -> None:
    """Store a new standing for an entry whose run is finished. An entry that owes outputs gets none."""
    if entry.owed:
        return

    store_results(entry, entry_results(entry, entry.board.cases()))


def take_back_standing(entry: Entry) -> None:
    """Leave an entry without a rank until its run finishes again. Past tables keep the standing."""
    entry.standings.filter(pk=entry.standing_id or 0).update(taken_back_at=timezone.now())
    entry.standing = None
    entry.save(update_fields=["standing"])


def store_results(entry: Entry, results: Sequence[EntryCaseResult]) -> None:
    """Make an entry's results on all of its board's cases into its current standing."""
    result = _board_result(entry.board, results)
    codes = [_status_code(one) for one in results]

    authors_subsets = {slug: _authors_totals(result, cases) for slug, cases in result.cases_by_subset.items()}
    standing = Standing.objects.create(
        entry=entry, follows=entry.follows, authors_subsets=authors_subsets, **_authors_totals(result, result.cases)
    )
    Breakdown.objects.create(standing=standing, marks="".join(codes), scores=result.scores.astype("<f8").tobytes())
    slices = Slice.objects.bulk_create(_slices(standing, result, codes))
    if entry.follows:
        _store_first_opinions(entry.board, entry.follows, slices)

    entry.standing = standing
    entry.save(update_fields=["standing"])


def _store_first_opinions(second: Board, first: Standing, slices: Sequence[Slice]) -> None:
    """Beside each of a second judge's slices, store the first judge's totals on the same cases and resamples."""
    protocol = second.version.protocol
    all_cases = second.version.cases_in(second.language)
    scores = dimension_scores(protocol, first.breakdown)
    sampled = set(second.cases())

    results = []
    codes = []
    for case, code, row in zip(all_cases, first.breakdown.marks, scores.tolist(), strict=True):
        if case in sampled:
            case_scores = {key: score for key, score in zip(protocol.keys, row, strict=True) if not np.isnan(score)}
            results.append(EntryCaseResult(protocol, case, STATUS_CODES[code], case_scores))
            codes.append(code)

    first_slices = _slices(first, _board_result(second, results), codes)
    FirstOpinion.objects.bulk_create(
        FirstOpinion(slice=piece, figures=of_first.figures, deviations=of_first.deviations)
        for piece, of_first in zip(slices, first_slices, strict=True)
    )


def _board_result(board: Board, results: Sequence[EntryCaseResult]) -> Scorecard:
    """An entry's results on all of a board's cases, as the `Scorecard` that the library gives for the same verdicts."""
    protocol = board.version.protocol
    benchmark = core_benchmark(board.version, board.language, [result.case for result in results])

    judge = JudgeFacts(board.judge.name, board.judge.fingerprint, protocol)
    pairs = zip(benchmark.cases, results, strict=True)
    case_results = [CaseResult(protocol, case, one.status, one.scores) for case, one in pairs]
    return Scorecard("", replace(benchmark, headline=board.headline), judge, case_results)


def _slices(standing: Standing, result: Scorecard, codes: Sequence[str]) -> list[Slice]:
    """The totals and intervals of each subset and category, so that no page has to resample."""
    slices = []
    for (subset, category), indices in result.scopes.items():
        uncertainty = result.uncertainty_in((subset, category))
        assert uncertainty.estimates, "a finished run has every verdict"

        counts = Counter(codes[index] for index in indices)
        figures = {
            "cases": len(indices),
            "judged": counts[EDITED_CODE] + counts[UNCHANGED_CODE],
            "unchanged": counts[UNCHANGED_CODE],
            "metrics": {key: [one.value, one.margin, one.freedom] for key, one in uncertainty.estimates.items()},
        }
        packed = uncertainty.deviations.astype("<f2").tobytes()
        slices.append(Slice(standing=standing, subset=subset, category=category, figures=figures, deviations=packed))
    return slices


def _status_code(result: EntryCaseResult) -> str:
    if result.status != "ok":
        return result.status[0]
    if result.outputs and all(output.unchanged for output in result.outputs):
        return UNCHANGED_CODE
    return EDITED_CODE


def _authors_totals(result: Scorecard, cases: Sequence[CaseResult]) -> dict[str, Any]:
    """The totals by the benchmark authors' rule, which leaves out the cases that lack an output."""
    summary = result.totals_of(cases, MissingRule.DROP).overall
    if summary is None:
        return {"authors_overall": None, "authors_dimensions": {}}
    return {"authors_overall": summary.overall, "authors_dimensions": summary.dimensions}
