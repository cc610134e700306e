"""Rate limits that the pages and the API share. They count by account, and for visitors by address."""

import math
from typing import Any

from rest_framework.throttling import UserRateThrottle

from editrank.errors import RefusalError


class RateLimitError(RefusalError):
    """A request came too soon. `seconds` says how long to wait."""

    def __init__(self, seconds: float) -> None:
        self.seconds = math.ceil(seconds)
        minutes = math.ceil(seconds / 60)
        super().__init__(f"That has been done too often. Try again in {minutes} min.")


class _Throttle(UserRateThrottle):
    def __init__(self, scope: str) -> None:
        self.scope = scope
        super().__init__()


def count_request(request: Any, scope: str) -> None:
    """Count a request against the limit named `scope`, and raise `RateLimitError` if it is one too many."""
    throttle = _Throttle(scope)
    if not throttle.allow_request(request, None):  # type: ignore[arg-type]
        raise RateLimitError(throttle.wait() or 60)
