"""How long a model's edits took, what they cost, and how often it gave none."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from editrank.text import format_score

#: Why a model gave no output: its host refused the request, or the request ended in an error. Otherwise it is empty.
Cause = Literal["", "refused", "error"]
#: The slow time is this percentile of the times.
SLOW_PERCENTILE = 95


class Attempted(Protocol):
    """What was recorded when a model was asked for an edit."""

    @property
    def seconds(self) -> float | None: ...

    @property
    def cost(self) -> float | None: ...

    @property
    def cause(self) -> Cause: ...


@dataclass(frozen=True)
class RunFacts:
    """A model's times, cost, refusals and errors. What is not known is None."""

    #: Of the edits that were made, so that quick refusals do not make a model look fast.
    median_seconds: float | None = None
    slow_seconds: float | None = None
    #: In dollars: all that was spent, over the edits that were made.
    cost_per_edit: float | None = None
    #: From 0 to 1, of the edits that were asked for.
    share_refused: float | None = None
    share_failed: float | None = None

    def __bool__(self) -> bool:
        return self != RunFacts()

    @classmethod
    def of(cls, edits: Iterable[Attempted]) -> "RunFacts":
        """Sum up some edits. One of which nothing was recorded takes no part."""
        recorded = [edit for edit in edits if edit.cause or edit.seconds is not None or edit.cost is not None]
        if not recorded:
            return cls()

        made = [edit for edit in recorded if not edit.cause]
        seconds = [edit.seconds for edit in made if edit.seconds is not None]
        spent = math.fsum(edit.cost for edit in recorded if edit.cost is not None)
        priced_count = sum(edit.cost is not None for edit in made)

        return cls(
            median_seconds=float(np.median(seconds)) if seconds else None,
            slow_seconds=float(np.percentile(seconds, SLOW_PERCENTILE)) if seconds else None,
            cost_per_edit=spent / priced_count if priced_count else None,
            share_refused=sum(edit.cause == "refused" for edit in recorded) / len(recorded),
            share_failed=sum(edit.cause == "error" for edit in recorded) / len(recorded),
        )


def format_seconds(seconds: float) -> str:
    """Such as "0.42 s", "8.3 s" or "125 s"."""
    return f"{_to_digits(seconds, 2, least_decimals=1 if seconds < 100 else 0)} s"


def format_cost(dollars: float) -> str:
    """Such as "$0.0035", "$0.04" or "$1.20"."""
    whole, _, decimals = _to_digits(dollars, 3, least_decimals=2).partition(".")
    return f"${whole}.{decimals.rstrip('0').ljust(2, '0')}"


def format_share(share: float) -> str:
    """Such as "20%". Only none is written as 0%, and only all as 100%."""
    if 0 < share < 0.005:
        return "<1%"
    if 0.995 <= share < 1:
        return ">99%"
    return f"{format_score(100 * share, 0)}%"


def _to_digits(value: float, digits: int, least_decimals: int) -> str:
    """Write a number with at least this many significant digits, as far as six decimals allow."""
    decimals = digits - 1 - math.floor(math.log10(value)) if value > 0 else 0
    return format_score(value, min(6, max(least_decimals, decimals)))
