"""The gate: whether any model is worse than a reference model, on all cases or in a category.

Each check is the ranking's paired test, which takes a model for worse than its equal 2.5% of the time. The checks on
all cases divide one such share among them, and the checks of categories another. So equal models fail at most 5% of
the time, however many models and categories there are.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from editrank.errors import InputError
from editrank.protocols.arithmetic import metric_in_a_sentence, metric_scale
from editrank.results.comparison import Comparison, Difference
from editrank.results.intervals import MIN_CASES
from editrank.results.result import Result
from editrank.results.scorecard import check_comparable
from editrank.text import format_score

#: "undecided" means that nothing could be shown either way. It never counts as a pass.
Verdict = Literal["passed", "worse", "undecided"]

#: How many lost cases the text names for each failed check.
_SHOWN_CASES = 5


@dataclass(frozen=True)
class LostCase:
    """A case on which a model scored less than the reference. The scores are on the scale of one case."""

    category: str
    id: str
    score: float
    against_score: float
    #: Such as "ok", "missing" or "refused".
    status: str

    def __str__(self) -> str:
        cause = "" if self.status == "ok" else f" ({self.status})"
        scores = f"{format_score(self.score)} against {format_score(self.against_score)}"
        return f"{self.category}/{self.id}: {scores}{cause}"


@dataclass(frozen=True)
class Check:
    """One model against the reference, on all cases or in one category."""

    #: It is empty for all cases.
    category: str
    cases: int
    #: The model's score less the reference's. Its margin allows for the number of checks.
    difference: Difference
    verdict: Verdict
    #: The largest loss comes first.
    lost_cases: list[LostCase]

    @property
    def where(self) -> str:
        return f"in {self.category} ({self.cases:,} cases)" if self.category else f"on all {self.cases:,} cases"

    @property
    def gap_in_words(self) -> str:
        gap = self.difference
        spread = "" if gap.margin is None else f" ± {format_score(gap.margin)}"
        return f"{'+' if gap.value > 0 else ''}{format_score(gap.value)}{spread}"


@dataclass(frozen=True)
class Candidate:
    """What the gate has found of one model."""

    name: str
    verdict: Verdict
    #: Why it is undecided. Otherwise it is empty.
    reason: str = ""
    #: The first is on all cases. There are none, and no comparison, if either model has no totals.
    checks: Sequence[Check] = ()
    comparison: Comparison | None = None


@dataclass(frozen=True)
class Gate:
    """What the gate has found. It is true only if every model has passed, so that `assert gate` is a test."""

    against: str
    #: The score that the benchmark ranks by, and that score in words.
    metric: str
    metric_in_words: str
    #: The loss that is tolerated.
    margin: float
    models: list[Candidate]
    #: What a reader must know of the reference, in whole sentences.
    caveats: list[str]

    @property
    def verdict(self) -> Verdict:
        verdicts = {model.verdict for model in self.models}
        if "worse" in verdicts:
            return "worse"
        return "undecided" if "undecided" in verdicts else "passed"

    def __bool__(self) -> bool:
        return self.verdict == "passed"

    def __str__(self) -> str:
        tolerated = f", tolerating a loss of {self.margin:g}" if self.margin else ""
        opening = [f"Against {self.against}, by the {self.metric_in_words}{tolerated}:", *self.caveats]
        return "\n\n".join("\n".join(lines) for lines in [opening, *map(self._lines_about, self.models)])

    def _lines_about(self, model: Candidate) -> list[str]:
        if model.verdict == "undecided":
            return [f"{model.name} could not be tested. {model.reason}"]

        whole, *categories = model.checks
        lines = [f"{model.name} {'is worse' if model.verdict == 'worse' else 'passes'}."]
        if whole.verdict == "passed":
            largest_loss = (whole.difference.margin or 0) - whole.difference.value
            doubt = f" A loss of up to {format_score(largest_loss)} is not ruled out."
            lines.append(f"  {whole.gap_in_words} {whole.where}.{doubt if largest_loss > self.margin else ''}")
            if not self.margin and whole.difference.value < 0 and (more := whole.difference.more_cases(whole.cases)):
                lines.append(f"  {more.sentence}")

        for check in model.checks:
            if check.verdict == "worse":
                lines.append(f"  Worse {check.where}: {check.gap_in_words}. Cases lost: {len(check.lost_cases):,}.")
                lines += [f"    {case}" for case in check.lost_cases[:_SHOWN_CASES]]

        if untested := [
            f"{check.category} ({check.gap_in_words})" for check in categories if check.verdict == "undecided"
        ]:
            lines.append(f"  Too few cases for a test of their own: {', '.join(untested)}.")
        return lines


def gate(results: Result | Sequence[Result], against: Result, *, margin: float = 0.0) -> Gate:
    """Test whether any of `results` is worse than `against`, on all cases or in a category.

    A model is worse if the whole interval of its loss lies beyond `margin`, in points of the score that ranks.
    """
    candidates = list(results) if isinstance(results, Iterable) else [results]
    candidates = [result for result in candidates if result is not against]
    if not candidates:
        raise InputError("There is nothing to compare: the gate needs a model besides the one to compare against.")
    for result in [against, *candidates]:
        if not isinstance(result, Result):
            raise InputError(f"The gate compares results, and not a {type(result).__name__}. See load_result.")
        check_comparable(against, result)
    check_margin(margin, against)

    metric = against.headline
    models = [_candidate(result, against, margin, len(candidates)) for result in candidates]
    caveats = [result.drift_warning for result in [against, *candidates] if result.drift_warning]
    if against.lacking:
        caveats.append(
            f"{against.name} lacks an output for {len(against.lacking):,} of its {len(against.cases):,} cases. "
            "Those have the lowest score, which is easy to match."
        )
    return Gate(against.name, metric, metric_in_a_sentence(against.protocol, metric), margin, models, caveats)


def check_margin(margin: float, result: Result) -> None:
    """Refuse a margin that no loss could exceed."""
    scale = metric_scale(result.protocol, result.headline)
    if not isinstance(margin, int | float) or not 0 <= margin < scale.high - scale.low:
        raise InputError(
            f"The margin must be at least 0 and below {scale.high - scale.low}, since scores run from {scale}. "
            f"It cannot be {margin!r}."
        )


def _candidate(ours: Result, theirs: Result, margin: float, candidates: int) -> Candidate:
    for result in (ours, theirs):
        if result.failures:
            reason = f"The judge failed on {len(result.failures):,} cases of {result.name}, so it has no total."
            return Candidate(ours.name, "undecided", reason)

    categories = _categories(ours)
    testable = sum(len(ours.scopes["", category]) >= MIN_CASES for category in categories)
    whole = _check(ours, theirs, "", margin, candidates)
    checks = [whole, *(_check(ours, theirs, category, margin, candidates * testable) for category in categories)]

    comparison = ours.compare(theirs)
    if any(check.verdict == "worse" for check in checks):
        return Candidate(ours.name, "worse", "", checks, comparison)
    if whole.verdict == "passed":
        return Candidate(ours.name, "passed", "", checks, comparison)

    if whole.difference.margin is None:
        reason = f"{whole.cases:,} cases are too few for a test. The gap is {whole.gap_in_words}."
    else:
        reason = f"{theirs.name} is so near the lowest score that no model could be worse by more than the margin."
    return Candidate(ours.name, "undecided", reason, checks, comparison)


def _categories(result: Result) -> list[str]:
    """The categories in which the ranking score applies. One with the same cases as a wider one is left out."""
    applies = ~np.isnan(result.case_values(result.headline))
    seen = [result.scopes["", ""]]

    categories = []
    for category in result.benchmark.categories:
        positions = result.scopes.get(("", category), [])
        if positions not in seen and applies[positions].any():
            seen.append(positions)
            categories.append(category)
    return categories


def _check(ours: Result, theirs: Result, category: str, margin: float, checks: int) -> Check:
    """Test one scope, as one of this many `checks` that divide an error rate among them."""
    positions = ours.scopes["", category]
    new, old = ours.uncertainty_in(("", category)), theirs.uncertainty_in(("", category))
    difference = new.less(old, ours.protocol, ours.headline, checks + 1)

    verdict: Verdict = "passed"
    if difference.margin is None or (not category and _cannot_be_undercut(theirs, margin)):
        verdict = "undecided"
    elif Difference(difference.value + margin, difference.margin).verdict == "worse":
        verdict = "worse"
    return Check(category, len(positions), difference, verdict, _lost_cases(ours, theirs, positions))


def _cannot_be_undercut(reference: Result, margin: float) -> bool:
    lowest = metric_scale(reference.protocol, reference.headline).low
    return reference.values[reference.headline] - margin <= lowest


def _lost_cases(ours: Result, theirs: Result, positions: Sequence[int]) -> list[LostCase]:
    our_scores = ours.case_values(ours.headline).tolist()
    their_scores = theirs.case_values(ours.headline).tolist()

    lost = []
    for position in positions:
        answer = ours.cases[position]
        score, their_score = our_scores[position], their_scores[position]
        if score < their_score and not math.isclose(score, their_score):
            lost.append(LostCase(answer.case.category, answer.case.id, score, their_score, answer.status_in_words))
    return sorted(lost, key=lambda case: case.score - case.against_score)
