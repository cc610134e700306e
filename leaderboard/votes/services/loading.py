"""Reading the votes that count on a board into arrays."""

from dataclasses import dataclass, replace

import numpy as np

from editrank.results.votes.outcomes import Array, Outcomes
from editrank.results.votes.ratings import find_favourites
from leaderboard.models import Board
from leaderboard.votes.models import RESULTS, Vote, Voter
from leaderboard.votes.services import voters
from leaderboard.votes.services.offering import Field

_ROW = np.dtype(
    [(name, int) for name in ("first", "second", "voter", "case")]
    + [("case_weight", float), ("pair_weight", float), ("answer", "U6")]
)


@dataclass(frozen=True)
class Counted:
    """A board's votes. Their models and cases are the rows and columns of its `Field`."""

    #: They are weighted so that every case counts the same.
    outcomes: Outcomes
    #: These also make every pair of models count the same.
    pair_weights: Array
    answers: Array
    #: The id of each partial voter, with the row of their favourite. Their votes on it are left out.
    favourites: list[tuple[int, int]]

    @property
    def with_even_pairs(self) -> Outcomes:
        return replace(self.outcomes, weight=self.outcomes.weight * self.pair_weights)


def load_votes(board: Board, field: Field) -> Counted:
    """Only votes between today's ranked entries count, and of one person's votes on a pair only the first."""
    votes = Vote.objects.filter(poll__version=board.version_id, poll__language=board.language)
    voters.mark_own_votes(votes)

    values = voters.counted(votes).order_by("pk").values_list(*_ROW.names or ())
    rows = np.fromiter(values.iterator(10_000), _ROW)
    is_ranked = np.isin(rows["first"], field.submission_ids) & np.isin(rows["second"], field.submission_ids)
    rows = rows[is_ranked & np.isin(rows["case"], field.case_ids)]

    people, person = np.unique(_person_ids(rows["voter"]), return_inverse=True)
    first, second = (_places(field.submission_ids, rows[name]) for name in ("first", "second"))
    case = _places(field.case_ids, rows["case"])
    results = np.select([rows["answer"] == answer for answer in RESULTS], list(RESULTS.values()))
    outcomes = Outcomes(first, second, results, person, case, rows["case_weight"])

    models = max(1, len(field.rows))
    comparisons = ((person * len(field.case_ids) + case) * models + first) * models + second
    kept = np.sort(np.unique(comparisons, return_index=True)[1])

    favourites, is_tainted = find_favourites(outcomes.where(kept), models)
    kept = kept[~is_tainted]
    named_favourites = [(int(people[voter]), model) for voter, model in favourites]
    return Counted(outcomes.where(kept), rows["pair_weight"][kept], rows["answer"][kept], named_favourites)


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
