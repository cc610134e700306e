"""Reading anyone's table of votes."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.errors import RefusalError, RowErrors
from benchmarks.importers import records
from benchmarks.importers.streaming import stream_rows
from votes.statistics.outcomes import Outcomes

REQUIRED = ("left", "right", "winner")
#: The fit holds a number for every pair of models.
MAX_MODELS = 2000
#: The word in the column `winner` for each result.
WINNERS = {1.0: "left", 0.0: "right", 0.5: "tie"}
_RESULTS = {word: result for result, word in WINNERS.items()}


class _Numbers(dict[object, int]):
    """Gives each new key the next number."""

    def __missing__(self, key: object) -> int:
        self[key] = len(self)
        return self[key]


def read_votes(path: Path) -> tuple[list[str], Outcomes]:
    """Return the models' names and the votes. A vote without a `voter` or a `case_id` is taken to share none."""
    models = _Numbers()
    voters = _Numbers()
    cases = _Numbers()

    votes = []
    with RowErrors() as errors:
        for number, row in enumerate(stream_rows(path, REQUIRED)):
            with errors.noting():
                if isinstance(row, RefusalError):
                    raise row
                left, right, result = _comparison(*row)
                voter, case = (_label(row[1].get(key)) or number for key in ("voter", "case_id"))
                votes.append((models[left], models[right], 2 * result, voters[voter], cases[case]))

    if not votes:
        raise RefusalError(f"{path.name} holds no votes.")
    if len(models) > MAX_MODELS:
        raise RefusalError(f"{path.name} has {len(models):,} models, and the limit is {MAX_MODELS:,}.")

    first, second, doubled_results, voter_numbers, case_numbers = np.array(votes, int).T
    outcomes = Outcomes(first, second, doubled_results / 2, voter_numbers, case_numbers, np.ones(len(votes)))
    return [str(name) for name in models], outcomes


def _comparison(where: str, row: dict[str, Any]) -> tuple[str, str, float]:
    left, right, winner = (records.text(where, row, column, 200) for column in REQUIRED)
    if winner.lower() not in _RESULTS:
        raise RefusalError(f"{where}: 'winner' must be left, right or tie, and not '{winner[:40]}'.")
    if left == right:
        raise RefusalError(f"{where}: {left} is on both sides.")
    return left, right, _RESULTS[winner.lower()]


def _label(cell: object) -> str:
    return "" if cell is None else str(cell).strip()
