"""Votes as arrays, with one element for each."""

from dataclasses import dataclass, fields
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Outcomes:
    #: The two models, as indices from 0.
    first: Array
    second: Array
    #: 1 if the first won, 0 if it lost, and a half for a tie.
    result: Array
    #: Votes with the same number are by one person, or on one case. Both count from 0.
    voter: Array
    case: Array
    weight: Array

    def __len__(self) -> int:
        return len(self.result)

    def where(self, chosen: Array) -> "Outcomes":
        return Outcomes(*(getattr(self, field.name)[chosen] for field in fields(self)))
