import logging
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
from django.utils.cache import patch_cache_control
from django.utils.deprecation import MiddlewareMixin

from judging.queue.outages import is_outage
from leaderboard.intake.limits import size_in_words
from leaderboard.models import Entry
from leaderboard.uploads.expected_files import site_limits

logger = logging.getLogger(__name__)
View = Callable[[HttpRequest], HttpResponse]


def limit_request_size(get_response: View) -> View:
    """Turns a large body away before the CSRF check would write all of it to disk."""

    def middleware(request: HttpRequest) -> HttpResponse:
        declared = request.META.get("CONTENT_LENGTH") or "0"
        size = int(declared) if declared.isdecimal() else 0
        allowance = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        api = request.path.startswith("/api/")  # it knows tokens too, and reads no body of a stranger
        if size > allowance and not api and not request.user.is_authenticated:
            return redirect_to_login(request.get_full_path())
        if size > (most := site_limits().archive_bytes) + allowance:
            if api:
                return JsonResponse({"detail": f"An upload can be at most {size_in_words(most)}."}, status=413)
            return render(request, "413.html", {"limit": size_in_words(most)}, status=413)
        return get_response(request)

    return middleware


class CompressText(GZipMiddleware):
    """Pictures, videos and zips are compressed already, and must keep their lengths and ranges."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        is_text = response.get("Content-Type", "").startswith(("text/", "application/json"))
        return super().process_response(request, response) if is_text else response


def keep_from_shared_caches(get_response: View) -> View:
    """An entry can be withdrawn or hidden at any time, so no proxy may keep a page."""

    def middleware(request: HttpRequest) -> HttpResponse:
        patch_cache_control(response := get_response(request), private=True)
        return response

    return middleware


class AnswerErrors(MiddlewareMixin):
    """For those that are no fault of the code."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, DataError) and "NUL" in str(error):  # PostgreSQL cannot even search for one
            return JsonResponse({"detail": "Text cannot hold a null character."}, status=400)
        if _was_deleted_meanwhile(request, error):
            if request.path.startswith("/api/"):
                return JsonResponse({"detail": "That has just been deleted."}, status=404)
            return render(request, "404.html", status=404)
        if not is_outage(error):
            return None
        logger.warning("%s must wait: %s", request.method, error)
        headers = {"Retry-After": "10", "Cache-Control": "no-store"}
        if request.path.startswith("/api/"):
            return JsonResponse({"detail": "The site is away for a moment. Try again."}, status=503, headers=headers)
        return HttpResponse(render_to_string("503.html"), status=503, headers=headers)


def _was_deleted_meanwhile(request: HttpRequest, error: Exception) -> bool:
    """A page reads an entry in many queries, and its owner can delete it between any two."""
    match = request.resolver_match
    if match is None or not isinstance(error, ObjectDoesNotExist | LookupError | StopIteration | IntegrityError):
        return False
    if match.url_name == "review":
        return not Entry.objects.filter(submission__review_key=match.kwargs["key"]).exists()
    if (match.url_name or "").startswith("entry") and "pk" in match.kwargs:
        return not Entry.objects.filter(pk=match.kwargs["pk"]).exists()
    return False
