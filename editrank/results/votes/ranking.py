"""Ranking the models in a table of pairwise votes."""

import json
import logging
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from editrank.cases.options import Wording, as_flags
from editrank.cases.tables.decoding import offering_encoding
from editrank.errors import InputError, require_full_install
from editrank.results.votes.ratings import FEWEST_VOTES, Rating, rate
from editrank.results.votes.tables import read_votes

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class VoteRanking:
    """Bradley-Terry ratings on the Elo scale."""

    #: Each model's rating by its name, best first. Those without a rank come last.
    models: dict[str, Rating]
    #: How many votes were counted.
    votes: int
    #: The table's column for each of ours that it has.
    columns: dict[str, str]
    #: Whole sentences about what was left out, joined or not found.
    notices: list[str]


def rank_votes(
    table: str | os.PathLike[str],
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    min_votes: int = FEWEST_VOTES,
) -> VoteRanking:
    """Rank the models in a table of votes, and log each notice as a warning.

    `columns` maps our columns to the table's, as in `{"voter": "email"}`. A model needs `min_votes` for a rank.
    """
    require_full_install("Ranking votes", "evalica")
    if not isinstance(table, str | os.PathLike):
        raise InputError(f"table must be a file's path, not a {type(table).__name__}. Save it first, as a CSV file.")
    if min_votes < 1:
        raise InputError("min_votes must be 1 or more.")

    with offering_encoding('encoding="windows-1252"'):
        ranking = ranking_of(Path(table).expanduser(), columns or {}, encoding, min_votes, _as_argument)
    for notice in ranking.notices:
        logger.warning("%s", notice)
    return ranking


def _as_argument(options: Mapping[str, Any]) -> str:
    return f"columns={json.dumps(options['columns'], ensure_ascii=False)}"


def ranking_of(
    path: Path, columns: Mapping[str, str], encoding: str | None, min_votes: int, wording: Wording = as_flags
) -> VoteRanking:
    table = read_votes(path, columns, encoding, wording)
    ratings = dict(zip(table.names, rate(table.outcomes, len(table.names), min_votes), strict=True))
    best_first = sorted(ratings, key=lambda name: (ratings[name].rank or math.inf, name))
    return VoteRanking({name: ratings[name] for name in best_first}, len(table.outcomes), table.columns, table.notices)
