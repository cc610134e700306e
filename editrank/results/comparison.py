"""Comparing two results case by case, with the paired test that a board's Compare page uses."""

from dataclasses import dataclass

from editrank.errors import InputError
from editrank.protocols.arithmetic import OVERALL, STRICT
from editrank.results import intervals
from editrank.results.pairs import Difference, wins_ties_losses
from editrank.results.result import Result
from editrank.text import format_score


@dataclass(frozen=True)
class Comparison:
    """How far one result is ahead of another. A difference has a `value`, a `margin` (95%) and a `verdict`."""

    name: str
    other_name: str
    #: By the key of each metric.
    differences: dict[str, Difference]
    #: The score that the benchmark ranks by, and the cases won, tied and lost by it.
    metric: str
    wins: int
    ties: int
    losses: int

    @property
    def overall(self) -> Difference:
        return self.differences[OVERALL]

    @property
    def strict(self) -> Difference:
        return self.differences[STRICT]

    @property
    def verdict(self) -> str:
        """One of "better", "worse" and "unclear", by the score that the benchmark ranks by."""
        return self.differences[self.metric].verdict

    def __str__(self) -> str:
        relation = {"better": "clearly ahead of", "worse": "clearly behind", "unclear": "too close to call against"}
        gap = self.differences[self.metric]
        sign = "+" if gap.value > 0 else ""
        margin = "" if gap.margin is None else f" ± {format_score(gap.margin)}"
        return (
            f"{self.name} is {relation[self.verdict]} {self.other_name}: {sign}{format_score(gap.value)}{margin} in "
            f"the {self.metric} score. Cases won: {self.wins}, tied: {self.ties}, lost: {self.losses}."
        )


def compare(ours: Result, theirs: Result) -> Comparison:
    check_comparable(ours, theirs)
    for result in (ours, theirs):
        if result.failures:
            raise InputError(f"{result.name} has no totals, since the judge failed on {len(result.failures)} cases.")

    differences = {}
    for key, estimate in ours.uncertainty.estimates.items():
        paired_deviations = ours.uncertainty.deviations[key] - theirs.uncertainty.deviations[key]
        margin = intervals.margin(paired_deviations, estimate.freedom)
        differences[key] = Difference(ours.values[key] - theirs.values[key], margin)

    metric = ours.benchmark.headline
    record = wins_ties_losses(ours.case_values(metric), theirs.case_values(metric), ours.protocol.scale)
    return Comparison(ours.name, theirs.name, differences, metric, *record)


def check_comparable(ours: Result, theirs: Result) -> None:
    """Refuse two results unless the same judge scored the same cases."""
    if not isinstance(theirs, Result):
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


def _cases_of(result: Result) -> tuple[str, str, list[str]]:
    benchmark = result.benchmark
    return benchmark.find_digest(), benchmark.language, [case.name for case in benchmark]
