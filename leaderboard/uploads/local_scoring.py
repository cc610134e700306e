"""Checking and scoring outputs on this machine, without the site. Nothing is published."""

import hashlib
import io
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from benchmarks.errors import RefusalError
from benchmarks.models import Case, Version
from benchmarks.protocols.arithmetic import MissingRule, Totals
from judging.backends.base import Medium, Request
from judging.models import Judge
from judging.services.direct import judge_requests
from judging.services.estimating import Estimate, estimate_requests
from judging.services.judges import register_judge
from judging.services.verdicts import requests_for_stored_case
from leaderboard.boards.opening import current_judge
from leaderboard.boards.outputs import complete_cases, output_rows, outputs_by_case
from leaderboard.intake.bundles import open_path
from leaderboard.intake.check import check_bundle
from leaderboard.intake.expected import Expected
from leaderboard.intake.members import Bundle
from leaderboard.intake.report import Match, Report
from leaderboard.models import Board, Output
from leaderboard.standings.results import CaseResult, Status, lowest_score_result, results_by_subset, totals
from leaderboard.uploads.expected_files import site_limits

#: A backend decodes in several threads, and an archive has one position.
_READING = threading.Lock()


@dataclass(frozen=True)
class ModelScores:
    name: str
    results: list[CaseResult]
    totals: Totals
    #: With the cases that lack an output left out.
    authors: Totals
    subsets: dict[str, Totals]


def choose_judge(version: Version, language: str, name: str | None) -> Judge:
    """The named judge, or else that of the benchmark's newest board, so that the scores match it.

    A judge that is named keeps the wording that it has on that benchmark's board.
    """
    if not name:
        return current_judge(version, language)
    boards = version.boards.filter(language=language, judge__name=name).exclude(state=Board.State.RETIRED)
    board = boards.order_by("pk").last()
    return register_judge(name, version.protocol, board.judge.prompts if board else None)


def validate(path: Path, expected: Expected, progress: Callable[[int, int], None]) -> Report:
    with open_path(path, site_limits()) as bundle:
        return check_bundle(bundle, expected, site_limits(), progress)


def score(
    path: Path, report: Report, version: Version, language: str, judge: Judge, progress: Callable[[int, int], None]
) -> list[ModelScores]:
    """No picture is copied. Verdicts are stored as they come, so a second call goes on where this one stopped."""
    cases, protocol = list(version.cases_in(language)), version.protocol
    with open_path(path, site_limits()) as bundle:
        judged = judge_requests(judge, _requests(bundle, report, cases, judge), progress)

    def result(name: str, case: Case, given: list[Output]) -> CaseResult:
        if scores := judged.scores.get((name, case.pk)):
            return CaseResult(case, Status.OK, scores, given)
        if reason := judged.failures.get((name, case.pk)):
            return CaseResult(case, Status.FAILED, {}, given, reason)
        return lowest_score_result(case, given, protocol)

    scored = []
    for model in report.models:
        files = outputs_by_case(output_rows(model))
        results = [result(model.name, case, files[case.pk]) for case in cases]
        ours, authors = totals(protocol, results), totals(protocol, results, MissingRule.DROP)
        subsets = {key: totals(protocol, chosen) for key, chosen in results_by_subset(protocol, results).items()}
        scored.append(ModelScores(model.name, results, ours, authors, subsets))
    return scored


def estimate(path: Path, report: Report, version: Version, language: str, judge: Judge) -> Estimate:
    """What `score` would use. No judge is loaded or called."""
    cases = list(version.cases_in(language).select_related("source"))
    sizes = {case.source_id: (case.source.width, case.source.height) for case in cases}
    for model in report.models:
        sizes |= {match.sha256: (match.width, match.height) for match in model.matched}
    with open_path(path, site_limits()) as bundle:
        requests = chain.from_iterable(_requests(bundle, report, cases, judge).values())
        return estimate_requests(judge, requests, lambda medium: sizes[medium.sha256])


def _requests(bundle: Bundle, report: Report, cases: list[Case], judge: Judge) -> dict[tuple[str, int], list[Request]]:
    """By model and case, the questions about its output."""
    protocol = judge.protocol
    requests = {}
    for model in report.models:
        media = {
            match.sha256: Medium.of_file(match.sha256, protocol.medium, partial(_open, bundle, match))
            for match in model.matched
        }
        for case, hashes in complete_cases(cases, output_rows(model)):
            outputs = [media[sha256] for sha256 in hashes]
            requests[model.name, case.pk] = requests_for_stored_case(judge, case, outputs)
    return requests


def _open(bundle: Bundle, match: Match) -> io.BytesIO:
    """A verdict is stored under the hash that the check found, so the file must still have it."""
    with _READING, bundle.members[match.member].open() as stream:
        data = b"".join(iter(partial(stream.read, 2**20), b""))
    if hashlib.sha256(data).hexdigest() != match.sha256:
        raise RefusalError(f"{match.path} changed while it was being read. Try again.")
    return io.BytesIO(data)
