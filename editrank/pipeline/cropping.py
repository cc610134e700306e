"""Bringing a picture to a shape that an editing model takes."""

import re
from collections.abc import Sequence

from PIL import Image

from editrank.errors import RefusalError

#: A width and a height, of which only the ratio counts.
Shape = tuple[int, int]
#: Most editing models take all of these.
USUAL_SHAPES: tuple[Shape, ...] = ((1, 1), (4, 3), (3, 4), (3, 2), (2, 3), (16, 9), (9, 16))
#: A picture that would lose more than this share of its area is left out.
LARGEST_LOSS = 0.2


def parse_shape(text: str) -> Shape:
    match = re.fullmatch(r"([1-9]\d{0,4})[:x]([1-9]\d{0,4})", text.strip())
    if not match:
        raise RefusalError(f"A shape is a width and a height, such as 1:1 or 1344x768, and not '{text[:40]}'.")
    return int(match[1]), int(match[2])


def crop_loss(size: tuple[int, int], shape: Shape) -> float:
    """The share of a picture's area that a crop to this shape removes."""
    products = (size[0] * shape[1], size[1] * shape[0])
    return (max(products) - min(products)) / max(products)


def cropped(picture: Image.Image, shapes: Sequence[Shape], longest_side: int) -> Image.Image | None:
    """Crop the centre to the nearest shape, and reduce it to `longest_side`. None means that too much would be lost."""
    shape = min(shapes, key=lambda shape: crop_loss(picture.size, shape))
    if crop_loss(picture.size, shape) > LARGEST_LOSS:
        return None

    factor = min(picture.width / shape[0], picture.height / shape[1])
    width, height = (max(1, round(side * factor)) for side in shape)
    left = (picture.width - width) // 2
    top = (picture.height - height) // 2

    centre = picture.crop((left, top, left + width, top + height))
    centre.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    return centre
