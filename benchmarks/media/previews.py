"""The re-encoded copies that pages show. An uploaded file itself is never served."""

from pathlib import Path

from PIL import Image

#: Longest side in pixels, largest first.
PREVIEW_SIZES = {"large": 2048, "small": 560}


def preview_path(folder: Path, size: str) -> Path:
    return folder / f"{size}.jpg"


def write_previews(image: Image.Image, folder: Path) -> None:
    """Shrinks `image` in place."""
    for size, side in PREVIEW_SIZES.items():
        image.thumbnail((side, side), Image.Resampling.LANCZOS)
        image.save(preview_path(folder, size), "JPEG", quality=88, subsampling="4:4:4")
