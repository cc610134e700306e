"""Every picture on the site goes through here, as a re-encoded preview."""

from django.http import FileResponse, Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.cache import get_conditional_response

from benchmarks.media.previews import PREVIEW_SIZES
from benchmarks.models import Case
from benchmarks.services.assets import open_preview
from leaderboard.models import Entry


def source(request: HttpRequest, pk: int, size: str) -> HttpResponseBase:
    cases = Case.objects.all() if request.user.is_staff else Case.objects.filter(version__frozen_at__isnull=False)
    return _preview(request, get_object_or_404(cases, pk=pk).source_id, size)


def output(request: HttpRequest, pk: int, case: int, size: str) -> HttpResponseBase:
    entry = get_object_or_404(Entry.objects.visible_to(request.user), pk=pk)
    found = get_object_or_404(entry.submission.outputs, case=case, slot=request.GET.get("slot", ""))
    return _preview(request, found.asset_id, size)


def _preview(request: HttpRequest, sha256: str | None, size: str) -> HttpResponseBase:
    if sha256 is None or size not in PREVIEW_SIZES:
        raise Http404
    etag = f'"{sha256}-{size}"'
    response = get_conditional_response(request, etag=etag) or FileResponse(
        open_preview(sha256, size), content_type="image/jpeg"
    )
    response["ETag"] = etag
    response["Cache-Control"] = "private, max-age=3600"  # no shared cache, since an entry can be hidden
    return response
