"""Noticing that a hosted judge no longer answers as it did, although its host still gives it the same name.

A few judged requests are kept as sentinels. Their first answers are the reference, and show the judge's own noise.
A check asks each sentinel again, in rounds, and `assess` says after each round whether another is needed.

The test is a permutation test. If nothing has changed, it makes no difference which of a sentinel's answers are called
old and which new. So it assumes nothing about the noise, and holds for whole numbers and at the ends of the scale.
A reply is moved as a whole, since its dimensions rise and fall together.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, partial
from itertools import combinations
from typing import Literal

import numpy as np

from editrank.judges.base import JudgeUnavailableError
from editrank.protocols.base import Scale

#: How many requests are kept. Each round of a check makes one call for each.
SENTINELS = 24
#: How many answers a full reference has, and the most rounds that a check takes.
ROUNDS = 4
#: A check is made after this many calls at the latest.
CHECK_EVERY = 1000
#: Less work than this is not worth a check.
LONG_RUN = 2 * SENTINELS
#: A check that is older than this no longer vouches for a long run.
PAUSE = timedelta(hours=6)

#: Below this p-value a check goes on to another round.
_SUSPICIOUS = 0.15
#: Each of three statistics is tested at this level, so at most 6 checks in 1,000 are false alarms.
_SIGNIFICANT = 0.002
#: A smaller movement, as a share of the scale, is no drift however certain it is.
_SMALLEST_DRIFT = 0.02
_PERMUTATIONS = 4000

#: One reply's score for each dimension.
Scores = Mapping[str, float]


@dataclass(frozen=True)
class Sentinel:
    """The answers to one kept request. A call that failed leaves no answer."""

    #: It starts as the stored verdict alone. See `extended_reference`.
    reference: Sequence[Scores]
    #: The answers of the check that is under way.
    answers: Sequence[Scores] = ()

    def extended_reference(self) -> list[Scores]:
        """The reference to keep after a check that ended as "steady". Once it is full, it never changes."""
        return [*self.reference, *self.answers][:ROUNDS]


@dataclass(frozen=True)
class Finding:
    """Where a check stands. Its figures are in points of the scale."""

    #: "unknown" means that too many calls have failed. That is no drift, and the check is still owed.
    state: Literal["ask again", "steady", "drifted", "unknown"]
    #: The mean of the new scores, less that of the reference.
    shift: float = 0.0
    #: How far a score has moved on average, up or down.
    movement: float = 0.0

    def describe(self) -> str:
        """Say how the answers have moved, in one sentence."""
        return (
            f"Asked the same requests again, its scores moved by {self.movement:.2f} points on average "
            f"and their mean by {self.shift:+.2f}, which is more than its own noise explains."
        )


class JudgeDriftedError(JudgeUnavailableError):
    """The judge no longer answers as it did, so its new answers must not join the stored ones."""

    def __init__(self, message: str, finding: Finding | None = None) -> None:
        super().__init__(message)
        self.finding = finding


def choose_sentinels(questions: Mapping[str, str], count: int = SENTINELS) -> list[str]:
    """Choose among requests, given as each one's key with its question's key. Leave out those that a metric answers.

    The questions take turns, and the keys are hashes, so the rest is chance. Scores must play no part: a request
    chosen for a low first score would seem to rise when it is asked again.
    """
    taken: Counter[str] = Counter()
    turn_of = {}
    for key in sorted(questions):
        turn_of[key] = taken[questions[key]]
        taken[questions[key]] += 1
    return sorted(turn_of, key=turn_of.__getitem__)[:count]


def is_due(calls_since: int, calls_waiting: int, time_since: timedelta | None) -> bool:
    """Say whether to check now.

    `calls_since` and `time_since` count from the last check. Before the first, `calls_since` counts all verdicts and
    `time_since` is None. That check comes early, because it fills the reference.
    """
    if time_since is None:
        return calls_since >= LONG_RUN
    if calls_since >= CHECK_EVERY:
        return True
    return time_since >= PAUSE and calls_waiting > 0 and calls_since + calls_waiting >= LONG_RUN


def expected_calls(calls_since: int, calls_waiting: int, time_since: timedelta | None) -> int:
    """Count the calls that checks add to a run, if none of them grows suspicious. The arguments are `is_due`'s."""
    if not calls_waiting:
        return 0

    is_due_now = is_due(calls_since, calls_waiting, time_since)
    calls = calls_waiting if is_due_now else calls_since + calls_waiting
    rounds = int(is_due_now) + calls // CHECK_EVERY
    if time_since is None and calls_since + calls_waiting >= LONG_RUN:
        # The first check takes as many rounds as fill the reference.
        rounds = max(rounds, 1) + ROUNDS - 2
    return rounds * SENTINELS


def assess(scale: Scale, sentinels: Sequence[Sentinel], rounds: int) -> Finding:
    """Say where a check stands, after each sentinel has been asked `rounds` times. The same answers give the same."""
    if rounds == 0:
        return Finding("ask again")

    answered = [sentinel for sentinel in sentinels if sentinel.reference and sentinel.answers]
    if not answered or 2 * len(answered) < len(sentinels):
        return Finding("unknown")

    dimensions = sorted({dimension for sentinel in answered for dimension in sentinel.reference[0]})
    shifts = [_shifts(sentinel, dimensions) for sentinel in answered]
    observed = np.array([by_split[0] for by_split in shifts])
    observed = observed[~np.isnan(observed)]
    finding = partial(Finding, shift=float(observed.mean()), movement=float(np.abs(observed).mean()))

    if np.median([len(sentinel.reference) for sentinel in answered]) + rounds < ROUNDS:
        return finding("ask again")
    if np.sqrt(np.mean(observed**2)) < _SMALLEST_DRIFT * (scale.high - scale.low):
        return finding("steady")

    p_value = _lowest_p_value(shifts)
    if rounds < ROUNDS:
        return finding("ask again" if p_value <= _SUSPICIOUS else "steady")
    return finding("drifted" if p_value <= _SIGNIFICANT else "steady")


def noise(sentinels: Sequence[Sentinel]) -> float | None:
    """The standard deviation of a score from one call to the next, in points. None until a request has two answers."""
    variances = []
    for sentinel in sentinels:
        if len(sentinel.reference) > 1:
            for dimension in sentinel.reference[0]:
                variances.append(np.var([scores[dimension] for scores in sentinel.reference], ddof=1))
    return float(np.sqrt(np.mean(variances))) if variances else None


def _shifts(sentinel: Sentinel, dimensions: Sequence[str]) -> np.ndarray:
    """New mean less old mean, by split and dimension. A dimension that the sentinel's question lacks is NaN."""
    replies = [*sentinel.reference, *sentinel.answers]
    scores = np.array([[reply.get(dimension, np.nan) for dimension in dimensions] for reply in replies])
    shifts: np.ndarray = _splits(len(sentinel.reference), len(sentinel.answers)) @ scores
    return shifts


@cache
def _splits(old: int, new: int) -> np.ndarray:
    """Each way to call so many answers old and the rest new, as weights. The first is the true one."""
    weights = np.full((math.comb(old + new, old), old + new), 1 / new)
    for row, called_old in zip(weights, combinations(range(old + new), old), strict=True):
        row[list(called_old)] = -1 / old
    return weights


def _lowest_p_value(shifts: Sequence[np.ndarray]) -> float:
    """Test for a shift of all scores, for a shift of one dimension, and for scores that move either way."""
    generator = np.random.default_rng(0)
    by_dimension = np.zeros((_PERMUTATIONS, shifts[0].shape[1]))
    either_way = np.zeros(_PERMUTATIONS)
    for with_gaps in shifts:
        by_split = np.where(np.isnan(with_gaps), 0, with_gaps)
        drawn = generator.integers(len(by_split), size=_PERMUTATIONS)
        drawn[0] = 0  # The first permutation is the true order.
        by_dimension += by_split.take(drawn, axis=0)
        either_way += (by_split**2).sum(axis=1).take(drawn)

    overall = np.abs(by_dimension.sum(axis=1))
    one_dimension = (np.abs(by_dimension) / (by_dimension.std(axis=0) + 1e-6)).max(axis=1)

    # Whole-number scores give many ties, which rounding must not break.
    return min(float(np.mean(values >= values[0] - 1e-6)) for values in (overall, one_dimension, either_way))
