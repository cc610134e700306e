"""Letting scripts on other sites read what is public."""

import re

from django.http import HttpRequest, HttpResponse

from leaderboard.middleware.types import View

_READABLE = re.compile(r"/api/v1/(benchmarks|boards|entries|schema)/|/boards/\d+/export/")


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
