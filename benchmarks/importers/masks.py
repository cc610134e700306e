"""Bringing masks into one form, in which white marks the area that may change."""

import io
from typing import IO

from PIL import Image, ImageOps

from benchmarks.importers.records import Opener
from benchmarks.media.decode import MAX_PIXELS


def open_mask(open_file: Opener) -> IO[bytes]:
    """Open a mask. One with transparent pixels marks its area by those, and becomes a black and white PNG.

    Any other file is returned as it is, so that the usual decoder accepts it or says what is wrong with it.
    """
    file = open_file()
    area = _transparent_area(file)
    if area is None:
        file.seek(0)
        return file

    file.close()
    converted = io.BytesIO()
    area.save(converted, "PNG")
    converted.seek(0)
    return converted


def _transparent_area(file: IO[bytes]) -> Image.Image | None:
    try:
        image = Image.open(file, formats=("PNG", "WEBP"))
        if not image.has_transparency_data or image.width * image.height > MAX_PIXELS:
            return None
        alpha = ImageOps.exif_transpose(image).convert("RGBA").getchannel("A")
    except Exception:  # Pillow's decoders raise many types
        return None

    area = alpha.point(lambda opacity: 255 if opacity < 128 else 0)
    return area if area.getbbox() else None
