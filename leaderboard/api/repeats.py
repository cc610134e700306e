"""The API's routes with which `editrank score` repeats an entry's score."""

from typing import Any

from django.http import Http404
from django.http.response import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from benchmarks.services import disclosure
from editrank.client.entries import ScoredEntry
from leaderboard.accounts.rate_limits import count_request
from leaderboard.accounts.rights import rights_over
from leaderboard.api.base import Resource
from leaderboard.entries import repeating
from leaderboard.models import Entry
from leaderboard.standings.exports import outputs_zip
from leaderboard.views.access import check_visible, visible_entry
from leaderboard.views.files import zip_attachment

_ZIP = {(200, "application/zip"): bytes}


class RepeatViewSet(Resource):
    """What it takes to repeat an entry's score on another machine."""

    queryset = Entry.objects.none()

    @extend_schema(responses=ScoredEntry)
    @action(detail=True)
    def repeat(self, request: Request, pk: str) -> Response:
        """Get the entry's version of the benchmark, its exact judge, and its scores on every case."""
        return Response(repeating.scored_entry(_entry(request, pk)).model_dump())

    @extend_schema(responses=_ZIP)
    @action(detail=True, url_path="repeat/outputs")
    def outputs(self, request: Request, pk: str) -> HttpResponseBase:
        """Download the entry's outputs."""
        entry = _entry(request, pk)
        count_request(request, "export")
        return zip_attachment(outputs_zip(entry), f"entry-{entry.pk}-outputs.zip")

    @extend_schema(responses=_ZIP)
    @action(detail=True, url_path="repeat/cases")
    def cases(self, request: Request, pk: str) -> HttpResponseBase:
        """Download the version of the benchmark that the entry was scored on, if its sources are public."""
        version = _entry(request, pk).board.version
        if not version.benchmark.shows_sources:
            raise Http404
        count_request(request, "export")
        return zip_attachment(disclosure.download(version), f"{version.benchmark.slug}-v{version.number}.zip")


def _entry(request: Any, pk: str) -> Entry:
    """Reviewers get nothing here, since a file's metadata can tell who made it."""
    entry = visible_entry(request, int(pk))
    check_visible(request, entry.board.version.benchmark)
    if not rights_over(entry.submission, request.user).sees_details:
        raise Http404

    repeating.check_repeatable(entry)
    return entry
