"""Content-addressed storage of pictures and videos."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import IO

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from benchmarks.media.decode import decode
from benchmarks.media.facts import HEAD_BYTES, Kind, suffix_of
from benchmarks.media.previews import CLIP, PREVIEW_SIZES, preview_name, preview_path
from benchmarks.media.sandbox import Sandbox
from benchmarks.media.sketch import key_frames, sketch
from benchmarks.media.video import Clip
from benchmarks.models import Asset

#: Whoever stores an asset has this long to refer to it. It outlasts an import that waits for its curator.
GRACE = timedelta(days=8)


def store_asset(sandbox: Sandbox, stream: IO[bytes]) -> Asset:
    """Files are written before the row, so an asset that exists is always whole, and is not decoded again."""
    sha256, length = sandbox.spool(stream)
    if keep(sha256) and (asset := Asset.objects.get(pk=sha256)).kind == sandbox.kind:
        return asset
    Asset.objects.filter(pk=sha256, wanted_at=None).delete()  # waits for a clean-up that is deleting its files
    facts = sandbox.decode(sha256, length, previews=True)
    _save(_name(sha256), sandbox.original)
    for size in (*PREVIEW_SIZES, *([CLIP] if sandbox.kind == Kind.VIDEO else [])):
        _save(_preview_name(sha256, size), preview_path(sandbox.folder, size))
    return Asset.objects.get_or_create(sha256=sha256, defaults=asdict(facts))[0]


def keep(sha256: str) -> bool:
    """Whether it is stored. If so, no clean-up takes it for a while."""
    return bool(Asset.objects.filter(pk=sha256).exclude(wanted_at=None).update(wanted_at=timezone.now()))


def delete_unused(unused: QuerySet[Asset]) -> None:
    """Two steps, so that a crash between files and row leaves nothing that passes for a whole asset."""
    unused.filter(wanted_at__lt=timezone.now() - GRACE).update(wanted_at=None)
    for sha256 in list(Asset.objects.filter(wanted_at=None).values_list("pk", flat=True)):
        with transaction.atomic():
            if asset := Asset.objects.select_for_update().filter(pk=sha256, wanted_at=None).first():
                asset.delete()
                for name in (_name(sha256), *(_preview_name(sha256, size) for size in (*PREVIEW_SIZES, CLIP))):
                    default_storage.delete(name)


def stored_sketch(sha256: str, kind: Kind) -> bytes:
    """From a preview, which is ours and so safe to decode in any process."""
    if kind == Kind.VIDEO:
        return sketch(key_frames(Clip(partial(open_preview, sha256, CLIP))))
    with open_preview(sha256, "small") as file:
        return sketch([decode(file)])


def open_original(sha256: str) -> IO[bytes]:
    return default_storage.open(_name(sha256))


def original_chunks(sha256: str) -> Iterator[bytes]:
    with open_original(sha256) as file:
        while chunk := file.read(2**18):
            yield chunk


def open_preview(sha256: str, size: str) -> IO[bytes]:
    return default_storage.open(_preview_name(sha256, size))


def file_suffix(asset: Asset) -> str:
    """By its content. It is looked up once."""
    if not asset.suffix:
        with open_original(asset.pk) as file:
            asset.suffix = suffix_of(file.read(HEAD_BYTES))
        asset.save(update_fields=["suffix"])
    return asset.suffix


def _name(sha256: str) -> str:
    return f"assets/{sha256[:2]}/{sha256}"


def _preview_name(sha256: str, size: str) -> str:
    return f"previews/{sha256[:2]}/{sha256}-{preview_name(size)}"


def _save(name: str, path: Path) -> None:
    with path.open("rb") as file:
        default_storage.save(name, File(file))
