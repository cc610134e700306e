"""An entry's figures on some cases, read from what is stored."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.protocols.base import Protocol
from leaderboard.models import Breakdown, Slice
from leaderboard.standings.ranking.metrics import ACCURACY, OVERALL, STRICT, Array, case_metrics, metrics
from leaderboard.standings.ranking.resampling import RESAMPLES


@dataclass(frozen=True)
class Score:
    value: float
    #: Half the width of its 95% interval, and that interval within the scale. None with too few cases.
    margin: float | None
    low: float | None
    high: float | None
    freedom: int


@dataclass(frozen=True)
class Figures:
    #: By metric, those that apply.
    scores: dict[str, Score]
    cases: int
    #: Cases with a usable output, and those of them whose output is a copy of the source.
    judged: int
    unchanged: int

    @classmethod
    def of(cls, protocol: Protocol, stored: dict[str, Any]) -> "Figures":
        scores, scale = {}, protocol.total_scale
        for key, (value, margin, freedom) in stored["metrics"].items():
            ends = (None, None) if margin is None else (max(scale.low, value - margin), min(scale.high, value + margin))
            scores[key] = Score(value, margin, ends[0], ends[1], freedom)
        return cls(scores, stored["cases"], stored["judged"], stored["unchanged"])

    @property
    def overall(self) -> float:
        return self.scores[OVERALL].value

    @property
    def strict(self) -> float:
        return self.scores[STRICT].value

    @property
    def accuracy(self) -> float | None:
        return self.scores[ACCURACY].value if ACCURACY in self.scores else None

    @property
    def dimensions(self) -> dict[str, float]:
        return {key: score.value for key, score in self.scores.items() if key not in (OVERALL, STRICT, ACCURACY)}


def by_category(
    protocol: Protocol, standings: Iterable[int | None], subset: str | None
) -> dict[tuple[int, str], Figures]:
    """By standing and category. All of its cases are the category ""."""
    rows = Slice.objects.filter(standing__in=standings, subset=subset or "").values_list(
        "standing", "category", "figures"
    )
    return {(standing, category): Figures.of(protocol, stored) for standing, category, stored in rows}


def deviations_of(protocol: Protocol, stored: bytes | memoryview, metric: str) -> Array:
    return np.frombuffer(stored, "<f2", RESAMPLES, 2 * RESAMPLES * list(metrics(protocol)).index(metric))


def case_values(protocol: Protocol, breakdown: Breakdown) -> Array:
    """(cases, metrics)."""
    return case_metrics(protocol, np.frombuffer(breakdown.scores, "<f8").reshape(-1, len(protocol.keys)))
