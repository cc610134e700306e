"""Checking and scoring outputs on this machine, without the site. Nothing is published."""

import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PIL import Image

from benchmarks.errors import RefusalError
from benchmarks.media.decode import decode
from benchmarks.models import Case, Version
from benchmarks.protocols.arithmetic import Totals
from judging.backends.base import Medium
from judging.models import Judge
from judging.services.direct import judge_requests
from judging.services.judges import default_judge_name, register_judge
from judging.services.verdicts import case_request
from leaderboard.intake.bundles import Bundle, open_path
from leaderboard.intake.check import check_bundle
from leaderboard.intake.report import Match, Report
from leaderboard.models import Board, Output
from leaderboard.services.outputs import by_case, judgeable, outputs_of, site_limits, targets_of
from leaderboard.services.results import CaseResult, Status, floored, totals


@dataclass(frozen=True)
class ModelScores:
    name: str
    results: list[CaseResult]
    totals: Totals


def choose_language(version: Version, wanted: str | None) -> str:
    languages = version.languages()
    if wanted is None:
        return "en" if "en" in languages else languages[0]
    if wanted not in languages:
        raise RefusalError(f"{version} has no cases in '{wanted}'. It has: {', '.join(languages)}.")
    return wanted


def choose_judge(version: Version, language: str, name: str | None) -> Judge:
    """The named judge, or else that of the benchmark's newest board, so that the scores match it."""
    if name is None:
        boards = version.boards.filter(language=language).exclude(state=Board.State.RETIRED)
        board = boards.order_by("state").first()  # "filling" sorts before "live"
        name = board.judge.name if board else default_judge_name()
    return register_judge(name, version.protocol)


def validate(path: Path, version: Version, language: str, progress: Callable[[int, int], None]) -> Report:
    with open_path(path, site_limits()) as bundle:
        return check_bundle(bundle, targets_of(version, language), site_limits(), progress)


def score(
    path: Path, report: Report, version: Version, language: str, judge: Judge, progress: Callable[[int, int], None]
) -> list[ModelScores]:
    """No picture is copied. Verdicts are stored as they come, so a second call goes on where this one stopped."""
    cases, protocol = list(version.cases_in(language)), version.protocol
    with open_path(path, site_limits()) as bundle:
        matches = (match for model in report.models for match in model.matched)
        media = {match.sha256: Medium(match.sha256, partial(_load, bundle, match)) for match in matches}
        asked = {
            (model.name, case.pk): [
                case_request(judge, question.key, case, [media[sha256] for sha256 in hashes])
                for question in protocol.questions
            ]
            for model in report.models
            for case, hashes in judgeable(cases, outputs_of(model))
        }
        judged = judge_requests(judge, asked, progress)

    def result(name: str, case: Case, given: list[Output]) -> CaseResult:
        if scores := judged.scores.get((name, case.pk)):
            return CaseResult(case, Status.OK, scores, given)
        if reason := judged.failures.get((name, case.pk)):
            return CaseResult(case, Status.FAILED, {}, given, reason)
        return floored(case, given, protocol)

    scored = []
    for model in report.models:
        files = by_case(outputs_of(model))
        results = [result(model.name, case, files[case.pk]) for case in cases]
        scored.append(ModelScores(model.name, results, totals(protocol, results)))
    return scored


def _load(bundle: Bundle, match: Match) -> Image.Image:
    """A verdict is stored under the hash that the check found, so the file must still have it."""
    with bundle.members[match.member].open() as stream:
        data = b"".join(iter(partial(stream.read, 2**20), b""))
    if hashlib.sha256(data).hexdigest() != match.sha256:
        raise RefusalError(f"{match.path} changed while it was being read. Try again.")
    return decode(io.BytesIO(data))
