"""Comparing models on the same cases: in pairs, and all together for their places.

Every model gets the same resamples of the cases, so subtracting two models' deviations gives a paired test.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from editrank.protocols.arithmetic import ACCURACY, OVERALL, STRICT, Array
from editrank.protocols.base import Scale
from editrank.results.intervals import NO_SPREAD, SeedDoubt, Seeds, critical_value, margin, unanimity_counts
from editrank.text import format_score

#: Two scores tie if they are within this share of the scale. Saving an output as JPEG can move its score this much.
TIE = 0.05
#: Gaps are rounded to this many decimals, so that the last bits of a float neither make a gap nor break a tie.
_GAP_DECIMALS = 9
#: A gap that needs more than this many times the cases is so near zero that no exact count would mean anything.
_MOST_GROWTH = 20
#: How far luck moves a gap against itself one time in five, as a share of a 95% margin: 0.84 over 1.96.
_BAD_LUCK = 0.43


@dataclass(frozen=True)
class MoreCases:
    """How many more cases would settle a comparison. As text it is "about 300" or "more than 800"."""

    count: int
    #: The gap is so near zero that even this many would not do.
    is_lower_bound: bool = False

    def __str__(self) -> str:
        return f"{'more than' if self.is_lower_bound else 'about'} {self.count:,}"

    @property
    def sentence(self) -> str:
        return f"If the gap is real, it would take {self} further cases to settle it."


@dataclass(frozen=True)
class Difference:
    """How far one model's score is above another's."""

    value: float
    #: Half the width of the difference's 95% interval. It is None with too few cases.
    margin: float | None
    #: The gap is larger than its margin, but the lead does not hold under a second judge or with people.
    is_disputed: bool = False
    #: The share of the gap's variance that comes from the runs' seeds, and that more cases would not shrink.
    seed_share: float = field(default=0.0, kw_only=True)

    @classmethod
    def paired(
        cls, gap: float, ours: Array, theirs: Array, freedom: int, models: int = 2, doubt: SeedDoubt | None = None
    ) -> "Difference":
        """Give a gap its margin, from the two models' deviations and from what their seeds leave in `doubt`.

        The margin and the verdict are those that `rank` gives the pair among this many ranked `models`.
        """
        comparisons = max(1, models - 1)
        case_margin = margin(ours.astype(float) - theirs.astype(float), freedom, comparisons)
        if doubt is None or case_margin is None:
            return cls(gap, case_margin)

        whole_margin = doubt.widen(case_margin, freedom, comparisons)
        seed_share = (doubt.lasting_margin(comparisons) / whole_margin) ** 2 if whole_margin else 0.0
        return cls(gap, whole_margin, seed_share=min(1.0, seed_share))

    def checked_against(self, other_verdict: str) -> "Difference":
        """This difference, disputed if it is clear and another judge's verdict on the pair is not the same."""
        return self if self.verdict in ("unclear", other_verdict) else replace(self, is_disputed=True)

    @property
    def verdict(self) -> str:
        """Whether the model is better or worse. It is unclear if the interval includes zero, or if disputed."""
        if self.is_disputed or self.margin is None or abs(self.value) <= self.margin + 1e-9:
            return "unclear"
        return "better" if self.value > 0 else "worse"

    def more_cases(self, cases: int) -> MoreCases | None:
        """How many cases, on top of these `cases`, would make the gap clear four times in five if it is the true one.

        It is None if the gap is clear, is disputed, has no margin, or is within what the seeds alone can cause.
        """
        if self.margin is None or self.is_disputed or self.verdict != "unclear":
            return None

        gap = abs(self.value)
        if self.seed_share and gap <= self.margin * math.sqrt(self.seed_share):
            return None

        counts = _round_counts(_MOST_GROWTH * cases)
        for count in counts:
            old_share = cases / (cases + count)
            case_variance = (1 - self.seed_share) * old_share
            new_margin = self.margin * math.sqrt(self.seed_share + case_variance)
            # Only the new cases can still move the gap.
            bad_luck = _BAD_LUCK * self.margin * math.sqrt(case_variance * (1 - old_share))
            if gap - bad_luck > new_margin:
                return MoreCases(count)
        return MoreCases(counts[-1], is_lower_bound=True)


def _round_counts(most: int) -> list[int]:
    """10, 15, 20, 30 and so on to 90, then 100, 150, 200, up to `most`."""
    steps = (10, 15, 20, 30, 40, 50, 60, 70, 80, 90)
    counts = [step * 10**power for power in range(len(str(most))) for step in steps]
    return [count for count in counts if count <= most]


def wins_ties_losses(ours: Array, theirs: Array, scale: Scale) -> tuple[int, int, int]:
    """Count the cases on which `ours` is ahead of `theirs`, level with it, and behind it."""
    gaps = ours - theirs
    tolerance = TIE * (scale.high - scale.low)

    wins = int((gaps > tolerance).sum())
    ties = int((np.abs(gaps) <= tolerance).sum())
    losses = int((gaps < -tolerance).sum())
    return wins, ties, losses


def most_different_cases(scores: Array, count: int) -> list[int]:
    """The `count` columns of `scores` with the largest gaps, largest first. The shape of `scores` is (models, cases).

    A case's gap is its highest score less its lowest. NaN stands for a missing output, which takes no part in a gap.
    Cases without a gap are left out, and equal gaps keep the order of their columns.
    """
    # Unlike `max` and `min`, these two skip NaN.
    highest = np.fmax.reduce(scores, axis=0)
    lowest = np.fmin.reduce(scores, axis=0)
    gaps = np.round(np.nan_to_num(highest - lowest), _GAP_DECIMALS)

    largest_first = np.argsort(-gaps, kind="stable")[:count]
    return [int(column) for column in largest_first if gaps[column] > 0]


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

    @property
    def more_cases(self) -> MoreCases | None:
        """How many more cases would settle it, if it is too close to call and more cases can."""
        return self.differences[self.metric].more_cases(self.wins + self.ties + self.losses)

    def __str__(self) -> str:
        relation = {"better": "clearly ahead of", "worse": "clearly behind", "unclear": "too close to call against"}
        gap = self.differences[self.metric]
        sign = "+" if gap.value > 0 else ""
        spread = "" if gap.margin is None else f" ± {format_score(gap.margin)}"
        metric = self.metric if self.metric == ACCURACY else f"the {self.metric} score"
        dispute = ", which the second judge does not confirm" if gap.is_disputed else ""
        remedy = f" {self.more_cases.sentence}" if self.more_cases else ""
        return (
            f"{self.name} is {relation[self.verdict]} {self.other_name}: {sign}{format_score(gap.value)}{spread} in "
            f"{metric}{dispute}. Cases won: {self.wins}, tied: {self.ties}, lost: {self.losses}.{remedy}"
        )


@dataclass(frozen=True)
class Ranks:
    """Where some models stand, in the order in which they were given."""

    #: By the score alone.
    places: list[int]
    #: The best and the worst place that each could hold. Only a clearly better or worse model narrows a range.
    ranges: list[tuple[int, int]]
    #: A square array whose `[i, j]` says whether model i is significantly better than model j.
    leads: Array

    @classmethod
    def of(cls, places: list[int], leads: Array) -> "Ranks":
        """Give each place the range that these leads leave open."""
        best_places = 1 + leads.sum(axis=0)
        worst_places = len(leads) - leads.sum(axis=1)
        return cls(places, list(zip(best_places.tolist(), worst_places.tolist(), strict=True)), leads)


def rank(
    scores: Sequence[float], deviations: Array, freedom: int, unseen_models: int = 0, seeds: Sequence[Seeds] = ()
) -> Ranks:
    """Rank models by their scores. The shape of `deviations` is (models, resamples).

    `unseen_models` are ranked too, and have no scores here. Each model's `seeds` are needed if any has several runs.
    """
    leads = _clear_leads(scores, deviations, freedom, unseen_models)

    # The seeds only widen a margin, so only the leads that are clear without them are tested again.
    models = len(scores) + unseen_models
    for ours, theirs in np.argwhere(leads) if seeds else ():
        if doubt := SeedDoubt.of_gap(seeds[ours], seeds[theirs]):
            gap = scores[ours] - scores[theirs]
            difference = Difference.paired(gap, deviations[ours], deviations[theirs], freedom, models, doubt)
            leads[ours, theirs] = difference.verdict == "better"
    return Ranks.of(places(scores), leads)


def places(scores: Sequence[float]) -> list[int]:
    """Each score's place, highest first. Equal scores share one, and the next place is skipped: 1, 2, 2, 4."""
    place_by_score: dict[float, int] = {}
    for place, score in enumerate(sorted(scores, reverse=True), 1):
        place_by_score.setdefault(score, place)
    return [place_by_score[score] for score in scores]


def _clear_leads(scores: Sequence[float], deviations: Array, freedom: int, unseen_models: int) -> Array:
    """Test each model against each other one.

    The error rate is divided among one model's comparisons with all the others (Bonferroni's correction), so that
    each model's range of places as a whole is right 95% of the time.
    """
    model_count = len(scores)
    if model_count < 2 or not freedom:
        return np.zeros((model_count, model_count), dtype=bool)

    # The standard error of the difference between each two models.
    covariance = np.cov(deviations.astype(float))
    variances = np.diag(covariance)
    standard_errors = np.sqrt(np.maximum(0, variances[:, None] + variances - 2 * covariance))

    gaps = np.subtract.outer(scores, scores)
    return _is_clear(gaps, standard_errors, freedom, model_count + unseen_models - 1)


def _is_clear(gaps: Array, standard_errors: Array, freedom: int, comparisons: int) -> Array:
    """Whether each gap is a significant lead, as one of this many comparisons."""
    is_clear: Array = gaps > critical_value(freedom, comparisons) * standard_errors + 1e-9
    if not unanimity_counts(freedom, comparisons):
        is_clear &= standard_errors >= NO_SPREAD
    return is_clear


def lead_strengths(gaps: Array, paired_deviations: Array, freedom: int, most_models: int) -> list[int]:
    """Sum up how one model compares with each of the others, in numbers that hold none of its scores.

    `gaps` are its score less theirs, and `paired_deviations` its deviations less theirs. A strength is 0 for an
    equal score, and 1 for a higher one that is not clearly so. A clear lead's strength is the largest number of
    ranked models among which it is still clear, up to `most_models`. A lower score has the same strength, negated.
    """
    standard_errors = np.std(paired_deviations, axis=1, ddof=1)

    strengths = np.ones(len(gaps), dtype=int)
    if freedom:
        for comparisons in range(1, most_models):
            strengths += _is_clear(np.abs(gaps), standard_errors, freedom, comparisons)

    signed_strengths: list[int] = (np.sign(gaps).astype(int) * strengths).tolist()
    return signed_strengths
