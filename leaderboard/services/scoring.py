"""Checking and scoring outputs on this machine, without the site. Nothing is published."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.errors import RefusalError
from benchmarks.models import Version
from benchmarks.protocols.arithmetic import Totals
from judging.models import Judge
from judging.services import runs
from judging.services.judges import default_judge_name, register_judge
from judging.services.work import finish_here
from leaderboard.intake.bundles import open_path
from leaderboard.intake.check import check_bundle
from leaderboard.intake.report import ModelReport, Report
from leaderboard.models import Board
from leaderboard.services.outputs import judgeable, outputs_of, site_limits, store_pictures, targets_of
from leaderboard.services.results import CaseResult, case_results, totals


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


def store(path: Path, report: Report, progress: Callable[[int, int], None]) -> None:
    with open_path(path, site_limits()) as bundle:
        store_pictures(bundle, report.models, progress)


def score(model: ModelReport, version: Version, language: str, judge: Judge) -> ModelScores:
    """Verdicts are stored as they come, so a second call after an interruption goes on where this one stopped."""
    cases, outputs = list(version.cases_in(language)), outputs_of(model)
    run = runs.create_run(judge, judgeable(cases, outputs), owner_key="command")
    try:
        finish_here(run)
        results = case_results(run, cases, outputs)
    finally:
        run.delete()
    return ModelScores(model.name, results, totals(version.protocol, results))
