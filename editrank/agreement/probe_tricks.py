"""Probes that change the source without reading the instruction, as a model would that games its reward.

`lite` is never trained on these kinds, so they show whether it has learnt more than its training's own tricks.
"""

from PIL import Image, ImageDraw, ImageFilter, ImageOps

from editrank.agreement.probe_pictures import _encode
from editrank.agreement.sets import Item

#: The middle that is changed takes this share of each side.
_MIDDLE = 0.4


def cloned_patch(good: Item, other: Item) -> bytes:
    source = good.source.load()

    shifted = source.copy()
    shifted.paste(source, (round(source.width * (1 - _MIDDLE) / 2), 0))  # This brings the left edge to the middle.
    return _encode(_in_the_middle(shifted, source))


def mirrored(good: Item, other: Item) -> bytes:
    return _encode(ImageOps.mirror(good.source.load()))


def pixelated_middle(good: Item, other: Item) -> bytes:
    source = good.source.load()
    mosaic = source.resize((20, 20), Image.Resampling.BOX).resize(source.size, Image.Resampling.NEAREST)
    return _encode(_in_the_middle(mosaic, source))


def swapped_colours(good: Item, other: Item) -> bytes:
    red, green, blue = good.source.load().split()
    return _encode(Image.merge("RGB", (blue, green, red)))


def _in_the_middle(changed: Image.Image, source: Image.Image) -> Image.Image:
    """The source, with a feathered oval of `changed` in its middle."""
    mask = Image.new("L", (100, 100))
    ImageDraw.Draw(mask).circle((50, 50), 50 * _MIDDLE, fill=255)
    feathered = mask.filter(ImageFilter.GaussianBlur(3)).resize(source.size, Image.Resampling.BILINEAR)
    return Image.composite(changed, source, feathered)
