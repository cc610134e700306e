"""Logging each request with the time that it took."""

import logging
import time

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from leaderboard.middleware.types import View

logger = logging.getLogger(__name__)

SLOW_SECONDS = 2.0
#: Monitors ask for these every few seconds.
_MONITORING_ROUTES = ("health", "readiness", "metrics")


def log_requests(get_response: View) -> View:
    """Log slow requests, or all of them if EDITRANK_LOG_REQUESTS is set. A download is timed to its first byte."""

    def middleware(request: HttpRequest) -> HttpResponse:
        started = time.perf_counter()
        response = get_response(request)
        seconds = time.perf_counter() - started

        # An upload takes as long as its sender's connection needs.
        is_slow = seconds >= SLOW_SECONDS and request.method in ("GET", "HEAD")
        is_monitor = request.resolver_match and request.resolver_match.url_name in _MONITORING_ROUTES
        if is_slow or (settings.EDITRANK_LOG_REQUESTS and not is_monitor):
            _log(request, response.status_code, seconds, logging.WARNING if is_slow else logging.INFO)
        return response

    return middleware


def _log(request: HttpRequest, status: int, seconds: float, level: int) -> None:
    """Log the route's pattern and its numbers. The address itself can hold a secret, such as a reviewers' link."""
    match = request.resolver_match
    route = f"/{match.route}" if match else "(no route)"
    ids = {name: value for name, value in match.kwargs.items() if isinstance(value, int)} if match else {}

    milliseconds = round(1000 * seconds, 1)
    fields = {"method": request.method, "route": route, "ids": ids, "status": status, "milliseconds": milliseconds}
    where = " ".join([route, *(f"{name}={value}" for name, value in ids.items())])
    logger.log(level, "%s %s %s in %s ms", request.method, where, status, milliseconds, extra=fields)
