"""Refusing a request whose body is too large, before any of the body is read."""

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from editrank.outputs.bundles import size_in_words
from leaderboard.middleware.types import View
from leaderboard.uploads.expected_files import site_limits
from leaderboard.views.common import is_api_request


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
