"""The one test of whether an entry is clearly ahead of another. Every page, export and API answer rests on it.

A lead must be more than chance under the board's judge, and under its second judge if it has one. Where people have
cast enough votes on the two entries, it must hold in those too.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntFlag
from functools import cached_property

import numpy as np

from editrank.protocols.arithmetic import ACCURACY, OVERALL, STRICT, Array
from editrank.results.comparison import Ranks, rank
from editrank.results.intervals import MIN_CASES
from editrank.results.opinions import Opinion
from leaderboard.models import Board, PeoplesOrder
from leaderboard.standings.second_opinion import SecondOpinion, second_opinion

#: With this many votes on each of two entries, a lead fails unless people clearly see it too.
ENOUGH_VOTES = 100
#: Voters say which edit is better on the whole, so they are not held against a single dimension.
_VOTED_METRICS = (OVERALL, STRICT, ACCURACY)


@dataclass(frozen=True)
class View:
    """Which cases are ranked, by which metric, and as of when."""

    category: str | None = None
    subset: str | None = None
    metric: str = OVERALL
    at: datetime | None = None


class Doubt(IntFlag):
    """Why one entry is not clearly ahead of another. A lead that could be chance gets no further doubt."""

    NONE = 0
    CHANCE = 1
    SECOND_JUDGE = 2
    #: The second judge has not finished one of the two, or has too few of the view's cases.
    UNCHECKED = 4
    PEOPLE = 8

    @property
    def words(self) -> str:
        """What follows "Its lead over B" in a sentence. It is empty unless the board's own judge sees a clear lead."""
        failures = {
            Doubt.SECOND_JUDGE: "does not hold under the second judge",
            Doubt.UNCHECKED: "has not been checked by the second judge",
            Doubt.PEOPLE: "does not hold in people's votes",
        }
        return ", and ".join(text for doubt, text in failures.items() if doubt in self)


@dataclass(frozen=True)
class Pairs:
    """The outcome of the test for each two of some standings."""

    standing_ids: list[int]
    #: In the order of the standings. Only a lead without any doubt narrows a range.
    ranks: Ranks
    #: A square array whose `[i, j]` is the `Doubt` about a lead of standing i over standing j.
    doubts: Array = field(repr=False)
    second: SecondOpinion | None

    def doubt(self, ahead: int, behind: int) -> Doubt:
        """Why the standing with one id is not clearly ahead of that with another."""
        return Doubt(int(self.doubts[self._indices[ahead], self._indices[behind]]))

    @cached_property
    def _indices(self) -> dict[int, int]:
        return {standing_id: index for index, standing_id in enumerate(self.standing_ids)}


def decide_pairs(
    board: Board, view: View, submission_ids: Mapping[int, int], opinion: Opinion, models: int, *, has_votes: bool
) -> Pairs:
    """Test each two standings as a pair among this many `models`. No other standing has a part in their outcome.

    `submission_ids` are by standing id, in the order of `opinion`, which is that of the board's judge.
    """
    standing_ids = list(submission_ids)
    unseen_models = models - len(standing_ids)
    first = rank(opinion.scores, opinion.deviations, opinion.freedom, unseen_models)
    doubts = np.zeros(first.leads.shape, dtype=np.uint8)

    second = second_opinion(
        board,
        standing_ids,
        subset=view.subset,
        category=view.category,
        metric=view.metric,
        at=view.at,
        unseen_models=unseen_models,
    )
    if second:
        doubts |= _second_judges_doubts(second, standing_ids)

    if has_votes and not view.subset and view.metric in _VOTED_METRICS:
        intervals = peoples_order(board, view.category or "", view.at)
        doubts[peoples_doubts(intervals, list(submission_ids.values()))] |= Doubt.PEOPLE.value

    doubts[~first.leads] = Doubt.CHANCE
    return Pairs(standing_ids, Ranks.of(first.places, doubts == Doubt.NONE.value), doubts, second)


def _second_judges_doubts(second: SecondOpinion, standing_ids: Sequence[int]) -> Array:
    doubts = np.full((len(standing_ids), len(standing_ids)), Doubt.UNCHECKED, dtype=np.uint8)
    if second.opinions and second.cases >= MIN_CASES:
        indices = {standing_id: index for index, standing_id in enumerate(standing_ids)}
        placed = [indices[standing_id] for standing_id in second.standings]
        doubts[np.ix_(placed, placed)] = np.where(second.opinions.second.leads, Doubt.NONE, Doubt.SECOND_JUDGE)
    return doubts


def peoples_order(board: Board, category: str, at: datetime | None = None) -> dict[str, list[int]]:
    """The `PeoplesOrder.intervals` that count today, or that counted at a time."""
    orders = PeoplesOrder.objects.filter(board=board, category=category).order_by("pk")
    if at:
        orders = orders.filter(created_at__lte=at)
    return orders.values_list("intervals", flat=True).last() or {}


def peoples_doubts(intervals: Mapping[str, Sequence[int]], submission_ids: Sequence[int]) -> Array:
    """A square array whose `[i, j]` says whether people's votes speak against a lead of submission i over j.

    People clearly prefer an entry if its rating's interval lies wholly above the other's. The votes are enough to
    count if they clearly prefer either entry, or if each has `ENOUGH_VOTES`.
    """
    unrated = (-np.inf, np.inf, 0)
    low, high, votes = np.array([intervals.get(str(pk), unrated) for pk in submission_ids]).reshape(-1, 3).T

    is_preferred = low[:, None] > high
    has_many_votes = votes >= ENOUGH_VOTES
    is_enough = is_preferred.T | np.outer(has_many_votes, has_many_votes)
    return np.asarray(is_enough & ~is_preferred)
