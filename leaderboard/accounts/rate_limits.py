"""Rate limits that the pages and the API share. They count by account, and for visitors by address."""

import math
from typing import Any

from rest_framework.throttling import UserRateThrottle

from benchmarks.errors import RefusalError


class RateLimitError(RefusalError):
    def __init__(self, seconds: float) -> None:
        self.seconds = math.ceil(seconds)
        super().__init__(f"That has been done too often. Try again in {math.ceil(seconds / 60)} min.")


class _Throttle(UserRateThrottle):
    def __init__(self, scope: str) -> None:
        self.scope = scope
        super().__init__()


def count_request(request: Any, scope: str) -> None:
    throttle = _Throttle(scope)
    if not throttle.allow_request(request, None):  # type: ignore[arg-type]
        raise RateLimitError(throttle.wait() or 60)
