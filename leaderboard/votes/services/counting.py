"""Counting a board's votes in the background, so that neither a vote nor a page waits for it."""

from dataclasses import asdict
from datetime import timedelta
from typing import Any

import numpy as np
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from editrank.results.votes import agreement
from editrank.results.votes.outcomes import Array
from editrank.results.votes.ratings import FEWEST_VOTES, rate
from judging.queue.messages import wake_workers
from leaderboard.models import Board
from leaderboard.votes.models import Poll, Tally, Vote, Voter
from leaderboard.votes.services.loading import Counted, load_votes
from leaderboard.votes.services.offering import Field, field_of

#: One or two people's taste is no ranking.
FEWEST_VOTERS = 3
DISPUTES = 24
#: A board is counted again after this long at the earliest, and takes at most a tenth of a worker's time.
_PAUSE = timedelta(seconds=20)
_KEEP_UNANSWERED = timedelta(days=1)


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
    field = field_of(board)
    votes = load_votes(board, field)
    outcomes = votes.outcomes
    leads = field.scores[outcomes.first, outcomes.case] - field.scores[outcomes.second, outcomes.case]

    slices = {"": _slice(field, votes, leads, np.ones(len(leads), bool))}
    for category in board.version.categories.all():
        is_in_category = field.cases_in(category)[outcomes.case]
        slices[category.key] = _slice(field, votes, leads, is_in_category)

    disputes = [
        asdict(dispute)
        | {
            "case": field.case_ids[dispute.case],
            "peoples_pick": field.submission_ids[dispute.peoples_pick],
            "judges_pick": field.submission_ids[dispute.judges_pick],
        }
        for dispute in agreement.disputes(outcomes, leads, DISPUTES)
    ]

    _note_favourites(field, votes)
    unanswered = Vote.objects.filter(poll__version=board.version_id, answer="")
    unanswered.filter(created_at__lt=started - _KEEP_UNANSWERED).delete()

    due_at = started + max(_PAUSE, 10 * (timezone.now() - started))
    values = {"ratings": slices[""]["ratings"], "details": {"slices": slices, "disputes": disputes}}
    Tally.objects.update_or_create(board=board, defaults=values | {"counted_at": started, "due_at": due_at})


def _slice(field: Field, votes: Counted, leads: Array, chosen: Array) -> dict[str, Any]:
    """The results on some of the cases.

    Ratings need no weights for the pairs, since the model is fitted to each pair's own share of wins. Agreement does:
    close pairs are shown more often, and everyone agrees less on those.
    """
    outcomes = votes.outcomes.where(chosen)
    voter_count = len(np.unique(outcomes.voter))
    has_enough_voters = voter_count >= FEWEST_VOTERS

    # With too few voters, a rank takes more votes than there are.
    fewest_votes = FEWEST_VOTES if has_enough_voters else len(outcomes) + 1
    ratings = rate(outcomes, len(field.rows), fewest_votes)

    even = votes.with_even_pairs.where(chosen)
    with_judge = agreement.with_judge(even, leads[chosen]) if has_enough_voters else None
    between_voters = agreement.between_voters(even) if has_enough_voters else None
    return {
        "votes": len(outcomes),
        "voters": voter_count,
        "ratings": {str(pk): asdict(rating) for pk, rating in zip(field.submission_ids, ratings, strict=True)},
        "with_judge": asdict(with_judge) if with_judge else None,
        "between_voters": asdict(between_voters) if between_voters else None,
    }


def _note_favourites(field: Field, votes: Counted) -> None:
    """Tell the admins, who may void such a voter altogether."""
    for voter_id, model in votes.favourites:
        name = field.rows[model].name
        for voter in Voter.objects.filter(pk=voter_id):
            if name not in voter.favours.splitlines():
                Voter.objects.filter(pk=voter_id).update(favours=f"{voter.favours}\n{name}".strip())
