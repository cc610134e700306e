"""How long a model's edits took, what they cost, and how often it gave none."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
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
    """A model's times, cost, refusals and errors. An edit is a case with all its turns. What is not known is None."""

    #: Of the edits that were made, so that quick refusals do not make a model look fast.
    median_seconds: float | None = None
    slow_seconds: float | None = None
    #: In US dollars, of the edits that were made likewise.
    cost_per_edit: float | None = None
    #: From 0 to 1, of the edits that were asked for.
    share_refused: float | None = None
    share_failed: float | None = None

    def __bool__(self) -> bool:
        return self != RunFacts()

    @classmethod
    def of(cls, edits: Iterable[Attempted]) -> "RunFacts":
        """Sum up the edits that a model was asked for."""
        asked = list(edits)
        made = [edit for edit in asked if not edit.cause]
        seconds = [edit.seconds for edit in made if edit.seconds is not None]
        costs = [edit.cost for edit in made if edit.cost is not None]
        refused_count = sum(edit.cause == "refused" for edit in asked)
        failed_count = sum(edit.cause == "error" for edit in asked)

        # A record that holds nothing but errors may be from a release that could not tell a refusal from one.
        knows_refusals = bool(seconds or costs or refused_count)

        return cls(
            median_seconds=float(np.median(seconds)) if seconds else None,
            slow_seconds=float(np.percentile(seconds, SLOW_PERCENTILE)) if seconds else None,
            cost_per_edit=fmean(costs) if costs else None,
            share_refused=refused_count / len(asked) if knows_refusals else None,
            share_failed=failed_count / len(asked) if knows_refusals or failed_count else None,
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
