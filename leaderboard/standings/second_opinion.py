"""What a board's second judge makes of the entries in a table. It reads stored slices, and never a verdict."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import product
from typing import Any

import numpy as np
from django.db.models import Q

from editrank.protocols.arithmetic import OVERALL, metrics
from editrank.protocols.base import Protocol
from editrank.results.opinions import Opinion, Opinions, compare_opinions
from judging.models import Judge
from leaderboard.models import Board, Challenge, Slice, Standing
from leaderboard.standings.contenders import ranked_publications
from leaderboard.standings.figures import Figures, deviations_of


@dataclass(frozen=True)
class Placing:
    """An entry's place under each judge, on the cases that both have judged."""

    first: int
    second: int
    #: Whether its place depends on the judge by more than chance.
    depends: bool
    #: The second judge's score.
    score: float


@dataclass(frozen=True)
class SecondOpinion:
    """A second judge's opinion of one table."""

    judge: Judge
    #: The size of the board's sample, or None if the judge gets all cases.
    sample_size: int | None
    #: How many of the table's cases both judges have judged. It is 0 while no entry has a placing.
    cases: int = 0
    #: By the id of the first judge's standing. An entry that the second judge has not finished has none.
    placings: dict[int, Placing] = field(default_factory=dict)
    #: The entries that have a placing, in the order of `standings`.
    opinions: Opinions | None = field(default=None, compare=False, repr=False)
    #: False if the table had entries that have been deleted since. The placings leave those out.
    places_kept: bool = True

    @property
    def standings(self) -> list[int]:
        return list(self.placings)


def second_opinion(
    board: Board,
    standing_ids: Sequence[int],
    *,
    subset: str | None = None,
    category: str | None = None,
    metric: str = OVERALL,
    at: datetime | None = None,
    unseen_models: int = 0,
) -> SecondOpinion | None:
    """The opinion of the second judge that a board has, or had at that time, on these of its standings.

    `unseen_models` counts the table's deleted entries. The table keeps the result, which caches it with the board.
    """
    second = second_board_at(board, at)
    if second is None:
        return None

    protocol = board.version.protocol
    first_by_second = second_standings(second, standing_ids, at)
    slices = Slice.objects.filter(standing__in=first_by_second, subset=subset or "", category=category or "")
    slices = slices.select_related("first_opinion").order_by("standing__follows")

    compared = [piece for piece in slices if metric in piece.figures["metrics"]]
    if not compared:
        return SecondOpinion(second.judge, second.sample_size)

    first_opinion = _opinion(protocol, metric, [piece.first_opinion for piece in compared])
    own_opinion = _opinion(protocol, metric, compared)
    # Waiting entries count in the correction too, so that no lead is clear only until they are finished.
    opinions = compare_opinions(first_opinion, own_opinion, unseen_models + len(standing_ids) - len(compared))

    reveal = Challenge.objects.filter(final=board.version.benchmark_id, revealed_at=at)
    is_reveal = second.revealed_placings and reveal.exists()
    revealed = second.revealed_placings.get(_view_key(subset, category, metric), {}) if is_reveal else {}

    placings = {}
    for index, piece in enumerate(compared):
        first_id = first_by_second[piece.standing_id]
        computed = (opinions.first.places[index], opinions.second.places[index], opinions.depends_on_judge[index])
        first_place, second_place, depends = revealed.get(str(first_id), computed)
        placings[first_id] = Placing(first_place, second_place, depends, own_opinion.scores[index])

    case_count = compared[0].figures["cases"]
    places_kept = bool(revealed) or not unseen_models
    return SecondOpinion(second.judge, second.sample_size, case_count, placings, opinions, places_kept)


def store_revealed_placings(second: Board, at: datetime) -> None:
    """Store the placings in every view of final results, so that deleting a finalist moves no other's."""
    board = second.first_board
    assert board is not None
    ranked = ranked_publications({board.pk: at})[board.pk]
    standing_ids = [one.standing_id for one in ranked if not one.entry.submission.editor.is_baseline]

    scopes = Slice.objects.filter(standing__entry__board=second).values_list("subset", "category").distinct()
    stored = {}
    for (subset, category), metric in product(scopes, metrics(board.version.protocol)):
        opinion = second_opinion(board, standing_ids, subset=subset, category=category, metric=metric, at=at)
        assert opinion is not None
        stored[_view_key(subset, category, metric)] = {
            standing_id: [one.first, one.second, one.depends] for standing_id, one in opinion.placings.items()
        }
    Board.with_second.filter(pk=second.pk).update(revealed_placings=stored)


def _view_key(subset: str | None, category: str | None, metric: str) -> str:
    return json.dumps([subset or "", category or "", metric])


def second_board_at(board: Board, at: datetime | None) -> Board | None:
    """The second opinion that was in force for a board at that time, or with None today."""
    if not board.had_second_judge:
        return None

    in_force = Q(ended_at=None)
    if at:
        in_force = Q(created_at__lte=at) & (Q(ended_at=None) | Q(ended_at__gt=at))
    return Board.with_second.filter(in_force, first_board=board).select_related("judge").first()


def second_standings(second: Board, first_ids: Sequence[int], at: datetime | None) -> dict[int, int]:
    """The id of each second standing that counts at that time, with the id of the first standing that it follows."""
    counts = Q(taken_back_at=None)
    if at:
        counts = Q(created_at__lte=at) & (Q(taken_back_at=None) | Q(taken_back_at__gt=at))

    standings = Standing.objects.filter(counts, entry__board=second, follows__in=first_ids).order_by("pk")
    latest_by_first = dict(standings.values_list("follows", "pk"))
    return {second_id: first_id for first_id, second_id in latest_by_first.items() if first_id}


def _opinion(protocol: Protocol, metric: str, stored: Sequence[Any]) -> Opinion:
    """Read one metric from slices, or from their first opinions."""
    scores = [Figures.of(protocol, one.figures).scores[metric] for one in stored]
    deviations = np.array([deviations_of(protocol, one.deviations, metric) for one in stored])
    return Opinion([score.value for score in scores], deviations, min(score.freedom for score in scores))
