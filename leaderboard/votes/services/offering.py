"""The outputs of a board that can be voted on, and choosing the pairs that a voter is shown."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import chain, islice

import numpy as np
from django.db import transaction

from benchmarks.models import Case, Category
from editrank.media.facts import Kind
from editrank.results.votes.outcomes import Array
from editrank.results.votes.ratings import Rating, pair_chances
from leaderboard.models import Board, Output
from leaderboard.standings.gallery import score_grid
from leaderboard.standings.tables import Row
from leaderboard.votes.models import Poll, Tally, Vote, Voter
from leaderboard.votes.services import voters

#: The pair on the page, and the next, whose pictures load meanwhile.
OPEN_VOTES = 2
#: This share of the offers has one output broken on purpose.
CHECK_SHARE = 0.08
#: This share repeats one of the latest comparisons, since agreement between voters needs two on the same outputs.
REPEAT_SHARE = 0.15
_LATEST = 200
_DRAWS = 30
#: When no draw is new to the voter, up to this many comparisons are gone through in turn.
_SEARCHED = 20_000
_random = random.SystemRandom()


@dataclass(frozen=True)
class VotableOutputs:
    """A board's ranked entries and its cases. Arrays have a row for each entry and a column for each case."""

    #: In the order of their submissions' ids.
    rows: list[Row]
    submission_ids: list[int]
    case_ids: list[int]
    #: The id of each case's category.
    category_ids: Array
    #: The judge's headline scores.
    scores: Array
    can_be_shown: Array

    def cases_in(self, category: Category) -> Array:
        """Say which columns are of this category or of one below it."""
        return np.isin(self.category_ids, [category.pk, *category.children.values_list("pk", flat=True)])


def votable_outputs(board: Board) -> VotableOutputs:
    """It is cached until the board changes, so callers share it and must not change it."""
    return _cached_outputs(board, board.changed_at)


@lru_cache(maxsize=16)
def _cached_outputs(board: Board, changed_at: datetime) -> VotableOutputs:
    """`changed_at` is only there to be part of the cache's key."""
    grid = score_grid(board, board.headline)
    ranked = [index for index, row in enumerate(grid.rows) if row.place]
    ranked.sort(key=lambda index: grid.rows[index].entry.submission_id)
    rows = [grid.rows[index] for index in ranked]

    cases = list(board.version.cases_in(board.language))
    can_be_shown = np.array(
        [[has_one_result(case) and not grid.lacks_output(row.entry, case) for case in cases] for row in rows], bool
    )
    return VotableOutputs(
        rows=rows,
        submission_ids=[row.entry.submission_id for row in rows],
        case_ids=[case.pk for case in cases],
        category_ids=np.array([case.category_id for case in cases], int),
        scores=grid.scores[ranked][:, [grid.columns[case.pk] for case in cases]],
        can_be_shown=can_be_shown.reshape(len(rows), len(cases)),
    )


def has_one_result(case: Case) -> bool:
    """Of several turns, voters see the last. Two routes cannot be shown as one output."""
    return len(case.slots) == 1 or bool(case.turns)


def result_asset(submission_id: int, case: Case) -> str | None:
    """The hash of the output that voters see. It is None if there is none, or if it is no longer kept."""
    outputs = Output.objects.filter(submission=submission_id, case=case, slot=case.slots[-1])
    return outputs.values_list("asset", flat=True).first()


@dataclass(frozen=True)
class _Offer:
    case_id: int
    first_id: int
    second_id: int
    case_weight: float = 1
    pair_weight: float = 1


def takes_votes(board: Board) -> bool:
    """Voters must see the source and the instruction."""
    return board.state != Board.State.RETIRED and board.version.benchmark.shows_sources


@transaction.atomic
def open_votes(board: Board, voter: Voter) -> list[Vote]:
    """The voter's next pairs. They stay the same until they are answered, so that nobody can pick their pairs."""
    Voter.objects.select_for_update().get(pk=voter.pk)
    poll, _ = Poll.objects.get_or_create(version=board.version, language=board.language)
    votable = votable_outputs(board)
    own_ids = set(voters.own_submissions(voter.user_id).values_list("pk", flat=True)) if voter.user_id else set()
    allowed_ids = set(votable.submission_ids) - own_ids

    waiting = []
    for vote in voter.votes.filter(answer="").select_related("case").order_by("pk"):
        if vote.poll_id != poll.pk:
            continue
        if {vote.first_id, vote.second_id} <= allowed_ids and _has_outputs(vote):
            waiting.append(vote)
        else:
            vote.delete()

    while len(waiting) < OPEN_VOTES and (new_vote := _new_vote(board, poll, votable, voter, allowed_ids)):
        waiting.append(new_vote)
    return waiting


def _new_vote(board: Board, poll: Poll, votable: VotableOutputs, voter: Voter, allowed_ids: set[int]) -> Vote | None:
    if len(allowed_ids) < 2:
        return None

    for offer in chain(_repeats(poll), _draws(board, votable, allowed_ids), _unseen(votable, voter, poll, allowed_ids)):
        pair = {"case_id": offer.case_id, "first_id": offer.first_id, "second_id": offer.second_id}
        if not {offer.first_id, offer.second_id} <= allowed_ids:
            continue
        if voter.votes.filter(study=None, is_check=False, **pair).exists():
            continue

        vote = Vote(voter=voter, poll=poll, case_weight=offer.case_weight, pair_weight=offer.pair_weight, **pair)
        if _has_outputs(vote):
            vote.first_is_left = _random.random() < 0.5
            vote.is_check = _random.random() < CHECK_SHARE and _can_be_broken(board, vote)
            vote.save()
            return vote
    return None


def _has_outputs(vote: Vote) -> bool:
    return all(result_asset(submission_id, vote.case) for submission_id in (vote.first_id, vote.second_id))


def _can_be_broken(board: Board, vote: Vote) -> bool:
    return board.version.protocol.medium == Kind.IMAGE or other_clip(vote.case) is not None


def other_clip(case: Case) -> str | None:
    """A video is broken by showing another case's source in its place."""
    others = case.version.cases.filter(hidden=False).exclude(source=case.source_id)
    return others.values_list("source", flat=True).first()


def _repeats(poll: Poll) -> Iterator[_Offer]:
    if _random.random() < REPEAT_SHARE:
        columns = ("case", "first", "second", "case_weight", "pair_weight")
        latest = list(poll.votes.order_by("-pk").values_list(*columns)[:_LATEST])
        yield from (_Offer(*row) for row in _random.sample(latest, min(3, len(latest))))


def _draws(board: Board, votable: VotableOutputs, allowed_ids: set[int]) -> Iterator[_Offer]:
    """Draw a pair by how unsure its order is, and then one of the cases that both have."""
    stored = Tally.objects.filter(board=board).values_list("ratings", flat=True).first() or {}
    models = [index for index, pk in enumerate(votable.submission_ids) if pk in allowed_ids]
    ratings = [Rating(**stored.get(str(votable.submission_ids[index]), {"votes": 0})) for index in models]

    chances = pair_chances(ratings)
    firsts, seconds = (np.array(models)[indices] for indices in np.triu_indices(len(models), 1))
    generator = np.random.default_rng(_random.getrandbits(64))

    for pair in generator.choice(len(chances), _DRAWS, p=chances):
        first, second = firsts[pair], seconds[pair]
        columns = np.flatnonzero(votable.can_be_shown[first] & votable.can_be_shown[second])
        if len(columns):
            by_case = case_chances(votable.category_ids[columns])
            place = generator.choice(len(columns), p=by_case)
            yield _Offer(
                votable.case_ids[columns[place]],
                votable.submission_ids[first],
                votable.submission_ids[second],
                case_weight=float(1 / len(columns) / by_case[place]),
                pair_weight=float(1 / len(chances) / chances[pair]),
            )


def case_chances(category_ids: Array) -> Array:
    """Half of the draws treat all categories alike, so that a small one gets its votes too."""
    _, category_of_case, sizes = np.unique(category_ids, return_inverse=True, return_counts=True)
    chances: Array = (1 / len(category_ids) + 1 / (len(sizes) * sizes[category_of_case])) / 2
    return chances


def _unseen(votable: VotableOutputs, voter: Voter, poll: Poll, allowed_ids: set[int]) -> Iterator[_Offer]:
    """On a small board, a keen voter has seen nearly everything."""
    seen = set(voter.votes.filter(poll=poll, is_check=False).values_list("case", "first", "second"))
    comparisons = (
        (votable.case_ids[column], votable.submission_ids[first], votable.submission_ids[second])
        for first, second in zip(*np.triu_indices(len(votable.rows), 1), strict=True)
        for column in np.flatnonzero(votable.can_be_shown[first] & votable.can_be_shown[second])
    )
    unseen = [one for one in islice(comparisons, _SEARCHED) if one not in seen and set(one[1:]) <= allowed_ids]
    yield from (_Offer(*one) for one in _random.sample(unseen, min(_DRAWS, len(unseen))))
