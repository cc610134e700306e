"""How responses are compressed and cached."""

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.middleware.gzip import GZipMiddleware
from django.utils.cache import patch_cache_control

from leaderboard.middleware.types import View


class CompressText(GZipMiddleware):
    """Gzip text and JSON only. Pictures, videos and zips are compressed already, and must keep their byte ranges."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        content_type = response.get("Content-Type", "")
        if content_type.startswith(("text/", "application/json")):
            return super().process_response(request, response)
        return response


def keep_from_shared_caches(get_response: View) -> View:
    """Mark every response as private. An entry can be withdrawn or hidden at any time, so no proxy may keep a page."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        patch_cache_control(response, private=True)
        return response

    return middleware
