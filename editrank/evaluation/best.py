"""Finding the best of several models for fewer calls, as `score --best` does. `results/dropping.py` has the rule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from editrank.cases.benchmark import Benchmark
from editrank.errors import InputError
from editrank.evaluation.bundle_results import edits_in, join_models, judge_results, unfinished_runs
from editrank.evaluation.existing import Location, find_outputs
from editrank.evaluation.judge import Judge
from editrank.judges.scoring import CountProgress, count_calls
from editrank.judges.verdicts import VerdictStore
from editrank.progress import Progress, stage_bars
from editrank.protocols.arithmetic import OVERALL, Array, case_metrics, metric_values, score_array
from editrank.results.case_result import CaseResult
from editrank.results.comparison import Comparison
from editrank.results.dropping import Bounds, Rounds
from editrank.results.intervals import seed_for
from editrank.results.result import Result
from editrank.results.seeds import join_runs


@dataclass(frozen=True)
class Dropped:
    """Why a model was dropped: `behind` led it by `gap` on its cases, and chance could explain only `margin`."""

    behind: str
    gap: float
    margin: float


@dataclass(frozen=True)
class Contender:
    """How far a model was judged. It has a `result` if that was on every case, and otherwise a `partial_score`."""

    name: str
    cases_judged: int
    result: Result | None
    #: An estimate from `cases_judged` cases. Bad luck can be why a model was dropped, so it is no score to quote.
    partial_score: float | None
    dropped: Dropped | None
    #: The cases that the judge failed on, in any of its runs.
    failures: Sequence[CaseResult]


@dataclass(frozen=True)
class Calls:
    """Calls to the judge. A stored verdict, a missing output, a metric and a repeated output take none."""

    #: With retries and checks for drift.
    made: int
    #: Those that it would still take to score every model on every case, without retries and checks.
    saved: int


@dataclass(frozen=True)
class Best:
    """What came of a search for the best model."""

    #: The winner's name. It is None if the judge's failures leave that open.
    name: str | None
    #: The score that the benchmark ranks by.
    metric: str
    case_count: int
    #: In the order in which they were given.
    contenders: list[Contender]
    #: The winner against each model that was judged to the end, and that it does not clearly beat.
    too_close: list[Comparison]
    calls: Calls
    #: What a reader must know before relying on it, such as that a hosted judge has drifted.
    caveats: list[str]

    def __str__(self) -> str:
        return "\n".join([*self.findings, *self.caveats])

    @property
    def findings(self) -> list[str]:
        """Sentences on who won, and on the calls."""
        if self.name is None:
            sentences = ["No model can be named the best, since the judge failed on cases that could decide it."]
        elif self.too_close:
            sentences = [f"{self.name} has the highest score, but its lead is too close to call."]
        else:
            sentences = [f"{self.name} is the best on these {self.case_count:,} cases."]
        sentences += map(str, self.too_close)

        made, saved = self.calls.made, self.calls.saved
        return [*sentences, f"This run made {made:,} calls to the judge and saved {saved:,}."]


def find_best(
    outputs: Location | Sequence[Location],
    benchmark: Benchmark | Location,
    judge: Judge | str | None = None,
    *,
    limit: int | None = None,
    categories: Sequence[str] = (),
    progress: bool = True,
) -> Best:
    """Judge several models' outputs in rounds, and drop each model once it is surely behind.

    It stops when one is left, so the winner too may lack a whole score. The arguments are those of `score_outputs`.
    """
    with stage_bars(progress) as show:
        found = find_outputs(outputs, benchmark, judge, limit, categories, show)
        return Search(join_models(found.report, found.runs), found.judge, found.store).run(show)


class Search:
    """A search for the best of some models. `models` holds their results, as yet unjudged."""

    def __init__(self, models: Sequence[Result], judge: Judge, store: VerdictStore) -> None:
        if len(models) < 2:
            raise InputError(f"Finding the best takes two models or more, and there is only {models[0].name}.")

        self._models = models
        self._judge = judge
        self._store = store
        #: For each run of each model, the cases that have had their turn, by their positions.
        self._reached: list[list[dict[int, CaseResult]]] = [[{} for _ in model.runs] for model in models]

        self._benchmark = benchmark = models[0].benchmark
        self._metric = _ranking_metric(models[0])
        seed = seed_for(benchmark.find_digest(), benchmark.language)
        self._rounds = Rounds(judge.protocol, self._metric, [case.leaf for case in benchmark], seed)

        if not judge.workload(edits_in(self._on_cases(self._rounds.samples[-1].tolist())), store).waiting():
            # Every verdict is stored, so the whole scores cost nothing.
            del self._rounds.samples[:-1]

    def fewest_calls(self) -> int:
        """The calls of the first round, which every model takes part in."""
        return self._count_calls(self._on_cases(self._rounds.samples[0].tolist()))

    def run(self, progress: Progress) -> Best:
        """Judge in rounds. The same outputs and verdicts give the same rounds, so a second run repeats no call."""
        calls_before = self._judge.calls_made
        drops = self._rounds.run(len(self._models), partial(self._judge_round, progress))

        dropped = {
            model: Dropped(self._models[drop.rival].name, drop.gap, drop.margin) for model, drop in drops.items()
        }
        so_far = [self._runs_so_far(model) for model in range(len(self._models))]
        contenders = [self._contender(model, runs, dropped.get(model)) for model, runs in enumerate(so_far)]
        winner, too_close = _decide(contenders, self._metric)

        unjudged = []
        for model, reached in enumerate(self._reached):
            unjudged += self._runs_on(model, [at for at in range(len(self._benchmark)) if at not in reached[0]])
        calls = Calls(self._judge.calls_made - calls_before, self._count_calls(unjudged))

        first = self._models[0]
        warnings = [first.training_warning, first.categories_warning, *unfinished_runs(self._models)]
        warnings += [run.drift_warning for runs in so_far for run in runs]
        caveats = [warning for warning in warnings if warning]
        return Best(winner, self._metric, len(self._benchmark), contenders, too_close, calls, caveats)

    def _judge_round(self, progress: Progress, models: list[int], sample: Array) -> list[list[Bounds]]:
        """All of a round's outputs go to the judge together, so that a hosted one is kept busy."""
        new = [position for position in sample.tolist() if position not in self._reached[models[0]][0]]
        pending = [run for model in models for run in self._runs_on(model, new)]

        show: CountProgress = partial(progress, f"Judging {len(models)} models, up to {len(sample):,} cases")
        judged = iter(judge_results(pending, self._judge, self._store, show))

        bounds = []
        for model in models:
            for reached in self._reached[model]:
                reached.update(zip(new, next(judged).cases, strict=True))
            bounds.append([_bounds([reached[at] for at in sample.tolist()]) for reached in self._reached[model]])
        return bounds

    def _runs_on(self, model: int, positions: Sequence[int]) -> list[Result]:
        """A model's unjudged runs, on only some of the cases."""
        benchmark = replace(self._benchmark, cases=[self._benchmark[position] for position in positions])
        return [
            replace(run, benchmark=benchmark, cases=[run.cases[position] for position in positions])
            for run in self._models[model].runs
        ]

    def _on_cases(self, positions: Sequence[int]) -> list[Result]:
        return [run for model in range(len(self._models)) for run in self._runs_on(model, positions)]

    def _count_calls(self, pending: Sequence[Result]) -> int:
        return count_calls(self._judge.workload(edits_in(pending), self._store).waiting().values())

    def _runs_so_far(self, model: int) -> list[Result]:
        """A model's runs on the cases that have had their turn. A drift may have come to light since then."""
        positions = sorted(self._reached[model][0])

        runs = []
        for pending, reached in zip(self._runs_on(model, positions), self._reached[model], strict=True):
            cases = [reached[position] for position in positions]
            in_doubt = self._judge.count_in_doubt(edits_in([pending]))
            runs.append(replace(pending, cases=cases, served_by=self._store.served_by, cases_in_doubt=in_doubt))
        return runs

    def _contender(self, model: int, runs: list[Result], dropped: Dropped | None) -> Contender:
        name = self._models[model].name
        sample = np.array(sorted(self._reached[model][0]))
        failures = [failure for run in runs for failure in run.failures]
        if len(sample) == len(self._benchmark):
            return Contender(name, len(sample), join_runs(runs, name), None, dropped, failures)

        score = None if failures else self._rounds.total([_bounds(run.cases).low for run in runs], sample)
        return Contender(name, len(sample), None, score, dropped, failures)


def _ranking_metric(pending: Result) -> str:
    """The metric that a judged result would rank by: the benchmark's headline, if it applies to any of the cases."""
    floors = [_scores_at(pending.protocol.scale.low, answer) for answer in pending.cases]
    headline = pending.headline
    applies = any(not np.isnan(values[headline]) for values in metric_values(pending.protocol, floors))
    return headline if applies else OVERALL


def _scores_at(score: float, answer: CaseResult) -> dict[str, float]:
    return dict.fromkeys(answer.protocol.keys_for(answer.case.fields, answer.case.details), score)


def _bounds(answers: Sequence[CaseResult]) -> Bounds:
    protocol = answers[0].protocol

    def with_failures_at(score: float) -> Array:
        scores = [answer.scores or _scores_at(score, answer) for answer in answers]
        return case_metrics(protocol, score_array(protocol, scores))

    return Bounds(with_failures_at(protocol.scale.low), with_failures_at(protocol.scale.high))


def _decide(contenders: Sequence[Contender], metric: str) -> tuple[str | None, list[Comparison]]:
    """Name the winner among those that are left, and compare it with any that it does not clearly beat."""
    left = [contender for contender in contenders if not contender.dropped]
    if len(left) == 1:
        return left[0].name, []
    if any(contender.failures for contender in left):
        return None, []

    results = [contender.result for contender in left if contender.result]
    winner, *others = sorted(results, key=lambda result: -result.figures[metric].value)
    comparisons = [winner.compare(other, among=len(contenders)) for other in others]
    return winner.name, [comparison for comparison in comparisons if comparison.verdict == "unclear"]
