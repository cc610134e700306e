"""Looking up what a visitor may see. Anything else is a 404, so that its existence stays private too."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

from benchmarks.models import Benchmark
from leaderboard.accounts.rights import Rights, rights_over
from leaderboard.models import Board, Entry, Upload, Viewer
from leaderboard.views.common import signed_in_user

#: Where the session keeps the keys of the reviewers' links that this browser has opened.
REVIEW_KEYS = "review_keys"


def check_visible(request: HttpRequest, benchmark: Benchmark) -> None:
    """Raise a 404 if the benchmark is hidden from this visitor."""
    if not benchmark.is_visible_to(request.user):
        raise Http404


def visible_benchmark(request: HttpRequest, slug: str) -> Benchmark:
    benchmark = get_object_or_404(Benchmark, slug=slug)
    check_visible(request, benchmark)
    return benchmark


def visible_boards(request: Any) -> QuerySet[Board]:
    boards = Board.objects.filter(version__benchmark__in=Benchmark.objects.visible_to(request.user))
    return boards.select_related("version__benchmark", "judge")


def viewer_of(request: Any) -> Viewer:
    """Return who is looking: the user, and the reviewers' links that their browser has opened."""
    review_keys = request.session.get(REVIEW_KEYS, ())
    return Viewer(request.user, tuple(review_keys))


def visible_entry(request: HttpRequest, pk: int) -> Entry:
    entries = Entry.objects.visible_to(viewer_of(request))
    return get_object_or_404(entries.for_display(), pk=pk)


def managed_entry(request: HttpRequest, pk: int) -> tuple[Entry, Rights]:
    """Return an entry that the user owns or moderates, with their rights over it."""
    entry = visible_entry(request, pk)
    rights = rights_over(entry.submission, request.user)
    if not rights.manages:
        raise Http404
    return entry, rights


def own_upload(request: Any, pk: UUID) -> Upload:
    return get_object_or_404(signed_in_user(request).uploads, pk=pk)
