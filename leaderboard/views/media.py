"""Who may see which picture or video. Every one on the site goes through here, as a re-encoded preview."""

from functools import partial

from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from PIL import Image

from benchmarks.models import Asset, Benchmark, Case
from benchmarks.services.assets import open_derived, open_preview
from benchmarks.services.disclosure import is_public_picture
from editrank.media.decode import decode
from editrank.media.facts import Kind
from editrank.media.previews import CLIP, PREVIEW_SIZES, change_map
from leaderboard.models import Entry, Output
from leaderboard.views.access import check_visible, viewer_of
from leaderboard.views.files import serve_file


def source(request: HttpRequest, pk: int, size: str) -> HttpResponseBase:
    """Send a preview of a case's source."""
    case = _visible_case(request, pk)
    _check_sources_shown(request, case.version.benchmark)
    return preview(request, case.source, size)


def further_picture(request: HttpRequest, pk: int, index: int, size: str) -> HttpResponseBase:
    """Send a preview of one of a case's references, or of its mask. Only curators and organisers get its target."""
    case = _visible_case(request, pk)
    if index >= len(case.pictures):
        raise Http404

    role, sha256 = case.pictures[index]
    benchmark = case.version.benchmark
    if not is_public_picture(role, benchmark) and not benchmark.is_curated_by(request.user):
        raise Http404
    return preview(request, Asset.objects.filter(pk=sha256).first(), size)


def _visible_case(request: HttpRequest, pk: int) -> Case:
    case = get_object_or_404(Case.objects.select_related("source", "version__benchmark"), pk=pk)
    benchmark = case.version.benchmark
    check_visible(request, benchmark)

    is_draft = case.version.frozen_at is None
    if is_draft and not benchmark.is_curated_by(request.user):
        raise Http404
    return case


def output(request: HttpRequest, pk: int, case: int, size: str) -> HttpResponseBase:
    """Send a preview of an entry's output for a case."""
    output = _visible_output(request, pk, case)

    # An unchanged output is a copy of the source, and would give it away.
    if output.unchanged:
        _check_sources_shown(request, _benchmark_of(output))

    return preview(request, output.asset, size)


def change(request: HttpRequest, pk: int, case: int) -> HttpResponseBase:
    """Send a map of where an output differs from what it was made from. It would give a hidden source away too."""
    output = _visible_output(request, pk, case)
    _check_sources_shown(request, _benchmark_of(output))

    source_id = _made_from(output)
    output_id = str(output.asset_id)
    draw = partial(_draw_change_map, source_id, output_id)
    open_map = partial(open_derived, output_id, f"change-{source_id}", draw)
    return serve_file(request, f"{source_id}-{output_id}", "image/jpeg", open_map)


def _made_from(output: Output) -> str:
    """The hash of the source, or for a later turn that of the output before, if it can be used."""
    case = output.case
    earlier_slots = case.slots[: case.slots.index(output.slot)] if case.turns else []
    earlier = Output.objects.filter(submission=output.submission_id, case=case, slot__in=earlier_slots[-1:])
    return str(earlier.values_list("asset", flat=True).first() or case.source_id)


def preview(request: HttpRequest, asset: Asset | None, size: str) -> HttpResponseBase:
    """Send a still of an asset, or a clip of a video. The caller must have checked that the visitor may see it."""
    if asset is None:
        raise Http404

    if size == CLIP and asset.kind == Kind.VIDEO:
        content_type = "video/mp4"
    elif size in PREVIEW_SIZES:
        content_type = "image/jpeg"
    else:
        raise Http404

    return serve_file(request, f"{asset.pk}-{size}", content_type, partial(open_preview, asset.pk, size))


def _check_sources_shown(request: HttpRequest, benchmark: Benchmark) -> None:
    """Raise a 404 if the benchmark keeps its sources from this visitor. Curators see all sources."""
    if not benchmark.shows_sources and not benchmark.is_curated_by(request.user):
        raise Http404


def _benchmark_of(output: Output) -> Benchmark:
    return Benchmark.objects.get(versions__cases=output.case_id)


def _visible_output(request: HttpRequest, entry_id: int, case_id: int) -> Output:
    """Find a visible entry's output for a case. `?slot=` says which, where the case takes several."""
    entries = Entry.objects.visible_to(viewer_of(request))
    entry = get_object_or_404(entries.select_related("board"), pk=entry_id)

    # PostgreSQL cannot search for a null character.
    slot = request.GET.get("slot", "").replace("\0", "")
    outputs = Output.objects.filter(
        submission=entry.submission_id, case__version=entry.board.version_id, case__hidden=False
    )
    return get_object_or_404(outputs.exclude(asset=None).select_related("asset"), case=case_id, slot=slot)


def _draw_change_map(source_id: str, output_id: str) -> Image.Image:
    """The map is made from our own small previews, so no uploaded file is decoded here."""
    with open_preview(source_id, "small") as before, open_preview(output_id, "small") as after:
        return change_map(decode(before), decode(after))
