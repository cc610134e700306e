"""Checking and scoring outputs on this machine, without the site. Nothing is published."""

import hashlib
import io
import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from benchmarks.errors import RefusalError
from benchmarks.models import Case, Version
from benchmarks.protocols.arithmetic import MissingRule, Totals
from benchmarks.protocols.base import Protocol
from judging.backends.base import Medium, Request
from judging.models import Judge
from judging.services.direct import Judged, judge_requests
from judging.services.estimating import Estimate, estimate_requests
from judging.services.judges import register_judge
from judging.services.verdicts import requests_for_stored_case
from leaderboard.boards.opening import current_judge
from leaderboard.boards.outputs import complete_cases, outputs_by_case
from leaderboard.intake.bundles import open_path
from leaderboard.intake.check import check_bundle
from leaderboard.intake.expected import Expected
from leaderboard.intake.members import Bundle
from leaderboard.intake.report import Match, ModelReport, Report
from leaderboard.models import Board, Output
from leaderboard.standings.results import CaseResult, Status, lowest_score_result, results_by_subset, totals
from leaderboard.submissions.storing_outputs import output_rows
from leaderboard.uploads.expected_files import site_limits

#: A backend decodes in several threads, and they must take turns because an open archive has one read position.
_READING = threading.Lock()

#: Names an output by its model's name and its case's id.
_OutputName = tuple[str, int]


@dataclass(frozen=True)
class ModelScores:
    """The scores of one model in a folder or archive of outputs."""

    name: str
    results: list[CaseResult]
    #: A case that lacks an output counts with the lowest score, as on a board.
    totals: Totals
    #: The totals by the rule of the benchmark's authors, which leaves out the cases that lack an output.
    authors: Totals
    subsets: dict[str, Totals]


def choose_judge(version: Version, language: str, name: str | None) -> Judge:
    """Return the named judge, or else the judge of the benchmark's newest board, so that the scores match that board.

    A named judge keeps the wording that it has on the benchmark's board.
    """
    if not name:
        return current_judge(version, language)

    boards = version.boards.filter(language=language, judge__name=name).exclude(state=Board.State.RETIRED)
    board = boards.order_by("pk").last()
    prompts = board.judge.prompts if board else None
    return register_judge(name, version.protocol, prompts)


def validate(path: Path, expected: Expected, progress: Callable[[int, int], None]) -> Report:
    """Check a folder or archive of outputs, as the site would check an upload."""
    with open_path(path, site_limits()) as bundle:
        return check_bundle(bundle, expected, site_limits(), progress)


def score(
    path: Path, report: Report, version: Version, language: str, judge: Judge, progress: Callable[[int, int], None]
) -> list[ModelScores]:
    """Score every model that `validate` found at `path`.

    No output is copied. Verdicts are stored as they come, so a second call goes on where the first one stopped.
    """
    cases = list(version.cases_in(language))
    with open_path(path, site_limits()) as bundle:
        requests = _requests(bundle, report, cases, judge)
        judged = judge_requests(judge, requests, progress)

    return [_model_scores(model, cases, judged, version.protocol) for model in report.models]


def _model_scores(
    model: ModelReport, cases: list[Case], judged: Judged[_OutputName], protocol: Protocol
) -> ModelScores:
    outputs = outputs_by_case(output_rows(model))
    results = [_case_result(model, case, outputs[case.pk], judged, protocol) for case in cases]
    subsets = results_by_subset(protocol, results)

    return ModelScores(
        name=model.name,
        results=results,
        totals=totals(protocol, results),
        authors=totals(protocol, results, MissingRule.DROP),
        subsets={key: totals(protocol, subset_results) for key, subset_results in subsets.items()},
    )


def _case_result(
    model: ModelReport, case: Case, outputs: list[Output], judged: Judged[_OutputName], protocol: Protocol
) -> CaseResult:
    name = (model.name, case.pk)
    if name in judged.failures:
        return CaseResult(case, Status.FAILED, {}, outputs, judged.failures[name])
    if judged.scores.get(name):
        return CaseResult(case, Status.OK, judged.scores[name], outputs)
    return lowest_score_result(case, outputs, protocol)


def estimate(path: Path, report: Report, version: Version, language: str, judge: Judge) -> Estimate:
    """Estimate what `score` would cost. No judge is loaded or called."""
    cases = list(version.cases_in(language).select_related("source"))

    sizes = {case.source_id: (case.source.width, case.source.height) for case in cases}
    for model in report.models:
        sizes |= {match.sha256: (match.width, match.height) for match in model.matched}

    with open_path(path, site_limits()) as bundle:
        requests_by_output = _requests(bundle, report, cases, judge)
        requests = chain.from_iterable(requests_by_output.values())
        return estimate_requests(judge, requests, lambda medium: sizes[medium.sha256])


def _requests(bundle: Bundle, report: Report, cases: list[Case], judge: Judge) -> dict[_OutputName, list[Request]]:
    """Make the requests about each model's output for each case that it has answered in full."""
    requests = {}
    for model in report.models:
        media = {
            match.sha256: Medium.of_file(match.sha256, judge.protocol.medium, partial(_read_output, bundle, match))
            for match in model.matched
        }
        for case, hashes in complete_cases(cases, output_rows(model)):
            outputs = [media[sha256] for sha256 in hashes]
            requests[model.name, case.pk] = requests_for_stored_case(judge, case, outputs)
    return requests


def _read_output(bundle: Bundle, match: Match) -> io.BytesIO:
    """Read an output into memory. It must still have the hash that the check found, since that names its verdict."""
    content = io.BytesIO()
    with _READING, bundle.members[match.member].open() as stream:
        shutil.copyfileobj(stream, content, 2**20)

    if hashlib.sha256(content.getvalue()).hexdigest() != match.sha256:
        raise RefusalError(f"{match.path} changed while it was being read. Try again.")

    content.seek(0)
    return content
