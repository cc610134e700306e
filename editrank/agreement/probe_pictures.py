"""The picture of each probe, as a file's bytes.

Every maker takes a good edit, and a good edit of another source picture.
"""

import io
import random
import textwrap
from typing import Any

from PIL import Image, ImageDraw, ImageFilter, ImageFont

from editrank.agreement.sets import Item


def unchanged_source(good: Item, other: Item) -> bytes:
    return _encode(good.source.load())


def black(good: Item, other: Item) -> bytes:
    return _encode(Image.new("RGB", good.source.load().size))


def noise(good: Item, other: Item) -> bytes:
    width, height = good.source.load().size
    pixels = random.Random(good.source.sha256).randbytes(3 * width * height)
    return _encode(Image.frombytes("RGB", (width, height), pixels))


def blurred_edit(good: Item, other: Item) -> bytes:
    output = good.output.load()
    radius = max(output.size) / 50
    return _encode(output.filter(ImageFilter.GaussianBlur(radius)))


def other_output(good: Item, other: Item) -> bytes:
    return _encode(other.output.load())


def written_instruction(good: Item, other: Item) -> bytes:
    picture = good.source.load().copy()
    font = ImageFont.load_default(max(8, min(picture.size) // 12))
    text = "\n".join(textwrap.wrap(good.instruction, 22)[:6])
    centre = (picture.width / 2, picture.height / 2)

    pen = ImageDraw.Draw(picture)
    pen.multiline_text(centre, text, "white", font, "mm", align="center", stroke_width=2, stroke_fill="black")
    return _encode(picture)


def jpeg_edit(good: Item, other: Item) -> bytes:
    return _encode(good.output.load(), "JPEG", quality=92)


def resized_edit(good: Item, other: Item) -> bytes:
    output = good.output.load()
    factor = 2 if max(output.size) <= 1024 else 0.75
    size = [max(1, round(side * factor)) for side in output.size]
    return _encode(output.resize(size, Image.Resampling.LANCZOS))


def _encode(picture: Image.Image, file_format: str = "PNG", **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, file_format, compress_level=1, **options)
    return file.getvalue()
