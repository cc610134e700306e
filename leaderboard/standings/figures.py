"""Reading an entry's scores and intervals from its stored slices and breakdown."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from editrank.protocols.arithmetic import (
    ACCURACY,
    OVERALL,
    STRICT,
    Array,
    case_metrics,
    metric_index,
    metric_scale,
    only_dimensions,
)
from editrank.protocols.base import Protocol
from editrank.results.case_result import Status
from editrank.results.intervals import RESAMPLES, Figure
from leaderboard.models import Breakdown, Slice

#: The letters that a breakdown stores for its cases. Each is its status's initial, except `UNCHANGED_CODE`.
STATUS_CODES: dict[str, Status] = {"o": "ok", "c": "ok", "m": "missing", "u": "unreadable"}
#: The letters of a judged output that is a copy of its source, and of any other judged one.
UNCHANGED_CODE = "c"
EDITED_CODE = "o"
USABLE_CODES = (EDITED_CODE, UNCHANGED_CODE)

_FLOAT16_BYTES = 2


@dataclass(frozen=True)
class Figures:
    """An entry's scores on some cases, such as those of one category."""

    #: The score of each metric that applies to these cases.
    scores: dict[str, Figure]
    cases: int
    #: How many cases have a usable output, and how many of those outputs are copies of their source.
    judged: int
    unchanged: int

    @classmethod
    def of(cls, protocol: Protocol, stored: dict[str, Any]) -> "Figures":
        """Read the JSON of `Slice.figures`."""
        scores = {
            key: Figure.of(total, margin, freedom, stored["cases"], metric_scale(protocol, key))
            for key, (total, margin, freedom) in stored["metrics"].items()
        }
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
        return only_dimensions({key: score.value for key, score in self.scores.items()})


def by_category(
    protocol: Protocol, standings: Iterable[int | None], subset: str | None
) -> dict[tuple[int, str], Figures]:
    """The figures of several standings, by standing id and category key. The key "" stands for all cases."""
    slices = Slice.objects.filter(standing__in=standings, subset=subset or "")
    rows = slices.values_list("standing", "category", "figures")
    return {(standing_id, category): Figures.of(protocol, stored) for standing_id, category, stored in rows}


def deviations_of(protocol: Protocol, stored: bytes | memoryview, metric: str) -> Array:
    """Read one metric's row of `Slice.deviations`: how far each resample is from the metric's value."""
    row = metric_index(protocol, metric)
    return np.frombuffer(stored, "<f2", count=RESAMPLES, offset=row * RESAMPLES * _FLOAT16_BYTES)


def dimension_scores(protocol: Protocol, breakdown: Breakdown) -> Array:
    """A standing's scores, as an array of shape (cases, dimensions)."""
    return np.frombuffer(breakdown.scores, "<f8").reshape(-1, len(protocol.keys))


def case_values(protocol: Protocol, breakdown: Breakdown) -> Array:
    """Every metric of every case of a standing, as an array of shape (cases, metrics)."""
    return case_metrics(protocol, dimension_scores(protocol, breakdown))
