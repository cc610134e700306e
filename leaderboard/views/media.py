"""Every picture and video on the site goes through here, as a re-encoded preview."""

import io
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO

from django.http import FileResponse, Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.cache import get_conditional_response

from benchmarks.media.changes import change_map
from benchmarks.media.decode import decode
from benchmarks.media.facts import Kind
from benchmarks.media.previews import CLIP, PREVIEW_SIZES
from benchmarks.models import CURATE, Asset, Benchmark, Case
from benchmarks.services.assets import open_preview
from leaderboard.models import Entry, Output
from leaderboard.views.common import viewer_of


def source(request: HttpRequest, pk: int, size: str) -> HttpResponseBase:
    cases = Case.objects.select_related("source")
    if not request.user.has_perm(CURATE):
        shown = Benchmark.objects.filter(private=False, download=Benchmark.Download.ALL)
        cases = cases.filter(version__frozen_at__isnull=False, version__benchmark__in=shown)
    return preview(request, get_object_or_404(cases, pk=pk).source, size)


def output(request: HttpRequest, pk: int, case: int, size: str) -> HttpResponseBase:
    found = _visible_output(request, pk, case)
    if found.unchanged:
        _check_source_is_shown(request, found)
    return preview(request, found.asset, size)


def change(request: HttpRequest, pk: int, case: int) -> HttpResponseBase:
    """It is drawn from our own previews."""
    found = _visible_output(request, pk, case)
    _check_source_is_shown(request, found)
    pair = (found.case.source_id, str(found.asset_id))

    def draw() -> IO[bytes]:
        with open_preview(pair[0], "small") as before, open_preview(pair[1], "small") as after:
            change_map(decode(before), decode(after)).save(file := io.BytesIO(), "JPEG", quality=85)
        return io.BytesIO(file.getvalue())

    return _serve(request, "-".join(pair), "image/jpeg", draw)


def _check_source_is_shown(request: HttpRequest, output: Output) -> None:
    """For pictures that would give the case's source away."""
    if not Benchmark.objects.get(versions__cases=output.case_id).shows_sources and not request.user.has_perm(CURATE):
        raise Http404


def _visible_output(request: HttpRequest, pk: int, case: int) -> Output:
    entry = get_object_or_404(Entry.objects.visible_to(viewer_of(request)).select_related("board"), pk=pk)
    outputs = Output.objects.filter(submission=entry.submission_id, case__version=entry.board.version_id).exclude(
        asset=None
    )
    return get_object_or_404(
        outputs.select_related("asset"), case=case, slot=request.GET.get("slot", "").replace("\0", "")
    )


def preview(request: HttpRequest, asset: Asset | None, size: str) -> HttpResponseBase:
    if asset is None or not (size in PREVIEW_SIZES or (size == CLIP and asset.kind == Kind.VIDEO)):
        raise Http404
    kind = "video/mp4" if size == CLIP else "image/jpeg"
    return _serve(request, f"{asset.pk}-{size}", kind, partial(open_preview, asset.pk, size))


def _serve(request: HttpRequest, name: str, kind: str, open_file: Callable[[], IO[bytes]]) -> HttpResponseBase:
    etag = f'"{name}"'
    wanted = request.headers.get("Range", "") if request.headers.get("If-Range", etag) == etag else ""
    response = get_conditional_response(request, etag=etag) or _ranged(open_file(), wanted, kind)
    response["ETag"] = etag
    response["Accept-Ranges"] = "bytes"
    response["Cache-Control"] = "private, max-age=3600"  # no shared cache, since an entry can be hidden
    return response


def _ranged(file: IO[bytes], wanted: str, kind: str) -> HttpResponseBase:
    """One range of bytes. Anything else in the header gets the whole file, as HTTP allows."""
    match = re.fullmatch(r"bytes=(?:(\d{1,18})-(\d{0,18})|-(\d{1,18}))", wanted, re.ASCII)
    if not match or (match[2] and int(match[2]) < int(match[1])):
        return FileResponse(file, content_type=kind)
    size = file.seek(0, os.SEEK_END)
    start = max(0, size - int(match[3])) if match[3] else int(match[1])
    end = min(size, int(match[2]) + 1) if match[2] else size
    if start >= size:
        file.close()
        return HttpResponse(status=416, headers={"Content-Range": f"bytes */{size}"})
    headers = {"Content-Range": f"bytes {start}-{end - 1}/{size}", "Content-Length": str(end - start)}
    return StreamingHttpResponse(_part(file, start, end), status=206, content_type=kind, headers=headers)


def _part(file: IO[bytes], start: int, end: int) -> Iterator[bytes]:
    with file:
        file.seek(start)
        for at in range(start, end, step := 8 * io.DEFAULT_BUFFER_SIZE):
            yield file.read(min(step, end - at))
