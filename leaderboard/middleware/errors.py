"""Proper answers, in place of a 500, to exceptions that are no fault of the code."""

import logging

from django.core.exceptions import ObjectDoesNotExist
from django.db import DataError, IntegrityError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from judging.queue.outages import is_outage
from leaderboard.models import Entry
from leaderboard.views.common import is_api_request

logger = logging.getLogger(__name__)

#: What a view can raise when rows disappear between two of its queries.
_MISSING_ROW_ERRORS = (ObjectDoesNotExist, LookupError, StopIteration, IntegrityError)


class AnswerErrors(MiddlewareMixin):
    """Answer a null character with a 400, an entry that has just been deleted with a 404, and an outage with a 503."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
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
