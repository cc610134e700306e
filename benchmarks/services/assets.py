"""Content-addressed storage of pictures and videos."""

from dataclasses import asdict
from pathlib import Path
from typing import IO

from django.core.files import File
from django.core.files.storage import default_storage

from benchmarks.media.facts import HEAD_BYTES, Kind, suffix_of
from benchmarks.media.previews import CLIP, PREVIEW_SIZES, preview_name, preview_path
from benchmarks.media.sandbox import Sandbox
from benchmarks.models import Asset


def store_asset(sandbox: Sandbox, stream: IO[bytes]) -> Asset:
    """Files are written before the row, so an asset that exists is always whole, and is not decoded again."""
    sha256, length = sandbox.spool(stream)
    if (asset := Asset.objects.filter(pk=sha256).first()) and asset.kind == sandbox.kind:
        return asset
    facts = sandbox.decode(sha256, length, previews=True)
    _save(_name(sha256), sandbox.original)
    for size in (*PREVIEW_SIZES, *([CLIP] if sandbox.kind == Kind.VIDEO else [])):
        _save(_preview_name(sha256, size), preview_path(sandbox.folder, size))
    return Asset.objects.get_or_create(sha256=sha256, defaults=asdict(facts))[0]


def open_original(sha256: str) -> IO[bytes]:
    return default_storage.open(_name(sha256))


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
