"""A board's last count, beside the judge's ranks. Only entries that are public today are shown."""

import math
from dataclasses import dataclass
from typing import Any

from benchmarks.models import Case, Category
from editrank.results.votes.ratings import TOO_FEW, Rating
from leaderboard.models import Board, Entry
from leaderboard.standings import tables
from leaderboard.votes.models import Tally

_NO_VOTES: dict[str, Any] = {"votes": 0, "voters": 0, "ratings": {}, "with_judge": None, "between_voters": None}


@dataclass(frozen=True)
class RankedByBoth:
    judged: tables.Row
    voted: Rating
    #: The judge puts it far higher than people do.
    is_flagged: bool


@dataclass(frozen=True)
class ShownDispute:
    case: Case
    peoples_pick: Entry
    judges_pick: Entry
    votes_for: int
    votes_against: int

    @property
    def picks(self) -> list[tuple[str, Entry]]:
        return [("People's pick", self.peoples_pick), ("The judge's pick", self.judges_pick)]


class Results:
    def __init__(self, board: Board) -> None:
        self.board = board
        tally = Tally.objects.filter(board=board).first()
        self.counted_at = tally.counted_at if tally else None
        self._details = tally.details if tally else {"slices": {}, "disputes": []}

    def of(self, category: Category | None = None) -> dict[str, Any]:
        """The numbers of `votes` and `voters`, and the agreement `with_judge` and `between_voters`."""
        return dict(self._details["slices"].get(category.key if category else "", _NO_VOTES))

    @property
    def overall(self) -> dict[str, Any]:
        return self.of()

    def by_category(self) -> list[tuple[Category, dict[str, Any]]]:
        """The categories that have votes."""
        all_categories = [(category, self.of(category)) for category in self.board.version.categories.all()]
        return [(category, counted) for category, counted in all_categories if counted["votes"]]

    def ranking(self, category: Category | None = None) -> list[RankedByBoth]:
        """People's best first, and then those without a rank."""
        stored = self.of(category)["ratings"]
        unvoted = {"votes": 0, "why_unranked": TOO_FEW}
        pairs = [(row, Rating(**stored.get(str(row.entry.submission_id), unvoted))) for row in self._rows(category)]

        judge_places = [row.place for row, rating in pairs if rating.rank]
        ranking = [RankedByBoth(row, rating, _is_flagged(row, rating, judge_places)) for row, rating in pairs]
        return sorted(ranking, key=lambda one: one.voted.rank or math.inf)

    def disputes(self) -> list[ShownDispute]:
        entries = {row.entry.submission_id: row.entry for row in self._rows(None)}
        stored = [one for one in self._details["disputes"] if {one["peoples_pick"], one["judges_pick"]} <= set(entries)]
        cases = Case.objects.in_bulk([one["case"] for one in stored])
        return [
            ShownDispute(
                cases[one["case"]],
                entries[one["peoples_pick"]],
                entries[one["judges_pick"]],
                one["votes_for"],
                one["votes_against"],
            )
            for one in stored
        ]

    def _rows(self, category: Category | None) -> list[tables.Row]:
        view = tables.View(category=category.key if category else None, metric=self.board.headline)
        return tables.table(self.board, view).ranked


def _is_flagged(row: tables.Row, rating: Rating, judge_places: list[int]) -> bool:
    """Even its best possible rank with people is a quarter of the field below the judge's, and at least two places."""
    if rating.rank_best is None:
        return False
    place_among_voted = 1 + sum(place < row.place for place in judge_places)
    return rating.rank_best - place_among_voted >= max(2, len(judge_places) / 4)
