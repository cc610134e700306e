"""A ranking of several models' results, under one judge or with a second opinion."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from editrank.errors import InputError
from editrank.outputs.run_facts import format_cost
from editrank.protocols.arithmetic import metric_in_a_sentence
from editrank.results.comparison import Comparison, Ranks, rank
from editrank.results.frontier import unbeaten
from editrank.results.opinions import Opinion, compare_opinions
from editrank.results.scorecard import Scorecard, check_comparable


@dataclass(frozen=True)
class Row:
    """A result in a ranking. The baseline, and a result without totals, have no place."""

    result: Scorecard
    place: int | None = None
    best: int | None = None
    worst: int | None = None
    is_baseline: bool = False
    #: Its place under the second judge, if there is one and it has scored all of this model's outputs.
    second_place: int | None = None
    #: The two judges place it differently, by more than chance.
    depends_on_judge: bool = False

    @property
    def range(self) -> str:
        """Such as "2-4", or empty if its place is sure."""
        return "" if self.best == self.worst else f"{self.best}-{self.worst}"


class Choice(NamedTuple):
    """A model among those that someone could choose."""

    result: Scorecard
    is_unbeaten: bool
    #: How the best other model that costs no more compares with it, unless that one is clearly worse.
    rival: Comparison | None


@dataclass(frozen=True)
class Ranking:
    """Results on the same cases under the same judge, best first. The baseline stands where its score falls."""

    rows: list[Row]
    #: "overall", "strict" or "accuracy".
    metric: str
    #: Sentences that a reader must know before quoting the scores.
    caveats: Sequence[str] = ()
    #: The same models under a second judge.
    second: "Ranking | None" = None

    @property
    def first(self) -> Scorecard:
        """Any one of the results, for what they all share."""
        return self.rows[0].result

    @property
    def ranked(self) -> list[Scorecard]:
        return [row.result for row in self.rows if row.place]

    @property
    def baseline(self) -> Scorecard | None:
        return next((row.result for row in self.rows if row.is_baseline), None)

    def row_of(self, result: Scorecard) -> Row:
        return next(row for row in self.rows if row.result is result)

    def with_second_opinion(self, second: "Ranking") -> "Ranking":
        """This ranking, checked against that of the same outputs under another judge, on all cases or on a sample.

        The places stay those of the first judge. A lead narrows a range only if it is clear under both.
        """
        _check_second_opinion(self, second)
        ranked = self.ranked
        second_by_name = {result.name: result for result in second.ranked}
        shared = [index for index, result in enumerate(ranked) if result.name in second_by_name]
        if not shared:
            rows = [replace(row, best=1, worst=len(ranked)) if row.place else row for row in self.rows]
            return replace(self, rows=rows, second=second)

        theirs = [second_by_name[ranked[index].name] for index in shared]
        ours = [_on_cases_of(theirs[0], ranked[index]) for index in shared]
        unseen_models = len(ranked) - len(shared)
        opinions = compare_opinions(_opinion(ours, self.metric), _opinion(theirs, second.metric), unseen_models)

        ranks = _ranks(ranked, self.metric)
        second_leads = np.zeros_like(ranks.leads)
        second_leads[np.ix_(shared, shared)] = opinions.second.leads
        ranked_rows = _ranked_rows(ranked, Ranks.of(ranks.places, ranks.leads & second_leads))

        for index, place, is_marked in zip(shared, opinions.second.places, opinions.depends_on_judge, strict=True):
            ranked_rows[index] = replace(ranked_rows[index], second_place=place, depends_on_judge=is_marked)

        row_by_result = {row.result: row for row in ranked_rows}
        return replace(self, rows=[row_by_result.get(row.result, row) for row in self.rows], second=second)

    def compare(self, ours: Scorecard, theirs: Scorecard) -> Comparison:
        """Compare two of the results by the test that gives this ranking its ranges, so that the two always agree."""
        models = len(self.ranked)
        comparison = ours.compare(theirs, among=models)
        if self.second is None:
            return comparison

        second_by_name = {row.result.name: row.result for row in self.second.rows if not row.result.failures}
        if ours.name in second_by_name and theirs.name in second_by_name:
            second = second_by_name[ours.name].compare(second_by_name[theirs.name], among=models)
            verdicts = {key: gap.verdict for key, gap in second.differences.items()} | {self.metric: second.verdict}
        else:
            verdicts = dict.fromkeys(comparison.differences, "unclear")

        # A dimension that the second judge is not asked about keeps the first judge's verdict.
        differences = {
            key: gap.checked_against(verdicts.get(key, gap.verdict)) for key, gap in comparison.differences.items()
        }
        return replace(comparison, differences=differences)

    @property
    def findings(self) -> list[str]:
        """Sentences on who leads, a cheaper choice, and whose place depends on the judge. One model alone has none."""
        if len(self.ranked) < 2:
            return []
        return [self._lead_sentence(), *self._cost_sentences(), *self._second_opinion_sentences()]

    def _lead_sentence(self) -> str:
        leader, *others = self.ranked
        opening = f"{leader.name} has the highest {metric_in_a_sentence(leader.protocol, self.metric)}."
        if self.row_of(leader).worst == 1:
            return f"{opening} It is clearly ahead{' under both judges' if self.second else ''}."

        if self.second and all(leader.compare(other, among=len(self.ranked)).verdict == "better" for other in others):
            return f"{opening} Its lead is too close to call, since the second judge does not confirm it."
        return " ".join([f"{opening} Its lead is too close to call.", *self._remedy()])

    def _remedy(self) -> list[str]:
        """What would settle the leader's lead over the nearest model that it is not clearly ahead of."""
        leader, *others = self.ranked
        for other in others:
            comparison = self.compare(leader, other)
            if more := comparison.more_cases:
                return [f"If its lead over {other.name} is real, it would take {more} further cases to settle it."]

            gap = comparison.differences[self.metric]
            if gap.verdict == "unclear" and gap.seed_share and not gap.is_disputed:
                return [f"The seeds alone could cause its lead over {other.name}, so it takes more runs to settle it."]
        return []

    def _cost_sentences(self) -> list[str]:
        """Name the cheapest model that costs less than the leader, and is not clearly behind it."""
        leader, *others = self.ranked
        leaders_cost = leader.run_facts.cost_per_edit
        if leaders_cost is None:
            return []

        cheaper = []
        for other in others:
            cost = other.run_facts.cost_per_edit
            if cost is not None and cost < leaders_cost and self.compare(leader, other).verdict == "unclear":
                cheaper.append((cost, other.name))
        if not cheaper:
            return []

        cost, name = min(cheaper, key=lambda model: model[0])
        prices = f"{format_cost(cost)} for an edit, against {format_cost(leaders_cost)}"
        return [f"These cases cannot tell {name} from {leader.name}, and it costs less: {prices}."]

    def _second_opinion_sentences(self) -> list[str]:
        if self.second is None:
            return []

        second = self.second.first
        is_sample = len(second.cases) < len(self.first.cases)
        sample = f" on {len(second.cases):,} of the {len(self.first.cases):,} cases" if is_sample else ""

        sentences = []
        for row in self.rows:
            if row.depends_on_judge:
                sentences.append(
                    f"The place of {row.result.name} depends on the judge: {row.place} under "
                    f"{self.first.judge.name}, and {row.second_place} under {second.judge.name}{sample}."
                )
            elif row.place and not row.second_place:
                sentences.append(f"{row.result.name} has no second opinion, since {second.judge.name} failed on it.")
        return sentences or [f"Under {second.judge.name}{sample}, no model's place differs by more than chance."]

    def save_report(self, path: str | os.PathLike[str]) -> Path:
        """Write one HTML file that needs no site."""
        from editrank.results.report import write_report

        for row in self.rows:
            row.result.check_outputs_are_its_own()

        ranked = self.ranked
        return write_report(
            Path(path),
            [row.result for row in self.rows],
            ranked,
            self.metric,
            ranking=self,
            second=self.second.first if self.second else None,
            comparisons=[self.compare(result, ranked[0]) for result in ranked[1:]],
            choices=_choices(self),
        )


def rank_results(
    results: Sequence[Scorecard], baseline: Scorecard | None = None, caveats: Sequence[str] = ()
) -> Ranking:
    """Rank the results of one judge on the same cases."""
    if not results:
        raise InputError("There are no results to rank.")
    for other in results[1:]:
        check_comparable(results[0], other)

    complete = [result for result in results if not result.failures]
    metric = (complete or results)[0].headline

    rows = _ranked_rows(complete, _ranks(complete, metric)) if complete else []
    if baseline and not baseline.failures:
        rows.append(Row(baseline, is_baseline=True))
    rows.sort(key=lambda row: -row.result.figures[metric].value)

    rows += [Row(result) for result in results if result.failures]
    return Ranking(rows, metric, [*caveats, *filter(None, (row.result.drift_warning for row in rows))])


def _choices(ranking: Ranking) -> list[Choice]:
    """The ranked models as someone sees them who must choose one. It is empty if only their scores are known."""
    ranked = ranking.ranked
    if not any(result.run_facts or len(result.runs) > 1 for result in ranked):
        return []

    scores = [result.figures[ranking.metric].value for result in ranked]
    costs = [result.run_facts.cost_per_edit for result in ranked]

    choices = []
    for result, cost, is_unbeaten in zip(ranked, costs, unbeaten(scores, costs), strict=True):
        rivals = [
            ranking.compare(other, result)
            for other, other_cost in zip(ranked, costs, strict=True)
            if other is not result and cost is not None and other_cost is not None and other_cost <= cost
        ]
        clearly_better = [rival for rival in rivals if rival.verdict == "better"]
        too_close = [rival for rival in rivals if rival.verdict == "unclear"]
        choices.append(Choice(result, is_unbeaten, next(iter(clearly_better or too_close), None)))
    return choices


def _opinion(results: Sequence[Scorecard], metric: str) -> Opinion:
    scores = [result.figures[metric].value for result in results]
    deviations = np.array([result.deviations(metric) for result in results])
    seeds = [result.uncertainty.seeds_of(metric) for result in results]
    return Opinion(scores, deviations, results[0].figures[metric].freedom, seeds)


def _ranks(results: Sequence[Scorecard], metric: str) -> Ranks:
    opinion = _opinion(results, metric)
    return rank(opinion.scores, opinion.deviations, opinion.freedom, seeds=opinion.seeds)


def _ranked_rows(results: Sequence[Scorecard], ranks: Ranks) -> list[Row]:
    placed = zip(results, ranks.places, ranks.ranges, strict=True)
    return [Row(result, place, best, worst) for result, place, (best, worst) in placed]


def _on_cases_of(sample: Scorecard, result: Scorecard) -> Scorecard:
    """`result` on only the cases of `sample`, and so with its resamples."""
    by_name = {answer.case.name: answer for answer in result.cases}
    return replace(result, benchmark=sample.benchmark, cases=[by_name[answer.case.name] for answer in sample.cases])


def _check_second_opinion(first: Ranking, second: Ranking) -> None:
    """Refuse a second opinion unless another judge gave it, of the same outputs on all or some of the same cases."""
    if not isinstance(second, Ranking):
        raise InputError(f"A second opinion must come from rank_results, and cannot be a {type(second).__name__}.")
    if first.first.judge.fingerprint == second.first.judge.fingerprint:
        raise InputError(f"A second opinion needs another judge, and both are {first.first.judge.name}.")

    ours, theirs = first.first.benchmark, second.first.benchmark
    is_same_version = (ours.find_digest(), ours.language) == (theirs.find_digest(), theirs.language)
    if not is_same_version or not {case.name for case in theirs} <= {case.name for case in ours}:
        raise InputError("The second judge scored cases that the first did not.")

    first_by_name, second_by_name = _models_by_name(first), _models_by_name(second)
    if unmatched := first_by_name.keys() ^ second_by_name.keys():
        raise InputError(f"Only one of the two judges scored {', '.join(sorted(unmatched))}.")

    for name, result in second_by_name.items():
        first_runs = _on_cases_of(result, first_by_name[name]).runs
        if len(first_runs) != len(result.runs):
            raise InputError(f"The two judges scored different numbers of runs of {name}.")

        for first_run, second_run in zip(first_runs, result.runs, strict=True):
            for one, other in zip(first_run.cases, second_run.cases, strict=True):
                is_same = [output.sha256 for output in one.outputs] == [output.sha256 for output in other.outputs]
                if not is_same and "unreadable" not in (one.status, other.status):
                    raise InputError(f"The two judges saw different outputs of {name} for {one.case.name}.")


def _models_by_name(ranking: Ranking) -> dict[str, Scorecard]:
    by_name: dict[str, Scorecard] = {}
    for row in ranking.rows:
        if row.is_baseline:
            continue
        if row.result.name in by_name:
            raise InputError(f"Two results are named {row.result.name}. A second opinion matches models by name.")
        by_name[row.result.name] = row.result
    return by_name
