"""The site's own middleware: logging, compression, caching, reads from other sites, errors and large requests."""

import logging
import re
import time
from collections.abc import Callable

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import ObjectDoesNotExist
from django.db import DataError, IntegrityError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.middleware.gzip import GZipMiddleware
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.views.decorators.cache import cache_control

from editrank.outputs.bundles import size_in_words
from judging.queue.outages import is_outage
from leaderboard.accounts.rate_limits import RateLimitError
from leaderboard.models import Entry
from leaderboard.uploads.expected_files import site_limits
from leaderboard.views.common import is_api_request

View = Callable[[HttpRequest], HttpResponse]

logger = logging.getLogger(__name__)

SLOW_SECONDS = 2.0
#: Monitors ask for these every few seconds.
_MONITORING_ROUTES = ("health", "readiness", "metrics")
#: What scripts on other sites may read.
_READABLE = re.compile(r"/api/v1/(benchmarks|boards|entries|schema)/|/boards/\d+/export/")
#: What a view can raise when rows disappear between two of its queries.
_MISSING_ROW_ERRORS = (ObjectDoesNotExist, LookupError, StopIteration, IntegrityError)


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


class CompressText(GZipMiddleware):
    """Gzip text and JSON only. Pictures, videos and zips are compressed already, and must keep their byte ranges."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        content_type = response.get("Content-Type", "")
        if content_type.startswith(("text/", "application/json")):
            return super().process_response(request, response)
        return response


#: An entry can be withdrawn or hidden at any time, so no proxy may keep a page.
keep_from_shared_caches = cache_control(private=True)


def allow_public_reads(get_response: View) -> View:
    """Add CORS to reads of the API and of exports.

    A browser lets a script read such an answer only if its request had no cookie. A token would need a preflight,
    which is not allowed. So another site gets only what a visitor without an account would.
    """

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if request.method in ("GET", "HEAD") and _READABLE.match(request.path):
            response["Access-Control-Allow-Origin"] = "*"
        return response

    return middleware


class AnswerErrors(MiddlewareMixin):
    """Give a proper answer, in place of a 500, to an exception that is no fault of the code."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, RateLimitError):
            response = render(request, "429.html", {"reason": str(error)}, status=429)
            response["Retry-After"] = error.seconds
            return response

        # PostgreSQL cannot store a null character, or even search for one.
        if isinstance(error, DataError) and "NUL" in str(error):
            return JsonResponse({"detail": "Text cannot hold a null character."}, status=400)

        # A view reads an entry in many queries, and its owner can delete it between any two.
        if isinstance(error, _MISSING_ROW_ERRORS) and _requested_entry_is_gone(request):
            return _just_deleted(request)

        if is_outage(error):
            logger.warning("%s must wait: %s", request.method, error)
            return _unavailable(request)

        return None


def _requested_entry_is_gone(request: HttpRequest) -> bool:
    """Tell whether the request is about one entry, and that entry does not exist.

    The name of every route about one entry begins with "entry", on the site and in the API. The only other such
    route is the reviewers' link.
    """
    route = request.resolver_match
    if route is None or route.url_name is None:
        return False

    if route.url_name == "review":
        return not Entry.objects.filter(submission__review_key=route.kwargs["key"]).exists()
    if route.url_name.startswith("entry") and "pk" in route.kwargs:
        return not Entry.objects.filter(pk=route.kwargs["pk"]).exists()
    return False


def _just_deleted(request: HttpRequest) -> HttpResponse:
    if is_api_request(request):
        return JsonResponse({"detail": "That has just been deleted."}, status=404)
    return render(request, "404.html", status=404)


def _unavailable(request: HttpRequest) -> HttpResponse:
    headers = {"Retry-After": "10", "Cache-Control": "no-store"}
    if is_api_request(request):
        return JsonResponse({"detail": "The site is away for a moment. Try again."}, status=503, headers=headers)

    # The page is rendered without the request, since looking up its user would need the database.
    return HttpResponse(render_to_string("503.html"), status=503, headers=headers)


def limit_request_size(get_response: View) -> View:
    """Turn a large body away before the CSRF check, which would write all of it to disk."""

    def middleware(request: HttpRequest) -> HttpResponse:
        size = _declared_size(request)
        form_limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE

        # Only a signed-in user may send more than an ordinary form. The API sees to that itself, since it accepts
        # tokens too, and it reads no body before it knows the sender.
        if size > form_limit and not is_api_request(request) and not request.user.is_authenticated:
            return redirect_to_login(request.get_full_path())

        archive_limit = site_limits().archive_bytes
        if size > archive_limit + form_limit:
            return _too_large(request, size_in_words(archive_limit))

        return get_response(request)

    return middleware


def _declared_size(request: HttpRequest) -> int:
    text = request.META.get("CONTENT_LENGTH") or ""
    return int(text) if text.isdecimal() else 0


def _too_large(request: HttpRequest, limit: str) -> HttpResponse:
    if is_api_request(request):
        return JsonResponse({"detail": f"An upload can be at most {limit}."}, status=413)
    return render(request, "413.html", {"limit": limit}, status=413)
