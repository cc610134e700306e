"""Several runs of one model, each from another seed, as one result. Its scores are the means of the runs' scores.

Each run is added up by itself, since a geometric mean, the strict score or accuracy of averaged dimensions would be
another figure.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from editrank.errors import InputError
from editrank.protocols.arithmetic import Array, MissingRule, Summary, Totals, mean_by_key, metrics
from editrank.results.case_result import CaseResult
from editrank.results.failure_modes import FailureMode
from editrank.results.intervals import estimate_mean
from editrank.results.result import Result
from editrank.results.scorecard import Scope, Uncertainty, check_comparable


def join_runs(runs: Sequence[Result], name: str | None = None) -> Result:
    """Join the judged results of one model's runs, on the same cases. `name` is by default the first run's."""
    if not runs:
        raise InputError("There are no runs to join.")
    for run in runs:
        check_comparable(runs[0], run)

    singles = [single for run in runs for single in run.runs]
    seeds = [run.seed for run in singles if run.seed is not None]
    if len(set(singles)) < len(singles) or len(set(seeds)) < len(seeds):
        raise InputError(f"A run of {name or runs[0].name} is given twice. Each run needs a seed of its own.")

    first = singles[0]
    if len(singles) == 1:
        return replace(first, name=name or first.name)

    return JoinedResult(
        name or first.name,
        first.benchmark,
        first.judge,
        [_mean_case(results) for results in zip(*(run.cases for run in singles), strict=True)],
        first.folder,
        served_by=next((run.served_by for run in singles if run.served_by), ""),
        cases_in_doubt=max(run.cases_in_doubt for run in singles),
        joined=singles,
    )


@dataclass(frozen=True, eq=False, repr=False)
class JoinedResult(Result):
    """A model with several runs. Each of its `cases` holds the mean scores, and has each run's in its own `runs`."""

    joined: Sequence[Result] = field(default=())

    @cached_property
    def runs(self) -> Sequence[Result]:
        # They are made from `cases`, so that a result that is cut down to some of its cases has runs to match.
        return [
            replace(run, benchmark=self.benchmark, cases=[case.runs[index] for case in self.cases])
            for index, run in enumerate(self.joined)
        ]

    @cached_property
    def failure_modes(self) -> list[FailureMode]:
        """What goes wrong in all runs together. A position is in `cases`, and is listed once for each run."""
        modes = []
        for of_runs in zip(*(run.failure_modes for run in self.runs), strict=True):
            cases = [position for mode in of_runs for position in mode.cases]
            among = [position for mode in of_runs for position in mode.among]
            modes.append(replace(of_runs[0], cases=cases, among=among))
        return modes

    def check_outputs_are_its_own(self) -> None:
        for run in self.runs:
            run.check_outputs_are_its_own()

    def totals_of(self, results: Sequence[CaseResult], rule: MissingRule = MissingRule.FLOOR) -> Totals:
        of_runs = [
            run.totals_of([result.runs[index] for result in results], rule) for index, run in enumerate(self.joined)
        ]
        summaries = {
            key: _mean_summary([totals.categories.get(key) for totals in of_runs]) for key in of_runs[0].categories
        }
        categories = {key: summary for key, summary in summaries.items() if summary}
        return Totals(_mean_summary([totals.overall for totals in of_runs]), categories)

    def uncertainty_in(self, scope: Scope) -> Uncertainty:
        of_runs = [run.uncertainty_in(scope) for run in self.runs]
        if not all(run.estimates for run in of_runs):
            return Uncertainty({}, np.empty(0))

        estimates = {}
        seeds = {}
        deviations = np.zeros(of_runs[0].deviations.shape)
        for index, metric in enumerate(metrics(self.protocol)):
            if all(metric in run.estimates for run in of_runs):
                runs_estimates = [run.estimates[metric] for run in of_runs]
                runs_deviations = np.array([run.deviations[index] for run in of_runs], dtype=float)
                estimates[metric], deviations[index], seeds[metric] = estimate_mean(runs_estimates, runs_deviations)
        return Uncertainty(estimates, deviations, seeds)

    @cached_property
    def _case_metrics(self) -> Array:
        return np.asarray(np.mean([run._case_metrics for run in self.runs], axis=0))

    @cached_property
    def values_by_case(self) -> list[dict[str, float]]:
        return [mean_by_key(values) for values in zip(*(run.values_by_case for run in self.runs), strict=True)]


def _mean_case(runs: Sequence[CaseResult]) -> CaseResult:
    """A case with its mean scores. All else is the first run's, unless another has no score or no output."""
    unscored = [run for run in runs if not run.scores]
    lacking = [run for run in runs if run.lacks_output]
    shown = (unscored or lacking or runs)[0]
    return replace(shown, scores=mean_by_key([run.scores for run in runs]), joined=runs)


def _mean_summary(runs: Sequence[Summary | None]) -> Summary | None:
    """None unless every run has a summary."""
    summaries = [summary for summary in runs if summary]
    if len(summaries) < len(runs):
        return None
    return Summary(mean_by_key([summary.values for summary in summaries]), max(one.count for one in summaries))
