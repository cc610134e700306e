"""A model's revisions and checkpoints on each board, with the headline score of each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from leaderboard.models import Board, Entry, Slice
from leaderboard.standings.comparisons import distinct_names
from leaderboard.standings.figures import Figures, Score


@dataclass(frozen=True)
class Revision:
    """One scored entry of a model."""

    entry: Entry
    #: A name that no other revision on the board has.
    name: str
    score: Score


def revisions_by_board(entries: Sequence[Entry]) -> dict[Board, list[Revision]]:
    """Group one model's entries by board, in the order of upload. Entries without a headline score are left out."""
    slices = Slice.objects.filter(standing__in=[entry.standing_id for entry in entries], subset="", category="")
    stored_figures = dict(slices.values_list("standing", "figures"))

    scores_by_board: dict[Board, dict[Entry, Score]] = defaultdict(dict)
    for entry in sorted(entries, key=lambda entry: entry.submission_id):
        if entry.standing_id is None:
            continue
        figures = Figures.of(entry.board.version.protocol, stored_figures[entry.standing_id])
        if score := figures.scores.get(entry.board.headline):
            scores_by_board[entry.board][entry] = score

    revisions = {}
    for board, scores in scores_by_board.items():
        named = zip(scores, distinct_names(list(scores)), strict=True)
        revisions[board] = [Revision(entry, name, scores[entry]) for entry, name in named]
    return revisions
