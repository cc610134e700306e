"""The released way to score a folder against a stored version, on top of `editrank.management.scoring_files`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.models import Version
from benchmarks.protocols.arithmetic import MissingRule, Totals
from editrank.management import scoring_files
from editrank.management.benchmark_options import from_version
from judging.models import Judge
from leaderboard.boards.outputs import outputs_by_case
from leaderboard.intake.bundles import open_path
from leaderboard.intake.report import ModelReport, Report
from leaderboard.standings.results import CaseResult, Status
from leaderboard.submissions.storing_outputs import output_rows
from leaderboard.uploads.expected_files import site_limits


@dataclass(frozen=True)
class ModelScores:
    name: str
    results: list[CaseResult]
    totals: Totals
    authors: Totals
    subsets: dict[str, Totals]


def score(
    path: Path, report: Report, version: Version, language: str, judge: Judge, progress: Callable[[int, int], None]
) -> list[ModelScores]:
    cases = list(version.cases_to_answer(language))
    index_by_id = {case.pk: index for index, case in enumerate(cases)}
    indexed = replace(report, models=[_with_case_indices(model, index_by_id) for model in report.models])
    benchmark = from_version(version, language)
    with open_path(path, site_limits()) as bundle:
        results, _ = scoring_files.score(bundle, indexed, benchmark, judge, progress, baseline=False)

    models = []
    for model, result in zip(report.models, results, strict=True):
        outputs = outputs_by_case(output_rows(model))
        case_results = [
            CaseResult(case, Status(scored.status), scored.scores, outputs[case.pk], scored.note)
            for case, scored in zip(cases, result.cases, strict=True)
        ]
        by_authors = result.totals_of(result.cases, MissingRule.DROP)
        models.append(ModelScores(model.name, case_results, result.totals, by_authors, result.subsets))
    return models


def _with_case_indices(model: ModelReport, index_by_id: dict[int, int]) -> ModelReport:
    """The report names a case by its id in the database, and the library by its index."""
    matched = [
        replace(match, target=replace(match.target, case=index_by_id[match.target.case])) for match in model.matched
    ]
    problems = [
        replace(problem, target=replace(problem.target, case=index_by_id[problem.target.case]))
        for problem in model.problems
        if problem.target
    ]
    return replace(model, matched=matched, problems=problems)
