"""A model's scores on a benchmark, added up and resampled. Boards, rankings and reports are made from these."""

import math
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean, stdev

import numpy as np

from editrank.cases.benchmark import Benchmark
from editrank.errors import InputError
from editrank.judges.base import JudgeFacts
from editrank.judges.students import HASH_START
from editrank.media.inputs import as_media
from editrank.outputs.run_facts import RunFacts
from editrank.protocols.arithmetic import (
    ACCURACY,
    OVERALL,
    STRICT,
    Array,
    CaseScores,
    MissingRule,
    Totals,
    aggregate,
    case_metrics,
    metric_index,
    metric_scale,
    metric_values,
    metrics,
    only_dimensions,
    score_array,
)
from editrank.protocols.base import Protocol, Scale
from editrank.results.case_result import CaseResult
from editrank.results.comparison import Comparison, Difference, wins_ties_losses
from editrank.results.failure_modes import FailureMode, failure_modes, is_copy_of_source, with_refusals_apart
from editrank.results.intervals import Estimate, Figure, SeedDoubt, Seeds, estimate, seed_for
from editrank.text import format_score

#: A subset's slug and a category's key. An empty string means all.
Scope = tuple[str, str]


@dataclass(frozen=True)
class Uncertainty:
    """The totals of some cases, with their bootstrap. Results on the same cases share resamples, so they pair up."""

    #: By the key of each metric that applies to any of the cases.
    estimates: dict[str, Estimate]
    #: How far each resample is from the estimate. The shape is (metrics, resamples).
    deviations: Array
    #: With several runs, what they show of the seeds, by the key of each metric.
    seeds: dict[str, Seeds] = field(default_factory=dict)

    def seeds_of(self, metric: str) -> Seeds:
        return self.seeds.get(metric, Seeds())

    def less(self, other: "Uncertainty", protocol: Protocol, metric: str, models: int) -> Difference:
        """This total less another's on the same cases, by the paired test among this many `models`."""
        ours, theirs = self.estimates[metric], other.estimates[metric]
        index = metric_index(protocol, metric)
        doubt = SeedDoubt.of_gap(self.seeds_of(metric), other.seeds_of(metric))

        gap = ours.value - theirs.value
        return Difference.paired(gap, self.deviations[index], other.deviations[index], ours.freedom, models, doubt)


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard:
    """One model's scores on a benchmark. If the judge failed on any case there are no totals: None, or empty."""

    #: The model's name.
    name: str
    #: The cases that were scored, which leave out a challenge's hidden ones.
    benchmark: Benchmark
    judge: JudgeFacts
    cases: Sequence[CaseResult]
    #: The model's folder of outputs, where `evaluate` made one.
    folder: Path | None = None
    #: Keeps a temporary folder of outputs for as long as the result lives.
    scratch: object = None
    #: The model that a hosted judge answered as. It is empty for any other judge.
    served_by: str = ""
    #: How many cases a hosted judge scored between its last steady check and the one that found a drift.
    cases_in_doubt: int = 0
    #: The seed of a single run, where it is known.
    seed: int | None = None

    def __repr__(self) -> str:
        opening = f"<Result of {self.name} on {self.benchmark.name} ({self.benchmark.size_in_words})"
        if self.overall is None or self.strict is None:
            return f"{opening}: no total, since {self.judge.name} failed on {len(self.failures)}>"

        lacking = f", {len(self.lacking)} without an output" if self.lacking else ""
        runs = f", the mean of {len(self.runs)} runs" if len(self.runs) > 1 else ""
        scores = f"overall {format_score(self.overall)}, strict {format_score(self.strict)}"
        if self.accuracy is not None:
            scores = f"accuracy {format_score(self.accuracy)}, {scores}"
        return f"{opening}: {scores} by {self.judge.name}{runs}{lacking}>"

    @property
    def protocol(self) -> Protocol:
        return self.judge.protocol

    @property
    def runs(self) -> Sequence["Scorecard"]:
        """Each of the model's runs. There are several only in a result from `join_runs`."""
        return [self]

    @cached_property
    def run_facts(self) -> RunFacts:
        """The median and slow seconds, the cost for an edit and the shares refused and failed, over all runs."""
        results = [result for run in self.runs for result in run.cases]
        # A case that is missing without a cause was never asked for.
        return RunFacts.of(result for result in results if result.status_in_words != "missing")

    @property
    def run_names(self) -> list[str]:
        """Such as "seed 7" for each of `runs`, or "run 2" where the seed is not known."""
        return [f"run {number}" if run.seed is None else f"seed {run.seed}" for number, run in enumerate(self.runs, 1)]

    def answered_score(self, metric: str) -> float | None:
        """A total over only the cases that got an output, to tell a model that refuses often from one that edits badly.

        It never ranks, since each model answers other cases, and leaving out the hard ones would pay.
        """
        scores = []
        for run in self.runs:
            summary = run.totals_of([result for result in run.cases if result.status != "missing"]).overall
            if summary and metric in summary.values:
                scores.append(summary.values[metric])
        return fmean(scores) if scores and not self.failures else None

    def spread(self, metric: str) -> float | None:
        """The standard deviation of the runs' totals. It is None for a single run, or without totals."""
        if len(self.runs) < 2 or metric not in self.values:
            return None
        return stdev(run.values[metric] for run in self.runs)

    @property
    def drift_warning(self) -> str:
        if not self.cases_in_doubt:
            return ""
        return (
            f"{self.judge.name} has drifted, and may have done so before it scored {self.cases_in_doubt:,} of the "
            f"{len(self.cases):,} cases of {self.name}. Set the endpoint's REVISION and judge all models anew."
        )

    @property
    def overall(self) -> float | None:
        return self.values.get(OVERALL)

    @property
    def strict(self) -> float | None:
        """The mean of the cases' scores, each counted only as far as its instruction was followed."""
        return self.values.get(STRICT)

    @property
    def accuracy(self) -> float | None:
        """The percentage of flawless cases, where the protocol counts those."""
        return self.values.get(ACCURACY)

    @property
    def headline(self) -> str:
        """The metric that ranks. A judge with its own protocol may lack the benchmark's, and so may a few cases."""
        headline = self.benchmark.headline
        has_headline = headline in (self.values or metrics(self.protocol))
        return headline if has_headline else OVERALL

    @property
    def dimensions(self) -> dict[str, float]:
        return only_dimensions(self.values)

    @property
    def categories(self) -> dict[str, float]:
        """The overall score in each category."""
        return {key: summary.overall for key, summary in self.totals.categories.items()}

    @property
    def intervals(self) -> dict[str, tuple[float, float] | None]:
        """The 95% interval of "overall", "strict" and each dimension. It is None where the cases are too few."""
        return {
            key: None if figure.low is None or figure.high is None else (figure.low, figure.high)
            for key, figure in self.figures.items()
        }

    @property
    def failures(self) -> list[CaseResult]:
        """The cases that the judge failed on."""
        return [result for result in self.cases if result.status == "failed"]

    @property
    def lacking(self) -> list[CaseResult]:
        """The cases without a usable output, which count with the lowest score. Of several runs, in any one."""
        return [result for result in self.cases if result.lacks_output]

    @cached_property
    def failure_modes(self) -> list[FailureMode]:
        """What goes wrong, and in which of `cases`. It decodes the outputs, to find copies of their sources."""
        self.check_outputs_are_its_own()
        with ThreadPoolExecutor() as pool:
            is_copy = list(pool.map(is_copy_of_source, self.cases))
        modes = failure_modes(self.protocol, self.scores, [result.lacks_output for result in self.cases], is_copy)

        refused = [position for position, result in enumerate(self.cases) if result.status_in_words == "refused"]
        return with_refusals_apart(modes, refused)

    @property
    def training_warning(self) -> str:
        """A sentence if the judge was trained on some of these cases, and otherwise empty."""
        trained_on = self.judge.trained_on
        seen = sum(case.source.sha256[:HASH_START] in trained_on for case in self.benchmark) if trained_on else 0
        return (
            f"It was trained on {seen:,} of these cases, so it may favour the models that it saw there." if seen else ""
        )

    @property
    def categories_warning(self) -> str:
        """A sentence if some of the benchmark's categories were left out, and otherwise empty."""
        benchmark = self.benchmark
        if {case.leaf for case in benchmark} == {case.leaf for case in benchmark.all_cases if not case.hidden}:
            return ""
        return f"Only these categories were scored: {', '.join(benchmark.categories)}."

    def compare(self, other: "Scorecard", *, among: int = 2) -> Comparison:
        """Say how far this result is ahead of another on the same cases, and whether the lead is clear.

        `among` is the number of models in the ranking that the two belong to. More models need a larger lead.
        """
        check_comparable(self, other)
        for result in (self, other):
            if failed := len(result.failures):
                raise InputError(f"{result.name} has no totals, since the judge failed on {failed} cases.")

        differences = {key: self.uncertainty.less(other.uncertainty, self.protocol, key, among) for key in self.values}

        metric = self.headline
        scale = Scale(0, 1) if metric == ACCURACY else self.protocol.scale
        record = wins_ties_losses(self.case_values(metric), other.case_values(metric), scale)
        return Comparison(self.name, other.name, differences, metric, *record)

    def check_outputs_are_its_own(self) -> None:
        """A later run may have overwritten the folder with another model's outputs."""
        if self.folder is None:
            return

        for result in self.cases:
            if result.outputs and as_media(result.path, "The output").sha256 != result.outputs[0].sha256:
                raise InputError(f"{result.path} has changed since {self.name} was scored. Evaluate it again.")

    @cached_property
    def totals(self) -> Totals:
        return self.totals_of(self.cases)

    @cached_property
    def subsets(self) -> dict[str, Totals]:
        """The totals of each of the protocol's subsets that has any of the cases, by its slug."""
        return {slug: self.totals_of(members) for slug, members in self.cases_by_subset.items()}

    @property
    def cases_by_subset(self) -> dict[str, list[CaseResult]]:
        """The cases of each of the protocol's subsets that has any, by its slug."""
        scopes = {subset.slug: self.scopes.get((subset.slug, "")) for subset in self.protocol.subsets}
        return {slug: [self.cases[index] for index in indices] for slug, indices in scopes.items() if indices}

    @cached_property
    def scopes(self) -> dict[Scope, list[int]]:
        """The positions in `cases` of each scope's cases. A case also counts in its category's parent."""
        indices = defaultdict(list)
        for index, result in enumerate(self.cases):
            case = result.case
            subsets = [subset.slug for subset in self.protocol.subsets if case.fields.get(subset.key)]
            categories = [category for category in (case.parent, case.leaf) if category]
            for subset in ["", *subsets]:
                for category in ["", *categories]:
                    indices[subset, category].append(index)
        return dict(indices)

    def totals_of(self, results: Sequence[CaseResult], rule: MissingRule = MissingRule.FLOOR) -> Totals:
        """Add up some of the cases. The totals are empty while any has no score, so that none is ever made up."""
        if not all(result.scores for result in results):
            return Totals(None, {})

        case_scores = []
        for result in results:
            judged_scores = result.scores if result.status == "ok" else None
            case_scores.append(CaseScores(result.case.leaf, judged_scores, tuple(result.scores), result.case.parent))
        return aggregate(self.protocol, case_scores, rule)

    @cached_property
    def values(self) -> dict[str, float]:
        """Every total, by the key of its metric."""
        return {key: total.value for key, total in self.uncertainty.estimates.items()}

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """Every total as a board shows it."""
        return {
            key: Figure.of(total.value, total.margin, total.freedom, len(self.cases), metric_scale(self.protocol, key))
            for key, total in self.uncertainty.estimates.items()
        }

    @cached_property
    def uncertainty(self) -> Uncertainty:
        return self.uncertainty_in(("", ""))

    def uncertainty_in(self, scope: Scope) -> Uncertainty:
        """Resample one of `scopes`. The seed comes from the benchmark, so no other model plays a part."""
        if not all(result.scores for result in self.cases):
            return Uncertainty({}, np.empty(0))

        indices = self.scopes[scope]
        categories = np.array([self.cases[index].case.leaf for index in indices])
        seed = seed_for(self.benchmark.find_digest(), self.benchmark.language, *scope)
        estimates, deviations = estimate(self.protocol, self._case_metrics[indices], categories, seed)

        by_metric = zip(metrics(self.protocol), estimates, strict=True)
        return Uncertainty({key: total for key, total in by_metric if total}, deviations)

    def deviations(self, metric: str) -> Array:
        """How far each resample is from this metric's total."""
        return np.asarray(self.uncertainty.deviations[metric_index(self.protocol, metric)])

    def by_category(self, metric: str) -> dict[str, float]:
        """One metric in each category, with NaN where it does not apply."""
        if metric not in metrics(self.protocol):
            raise InputError(f"There is no score '{metric}'. There are: {', '.join(metrics(self.protocol))}.")
        if metric == OVERALL or self.failures:
            return self.categories
        return {key: self.totals.categories[key].values.get(metric, math.nan) for key in self.benchmark.categories}

    @cached_property
    def scores(self) -> Array:
        """The shape is (cases, dimensions)."""
        return score_array(self.protocol, [result.scores for result in self.cases])

    @cached_property
    def _case_metrics(self) -> Array:
        return case_metrics(self.protocol, self.scores)

    def case_values(self, metric: str) -> Array:
        """One metric's value on each case."""
        return self._case_metrics[:, metric_index(self.protocol, metric)]

    @cached_property
    def values_by_case(self) -> list[dict[str, float]]:
        """The `values` of each of `cases`. Working them out together is many times quicker."""
        return metric_values(self.protocol, [result.scores for result in self.cases])


def check_comparable(ours: Scorecard, theirs: Scorecard) -> None:
    """Refuse two results unless the same judge scored the same cases."""
    if not isinstance(theirs, Scorecard):
        raise InputError(f"A result can be compared only with another, and not with a {type(theirs).__name__}.")
    if ours.judge.fingerprint != theirs.judge.fingerprint:
        raise InputError(f"{ours.name} and {theirs.name} were scored by different judges, or under other settings.")
    if ours.served_by and theirs.served_by and ours.served_by != theirs.served_by:
        raise InputError(
            f"The judge's host answered as {ours.served_by} for {ours.name}, "
            f"and as {theirs.served_by} for {theirs.name}. Their scores cannot be compared."
        )
    if _cases_of(ours) != _cases_of(theirs):
        raise InputError(f"{ours.name} and {theirs.name} were scored on different cases.")


def _cases_of(result: Scorecard) -> tuple[str, str, list[str]]:
    benchmark = result.benchmark
    return benchmark.find_digest(), benchmark.language, [case.name for case in benchmark]
