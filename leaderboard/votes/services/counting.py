"""Counting a board's votes in the background, so that neither a vote nor a page waits, and reading the last count."""

import math
from bisect import bisect_left
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from benchmarks.models import Case, Category
from editrank.results.votes import agreement
from editrank.results.votes.outcomes import Array, Outcomes
from editrank.results.votes.ratings import FEWEST_VOTES, TOO_FEW, Rating, find_favourites, rate
from judging.queue.processes import wake_workers
from leaderboard.models import Board, Entry, PeoplesOrder
from leaderboard.models.boards import mark_boards_changed
from leaderboard.standings import tables
from leaderboard.standings.pairs import peoples_doubts, peoples_order
from leaderboard.votes.models import RESULTS, Poll, Tally, Vote, Voter
from leaderboard.votes.services import voters
from leaderboard.votes.services.offering import VotableOutputs, votable_outputs

_ROW = np.dtype(
    [(name, int) for name in ("first", "second", "voter", "case")]
    + [("case_weight", float), ("pair_weight", float), ("answer", "U6")]
)
#: One or two people's taste is no ranking.
FEWEST_VOTERS = 3
DISPUTES = 24
#: A board is counted again after this long at the earliest, and takes at most a tenth of a worker's time.
_PAUSE = timedelta(seconds=20)
_KEEP_UNANSWERED = timedelta(days=1)
_NO_VOTES: dict[str, Any] = {"votes": 0, "voters": 0, "ratings": {}, "with_judge": None, "between_voters": None}


@dataclass(frozen=True)
class CountedVotes:
    """A board's votes. Their models and cases are the rows and columns of its `VotableOutputs`."""

    #: They are weighted so that every case counts the same.
    outcomes: Outcomes
    #: These also make every pair of models count the same.
    pair_weights: Array
    answers: Array
    #: The id of each partial voter, with the row of their favourite. Their votes on it are left out.
    favourites: list[tuple[int, int]]


def load_votes(board: Board, votable: VotableOutputs) -> CountedVotes:
    """Only votes between today's ranked entries count, and of one person's votes on a pair only the first."""
    votes = Vote.objects.filter(poll__version=board.version_id, poll__language=board.language)
    voters.mark_own_votes(votes)

    values = voters.counted(votes).order_by("pk").values_list(*_ROW.names or ())
    rows = np.fromiter(values.iterator(10_000), _ROW)
    is_ranked = np.isin(rows["first"], votable.submission_ids) & np.isin(rows["second"], votable.submission_ids)
    rows = rows[is_ranked & np.isin(rows["case"], votable.case_ids)]

    people, person = np.unique(_person_ids(rows["voter"]), return_inverse=True)
    first, second = (_places(votable.submission_ids, rows[name]) for name in ("first", "second"))
    case = _places(votable.case_ids, rows["case"])
    results = np.select([rows["answer"] == answer for answer in RESULTS], list(RESULTS.values()))
    outcomes = Outcomes(first, second, results, person, case, rows["case_weight"])

    models = max(1, len(votable.rows))
    comparisons = ((person * len(votable.case_ids) + case) * models + first) * models + second
    kept = np.sort(np.unique(comparisons, return_index=True)[1])

    favourites, is_tainted = find_favourites(outcomes.where(kept), models)
    kept = kept[~is_tainted]
    named_favourites = [(int(people[voter]), model) for voter, model in favourites]
    return CountedVotes(outcomes.where(kept), rows["pair_weight"][kept], rows["answer"][kept], named_favourites)


def _person_ids(voter_ids: Array) -> Array:
    """Replace each voter by the first voter of the same account."""
    first_by_user: dict[int | None, int] = {}
    person_of_voter = np.arange(int(voter_ids.max(initial=0)) + 1)
    with_account = Voter.objects.exclude(user=None).filter(pk__lt=len(person_of_voter)).order_by("pk")
    for voter_id, user_id in with_account.values_list("pk", "user"):
        person_of_voter[voter_id] = first_by_user.setdefault(user_id, voter_id)
    return person_of_voter[voter_ids]


def _places(ids: list[int], wanted: Array) -> Array:
    """Where in `ids` each wanted one stands."""
    order = np.argsort(ids)
    return order[np.searchsorted(np.array(ids, int)[order], wanted)]


def due_boards() -> QuerySet[Board]:
    """The boards whose votes or entries have changed since they were counted, and whose pause is over."""
    polls = Poll.objects.filter(version=OuterRef("version"), language=OuterRef("language"))
    boards = Board.objects.filter(Exists(polls)).annotate(voted_at=polls.values("changed_at")[:1])

    tallies = Tally.objects.filter(board=OuterRef("pk"))
    is_current = tallies.filter(counted_at__gt=OuterRef("voted_at")).filter(counted_at__gt=F("board__changed_at"))
    return boards.exclude(Exists(is_current)).exclude(Exists(tallies.filter(due_at__gt=timezone.now())))


def sweep_votes() -> None:
    for pk in due_boards().values_list("pk", flat=True):
        wake_workers("leaderboard.votes.tasks.count_votes", pk)


def count_if_due(board_id: int) -> None:
    if board := due_boards().filter(pk=board_id).first():
        count(board)


def count(board: Board) -> None:
    started = timezone.now()
    board.refresh_from_db()
    votable = votable_outputs(board)
    votes = load_votes(board, votable)
    outcomes = votes.outcomes
    leads = votable.scores[outcomes.first, outcomes.case] - votable.scores[outcomes.second, outcomes.case]

    slices = {"": _slice(votable, votes, leads, np.ones(len(leads), bool))}
    for category in board.version.categories.all():
        is_in_category = votable.cases_in(category)[outcomes.case]
        slices[category.key] = _slice(votable, votes, leads, is_in_category)

    disputes = [
        asdict(dispute)
        | {
            "case": votable.case_ids[dispute.case],
            "peoples_pick": votable.submission_ids[dispute.peoples_pick],
            "judges_pick": votable.submission_ids[dispute.judges_pick],
        }
        for dispute in agreement.disputes(outcomes, leads, DISPUTES)
    ]

    for category_key, counted in slices.items():
        _tell_board(board, category_key, counted["ratings"], votable.submission_ids)

    _note_favourites(votable, votes)
    unanswered = Vote.objects.filter(poll__version=board.version_id, answer="")
    unanswered.filter(created_at__lt=started - _KEEP_UNANSWERED).delete()

    due_at = started + max(_PAUSE, 10 * (timezone.now() - started))
    values = {"ratings": slices[""]["ratings"], "details": {"slices": slices, "disputes": disputes}}
    Tally.objects.update_or_create(board=board, defaults=values | {"counted_at": started, "due_at": due_at})


def _slice(votable: VotableOutputs, votes: CountedVotes, leads: Array, chosen: Array) -> dict[str, Any]:
    """The results on some of the cases.

    Ratings need no weights for the pairs, since the model is fitted to each pair's own share of wins. Agreement does:
    close pairs are shown more often, and everyone agrees less on those.
    """
    outcomes = votes.outcomes.where(chosen)
    voter_count = len(np.unique(outcomes.voter))
    has_enough_voters = voter_count >= FEWEST_VOTERS

    # With too few voters, a rank takes more votes than there are.
    fewest_votes = FEWEST_VOTES if has_enough_voters else len(outcomes) + 1
    ratings = rate(outcomes, len(votable.rows), fewest_votes)

    even = replace(outcomes, weight=outcomes.weight * votes.pair_weights[chosen])
    with_judge = agreement.with_judge(even, leads[chosen]) if has_enough_voters else None
    between_voters = agreement.between_voters(even) if has_enough_voters else None
    return {
        "votes": len(outcomes),
        "voters": voter_count,
        "ratings": {str(pk): asdict(rating) for pk, rating in zip(votable.submission_ids, ratings, strict=True)},
        "with_judge": asdict(with_judge) if with_judge else None,
        "between_voters": asdict(between_voters) if between_voters else None,
    }


def _tell_board(board: Board, category: str, ratings: dict[str, dict[str, Any]], submission_ids: list[int]) -> None:
    """Store people's order for the board's test of a lead, unless the test would come out as before for every pair.

    Past tables keep these, also of a deleted entry. So only the order of the intervals' ends is stored, and no rating.
    """
    rated = {pk: rating for pk, rating in ratings.items() if rating["rank"]}
    ends = sorted(rating[end] for rating in rated.values() for end in ("low", "high"))
    intervals = {
        pk: [bisect_left(ends, rating["low"]), bisect_left(ends, rating["high"]), rating["votes"]]
        for pk, rating in rated.items()
    }

    before = peoples_doubts(peoples_order(board, category), submission_ids)
    if not np.array_equal(before, peoples_doubts(intervals, submission_ids)):
        with transaction.atomic():
            PeoplesOrder.objects.create(board=board, category=category, intervals=intervals)
            mark_boards_changed(pk=board.pk)


def _note_favourites(votable: VotableOutputs, votes: CountedVotes) -> None:
    """Tell the admins, who may void such a voter altogether."""
    for voter_id, model in votes.favourites:
        name = votable.rows[model].name
        for voter in Voter.objects.filter(pk=voter_id):
            if name not in voter.favours.splitlines():
                Voter.objects.filter(pk=voter_id).update(favours=f"{voter.favours}\n{name}".strip())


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
