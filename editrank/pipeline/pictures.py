"""Finding the pictures that cases are proposed for, and cropping them."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from anyascii import anyascii
from PIL import Image

from editrank.cases.files import is_hidden
from editrank.cases.tables.decoding import Notify
from editrank.errors import RefusalError
from editrank.media.decode import UnreadableError, decode
from editrank.media.inputs import Medium
from editrank.media.similarity import pixel_digest
from editrank.pipeline.cropping import LARGEST_LOSS, Shape, cropped
from editrank.pipeline.likeness import likeness_of

_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".avif", ".heic", ".heif", ".gif", ".bmp", ".tif", ".tiff")


@dataclass(frozen=True)
class Source:
    """A cropped picture."""

    #: Its file's name and the start of its hash, so that it is the same in every run and shard.
    name: str
    media: Medium
    likeness: str

    def as_png(self) -> bytes:
        file = io.BytesIO()
        self.media.load().save(file, "PNG")
        return file.getvalue()


def list_pictures(folder: Path, written: Sequence[Path], notify: Notify) -> list[Path]:
    """List the pictures at any depth, in a fixed order. The files and folders in `written` are left out."""
    if not folder.is_dir():
        raise RefusalError(f"{folder} is not a folder. Name the folder that holds the pictures.")

    pictures = []
    others = []
    for path in sorted(folder.rglob("*")):
        is_ours = path.parent.resolve() in written or path.resolve() in written
        if is_ours or is_hidden(path, folder) or not path.is_file():
            continue
        if path.suffix.lower() in _SUFFIXES:
            pictures.append(path)
        else:
            others.append(path)

    endings = ", ".join(_SUFFIXES)
    if not pictures:
        raise RefusalError(f"{folder} holds no pictures. Their names end in {endings}.")
    if others:
        example = others[0].relative_to(folder)
        notify(f"Files that are not used: {len(others):,}, such as {example}. A picture's name ends in {endings}.")
    return pictures


def make_source(path: Path, shapes: Sequence[Shape], longest_side: int) -> Source:
    """Read and crop a picture. The refusal says why one is left out."""
    picture = _decoded(path)
    centre = cropped(picture, shapes, longest_side)
    if centre is None:
        size = f"{picture.width} x {picture.height}"
        raise RefusalError(f"It has {size} pixels, and a crop would remove over {LARGEST_LOSS:.0%} of them.")

    media = Medium(pixel_digest([centre]), centre.copy)
    stem = re.sub(r"[^A-Za-z0-9]+", "-", anyascii(path.stem))[:40].strip("-") or "picture"
    return Source(f"{stem}-{media.sha256[:8]}", media, likeness_of(centre))


def _decoded(path: Path) -> Image.Image:
    try:
        with path.open("rb") as file:
            return decode(file)
    except UnreadableError as error:
        raise RefusalError(f"It {error}.") from error
    except OSError as error:
        raise RefusalError(f"It cannot be read: {error.strerror}.") from error
