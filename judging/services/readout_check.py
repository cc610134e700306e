"""A judge's fast readout against its reference, on this machine's own hardware and weights."""

import time
from collections.abc import Sequence
from typing import Any

from judging.agreement.sets import Item
from judging.backends.base import Failed, HasReference, Outcome
from judging.models import Judge
from judging.queue.heartbeat import loaded_backend
from judging.services.direct import Progress

#: Of the scale. A mean in bf16 moves by less, and a whole step is more.
TOLERANCE = 0.03
#: bf16 can turn a near tie between two tokens the other way.
SHARE_EQUAL = 0.9


def compare_readouts(judge: Judge, items: Sequence[Item], progress: Progress) -> dict[str, Any] | None:
    """None for a judge that has only one way to its scores. Nothing is stored."""
    protocol = judge.protocol
    requests = [request for item in items for request in item.requests(protocol)]
    with loaded_backend(judge) as (backend, _):
        if not isinstance(backend, HasReference):
            return None
        started = time.perf_counter()
        fast = backend.judge(requests)
        between, plain = time.perf_counter(), []
        for request in requests:
            plain.append(backend.reference(request))
            progress(len(plain), len(requests))
        ended = time.perf_counter()
    gaps = [_gap(*pair) for pair in zip(fast, plain, strict=True)]
    equal = sum(gap is not None and gap <= TOLERANCE * (protocol.scale.high - protocol.scale.low) for gap in gaps)
    return {
        "readout": judge.description["readout"],
        "ok": equal >= SHARE_EQUAL * len(gaps),
        "compared": len(gaps),
        "equal": equal,
        "unparsed": gaps.count(None),
        "largest_difference": max((gap for gap in gaps if gap is not None), default=None),
        "cases_per_second": round(len(items) / (between - started), 3),
        "reference_cases_per_second": round(len(items) / (ended - between), 3),
        "peak_memory_mb": round(backend.peak_memory() / 1e6),
    }


def _gap(one: Outcome, other: Outcome) -> float | None:
    if isinstance(one, Failed) or isinstance(other, Failed):
        return None
    return round(max(abs(score - other.scores[key]) for key, score in one.scores.items()), 4)
