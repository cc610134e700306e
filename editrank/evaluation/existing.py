"""Scoring outputs that already lie in folders or archives, from Python."""

import logging
import os
import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from editrank.cases.benchmark import Benchmark
from editrank.errors import InputError
from editrank.evaluation.bundle_results import join_models, judge_results, pending_results, unfinished_runs
from editrank.evaluation.judge import Judge
from editrank.evaluation.judge_sources import judge_for
from editrank.judges.verdicts import FILE_NAME, VerdictFile
from editrank.known.loading import load_benchmark
from editrank.outputs.paths import require_names
from editrank.outputs.report import Report, expected_of
from editrank.outputs.several import open_outputs
from editrank.progress import Progress, stage_bars
from editrank.results.result import Result

logger = logging.getLogger(__name__)

Location = str | os.PathLike[str]
#: The most files or cases that one warning names.
_MOST_NAMED = 5


@dataclass(frozen=True)
class Unjudged:
    """Checked outputs, with their judge and the place for its verdicts."""

    report: Report
    #: One for each of `report.models`. Their files stay open for as long as any result that is made of them lives.
    runs: list[Result]
    judge: Judge
    store: VerdictFile


def score_outputs(
    outputs: Location | Sequence[Location],
    benchmark: Benchmark | Location,
    judge: Judge | str | None = None,
    *,
    limit: int | None = None,
    categories: Sequence[str] = (),
    progress: bool = True,
) -> list[Result]:
    """Judge the outputs in one or several folders or archives, and return a result for each model.

    No stored verdict is asked for again. The other arguments are those of `evaluate`.
    """
    with stage_bars(progress) as show:
        found = find_outputs(outputs, benchmark, judge, limit, categories, show)
        runs = judge_results(found.runs, found.judge, found.store, partial(show, "Judging"))

    results = join_models(found.report, runs)
    for sentence in unfinished_runs(results):
        logger.warning("%s", sentence)
    for result in results:
        if failures := result.failures:
            message = "%s failed on %s cases of %s, so it has no totals. %s"
            logger.warning(message, found.judge.name, len(failures), result.name, failures[0].note)
    return results


def find_outputs(
    outputs: Location | Sequence[Location],
    benchmark: Benchmark | Location,
    judge: Judge | str | None,
    limit: int | None,
    categories: Sequence[str],
    show: Progress,
) -> Unjudged:
    """Open and check the outputs, and warn of what is amiss. The judge is not loaded yet."""
    paths = _as_paths(outputs)
    if not isinstance(benchmark, Benchmark):
        benchmark = load_benchmark(benchmark)
    benchmark = benchmark.part([categories] if isinstance(categories, str) else categories, limit)
    judge = judge_for(benchmark, judge)

    with ExitStack() as stack:
        bundle, report = stack.enter_context(open_outputs(paths, expected_of(benchmark), partial(show, "Checking")))
        _warn_of_findings(report)
        require_names(report, "Rename its folder.")
        runs = pending_results(bundle, report, benchmark, judge, baseline=False)
        store = _store_for(paths, judge)
        open_files = _OpenFiles(stack.pop_all())
    return Unjudged(report, [replace(run, scratch=open_files) for run in runs], judge, store)


class _OpenFiles:
    """Closes the archives when the last result that refers to it is gone."""

    def __init__(self, stack: ExitStack) -> None:
        weakref.finalize(self, stack.close)


def _as_paths(outputs: Location | Sequence[Location]) -> list[Path]:
    try:
        locations = [outputs] if isinstance(outputs, str | os.PathLike) else list(outputs)
        return [Path(location).expanduser() for location in locations]
    except TypeError as error:
        raise InputError("outputs must be the path of a folder or an archive, or a list of such paths.") from error


def _store_for(paths: Sequence[Path], judge: Judge) -> VerdictFile:
    """The file that `evaluate` has left in a single model's folder, or else this machine's."""
    own_files = [*paths[0].glob(FILE_NAME), *paths[0].glob(f"outputs/*/{FILE_NAME}")]
    if len(paths) == len(own_files) == 1:
        return VerdictFile(own_files[0], judge.facts, hosted=judge.served_by is not None)
    return VerdictFile.in_cache(judge.facts)


def _warn_of_findings(report: Report) -> None:
    lists = {"Files that belong to no model": [f"{problem.path} {problem.reason}" for problem in report.problems]}
    for model in report.models:
        lists |= {
            f"{model.name} lacks outputs, which get the lowest score": [
                f"{target.category}/{target.stem}" for target in model.missing
            ],
            f"Files of {model.name} that cannot be used": [f"{one.path} {one.reason}" for one in model.problems],
            f"Files of {model.name} that are scored, but odd": [f"{one.path} {one.flag}" for one in model.flagged],
        }

    for title, lines in lists.items():
        if lines:
            logger.warning("%s (%s): %s.", title, len(lines), "; ".join(lines[:_MOST_NAMED]))
    for code, count in report.other_languages.items():
        logger.warning("%s files for the language '%s' are left out.", count, code)
    for sentence in [*report.notices, *report.hints]:
        logger.warning("%s", sentence)
