"""One judge's part in `editrank score`: what it is to judge, and what comes of that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from editrank.cli.host import Cases, Judging
from editrank.cli.printing import fail
from editrank.evaluation.bundle_results import (
    Estimate,
    estimate_bundle,
    join_models,
    pending_results,
    score_bundle,
    unfinished_runs,
)
from editrank.evaluation.tables.scores import Scoring, scoring_of
from editrank.judges.base import full_judge_name
from editrank.outputs.bundles import Bundle
from editrank.outputs.report import Report
from editrank.outputs.run_record import find_record
from editrank.outputs.runs import runs_without_outputs
from editrank.progress import progress_bar
from editrank.results.ranking import Ranking, rank_results
from editrank.results.result import Result

_MOST_FAILURES = 20


@dataclass(frozen=True)
class Task:
    """Checked outputs, and the judge and cases that they are to be scored on. The bundle must stay open."""

    bundle: Bundle
    report: Report
    cases: Cases
    judging: Judging
    #: Whether the unchanged source is judged too.
    baseline: bool = False

    @property
    def board(self) -> dict[str, Any]:
        """Two scores can be compared only if all of these are equal."""
        return {
            "benchmark": self.cases.benchmark.name,
            "version": self.cases.version_number,
            "language": self.cases.benchmark.language,
            "judge": self.judging.judge.name,
            "fingerprint": self.judging.judge.fingerprint,
        }

    @property
    def title(self) -> str:
        scored = self.cases.benchmark.without_hidden()
        is_all = scored.is_whole and not scored.hidden_count
        part = "" if is_all else f", {scored.size_in_words}"

        judge = self.judging.judge.facts
        judge_name = full_judge_name(judge.name, judge.fingerprint, judge.model, reworded=bool(self.judging.prompts))
        return f"{self.cases.title} ({scored.language}){part}, judged by {judge_name}"

    def for_second_judge(self, judging: Judging, limit: int | None) -> "Task":
        """The same outputs for another judge, on all of the cases or on a sample. It has no use for the baseline."""
        cases = replace(self.cases, benchmark=self.cases.benchmark.part(limit=limit))
        return Task(self.bundle, self.report, cases, judging)

    def estimate(self) -> Estimate:
        judging = self.judging
        return estimate_bundle(
            self.bundle, self.report, self.cases.benchmark, judging.judge, judging.store, baseline=self.baseline
        )

    def pending(self) -> list[Result]:
        """A result for each model, with its runs joined and nothing judged yet."""
        runs = pending_results(self.bundle, self.report, self.cases.benchmark, self.judging.judge, baseline=False)
        return join_models(self.report, runs)

    def notes(self) -> list[str]:
        """What a reader must know of these cases and outputs, whatever the judge makes of them."""
        of_cases = self.cases.notes(self.judging.judge.name)
        of_runs = [*unfinished_runs(self.pending()), *runs_without_outputs(self.bundle, self.report)]
        return [*of_cases, *self._made_for_other_cases(), *of_runs]

    def score(self) -> "Scored":
        judge = self.judging.judge
        store = self.judging.store
        with progress_bar("Judging") as progress:
            results, unchanged = score_bundle(
                self.bundle, self.report, self.cases.benchmark, judge, store, progress, baseline=self.baseline
            )

        notes = self.notes()
        drift_of_others = [result.drift_warning for result in results[1:]]
        scoring = scoring_of(results[0], self.cases.difference_from_paper(), [*notes, *drift_of_others])
        return Scored(self, results, rank_results(results, unchanged, _caveats(results[0], scoring, notes)), scoring)

    def _made_for_other_cases(self) -> list[str]:
        """A sentence for each model whose `run.json` shows that it was given other sources or instructions."""
        benchmark = self.cases.benchmark

        sentences = []
        for model in self.report.models:
            record = find_record(self.bundle, model)
            if record and benchmark.language in record.inputs and record.is_for_other_cases(benchmark):
                sentences.append(f"The outputs of {model.name} were made for other cases, of {record.benchmark}.")
        return sentences


@dataclass(frozen=True)
class Scored:
    """What came of a task."""

    task: Task
    #: In the order in which the models were found.
    results: Sequence[Result]
    ranking: Ranking
    scoring: Scoring
    #: What a second judge made of the same outputs. Its `results` have the same order.
    second: "Scored | None" = None

    def with_second_opinion(self, second: "Scored") -> "Scored":
        return replace(self, ranking=self.ranking.with_second_opinion(second.ranking), second=second)

    def fail_if_incomplete(self) -> None:
        """End the command with the status 1 if a judge has failed on any case."""
        _fail_on("The judge", self.results)
        if self.second:
            _fail_on("The second judge", self.second.results)


def _fail_on(judge: str, results: Sequence[Result]) -> None:
    failures = []
    for run in [run for result in results for run in result.runs]:
        failures += [f"{run.name}, {failure.case.name}: {failure.note}" for failure in run.failures]
    if failures:
        opening = f"{judge} failed on some cases, {len(failures):,} in all, so their models have no total."
        fail_with_cases(opening, failures)


def fail_with_cases(opening: str, failures: Sequence[str]) -> None:
    """End the command with the status 1, and list the first few of the judge's failures."""
    fail("\n".join([opening, *failures[:_MOST_FAILURES]]))


def _caveats(first: Result, scoring: Scoring, notes: Sequence[str]) -> list[str]:
    """What a reader must know before quoting the scores."""
    sentences = [first.categories_warning, *notes]
    if scoring.published_as or scoring.is_authors_method:
        sentences.append(scoring.method_sentence)
    return [sentence for sentence in sentences if sentence]
