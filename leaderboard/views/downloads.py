"""What the views that send a large file share."""

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header

from leaderboard.accounts.rate_limits import RateLimitError, count_request


def too_many_downloads(request: HttpRequest) -> HttpResponse | None:
    """Count a large download. Return the page that refuses it if the hour's limit is reached, and None otherwise."""
    try:
        count_request(request, "export")
    except RateLimitError as error:
        response = render(request, "429.html", {"reason": str(error)}, status=429)
        response["Retry-After"] = error.seconds
        return response
    return None


def attachment(response: StreamingHttpResponse, name: str) -> StreamingHttpResponse:
    """Make the browser save the response as a file of this name."""
    response["Content-Disposition"] = str(content_disposition_header(as_attachment=True, filename=name))
    response["Cache-Control"] = "private"
    return response
