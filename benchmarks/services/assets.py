"""Content-addressed storage of pictures."""

from pathlib import Path
from typing import IO

from django.core.files import File
from django.core.files.storage import default_storage
from PIL import Image

from benchmarks.media.decode import decode
from benchmarks.media.previews import PREVIEW_SIZES, preview_path
from benchmarks.media.sandbox import Sandbox
from benchmarks.models import Asset


def store_asset(sandbox: Sandbox, stream: IO[bytes]) -> Asset:
    """Files are written before the row, so an asset that exists is always whole."""
    picture = sandbox.examine(stream, previews=True)
    if asset := Asset.objects.filter(pk=picture.sha256).first():
        return asset
    _save(_name(picture.sha256), sandbox.original)
    for size in PREVIEW_SIZES:
        _save(_preview_name(picture.sha256, size), preview_path(sandbox.folder, size))
    facts = {"size": picture.size, "width": picture.width, "height": picture.height}
    return Asset.objects.get_or_create(sha256=picture.sha256, defaults=facts)[0]


def load_picture(sha256: str) -> Image.Image:
    with default_storage.open(_name(sha256)) as file:
        return decode(file)


def open_preview(sha256: str, size: str) -> IO[bytes]:
    return default_storage.open(_preview_name(sha256, size))


def _name(sha256: str) -> str:
    return f"assets/{sha256[:2]}/{sha256}"


def _preview_name(sha256: str, size: str) -> str:
    return f"previews/{sha256[:2]}/{sha256}-{size}.jpg"


def _save(name: str, path: Path) -> None:
    with path.open("rb") as file:
        default_storage.save(name, File(file))
