"""Checking a judge's fast way to its scores against its plain reference, on this machine's hardware and weights."""

import time
from collections.abc import Sequence
from typing import Any

from editrank.agreement.sets import Item
from editrank.judges.base import Failed, HasReference, Outcome
from editrank.judges.scoring import CountProgress
from judging.models import Judge
from judging.queue.heartbeat import loaded_backend

#: The share of the scale within which two scores count as equal. A mean in bf16 moves by less, and a step is more.
TOLERANCE = 0.03
#: The share of answers that must be equal. It is below 1 because bf16 can turn a near tie between two tokens.
SHARE_EQUAL = 0.9


def compare_readouts(judge: Judge, items: Sequence[Item], progress: CountProgress) -> dict[str, Any] | None:
    """Score the items in both ways, and report the differences and the speeds. Nothing is stored.

    Returns None for a judge that has only one way to its scores.
    """
    protocol = judge.protocol
    requests = []
    for item in items:
        requests += item.requests(protocol)

    with loaded_backend(judge) as (backend, _):
        if not isinstance(backend, HasReference):
            return None

        started = time.perf_counter()
        fast_outcomes = backend.judge(requests)
        fast_seconds = time.perf_counter() - started

        started = time.perf_counter()
        reference_outcomes = []
        for request in requests:
            reference_outcomes.append(backend.reference(request))
            progress(len(reference_outcomes), len(requests))
        reference_seconds = time.perf_counter() - started

    differences = []
    for fast, reference in zip(fast_outcomes, reference_outcomes, strict=True):
        difference = _largest_difference(fast, reference)
        if difference is not None:
            differences.append(difference)

    tolerance = TOLERANCE * (protocol.scale.high - protocol.scale.low)
    equal = sum(difference <= tolerance for difference in differences)
    return {
        "readout": judge.description["readout"],
        "ok": equal >= SHARE_EQUAL * len(requests),
        "compared": len(requests),
        "equal": equal,
        "unparsed": len(requests) - len(differences),
        "largest_difference": max(differences, default=None),
        "cases_per_second": round(len(items) / fast_seconds, 3),
        "reference_cases_per_second": round(len(items) / reference_seconds, 3),
        "peak_memory_mb": round(backend.peak_memory() / 1e6),
    }


def _largest_difference(fast: Outcome, reference: Outcome) -> float | None:
    """The largest difference in any dimension, or None if either way gave no scores."""
    if isinstance(fast, Failed) or isinstance(reference, Failed):
        return None
    return round(max(abs(score - reference.scores[key]) for key, score in fast.scores.items()), 4)
