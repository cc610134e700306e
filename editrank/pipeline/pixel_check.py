"""Finding the outputs that no model need look at: copies of their source, and single colours.

A copy that is missed costs one call to the verifier, while an edit that is taken for a copy is lost. So the pictures
are compared at the output's full size, and whatever compression does not explain counts as an edit.
"""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from editrank.media.decode import encode
from editrank.media.similarity import alike, is_blank, sketch
from editrank.pipeline.pictures import crop_loss

Levels = NDArray[np.float32]
_SMOOTH_FILTERS = (Image.Resampling.LANCZOS, Image.Resampling.BICUBIC, Image.Resampling.BILINEAR)

# The limits are in 8-bit levels. They were chosen on PICABench's pictures, just above what JPEG and WebP do to them at
# quality 75. `python -m tests.perf.pixel_check` measures them.

#: By the side of a block of pixels, how far its mean may move. Small blocks find a changed letter, and large ones a
#: faint change of tone. Compression blurs colour far more than brightness.
_BRIGHTNESS_LIMITS = {2: 16, 8: 4, 32: 1.6}
_COLOUR_LIMITS = {8: 8, 32: 1.6}
#: How far the pixels of the calmest tenth of a picture may move. Compression spares those, and noise does not.
_NOISE_LIMIT = 2
#: The factor by which the contrast between neighbouring pixels may rise or fall.
_SHARPNESS_LIMIT = 1.15
#: The share by which rounding may change the proportions of a resized copy.
_STRETCH_LIMIT = 0.02

#: Harsher compression is recognised by repeating it, at these usual qualities.
_QUALITIES = {"JPEG": tuple(range(30, 95, 5)), "WEBP": (75, 80)}
#: That is slow, so it is tried only within these limits of brightness.
_HARSH_LIMITS = {side: 2 * limit for side, limit in _BRIGHTNESS_LIMITS.items()}
_WEBP_LONGEST_SIDE = 16383

#: A stored result of the check is used again only under the same limits.
LIMITS = (_BRIGHTNESS_LIMITS, _COLOUR_LIMITS, _NOISE_LIMIT, _SHARPNESS_LIMIT, _STRETCH_LIMIT, _QUALITIES)


def pixel_fault(source: Image.Image, output: Image.Image) -> str:
    """Return "copy", "blank", or an empty text for an output that may be an edit."""
    if _is_copy(source, output):
        return "copy"
    return "blank" if is_blank(sketch([output])) and is_blank(output.tobytes()) else ""


def transparency_differs(source_file: bytes, output_file: bytes) -> bool:
    """Decoding lays a picture on white, which hides a white background that was made transparent."""
    pictures = (Image.open(io.BytesIO(file)) for file in (source_file, output_file))
    return not alike(*(sketch([picture.convert("RGBA").getchannel("A")]) for picture in pictures))


def _is_copy(source: Image.Image, output: Image.Image) -> bool:
    """An output of another size is a copy if one of the usual filters gives it. An upscaler's new detail is an edit."""
    if crop_loss(source.size, output.size) > _STRETCH_LIMIT:
        return False

    # A glance settles most outputs quickly.
    glances = [picture.resize((8, 8), Image.Resampling.BILINEAR).tobytes() for picture in (source, output)]
    if not alike(*glances):
        return False
    if source.size == output.size:
        return _is_only_compressed(source, output)

    # Enlarged with the other filters, a picture gets hard edges, which would pass for an upscaler's detail.
    methods = _SMOOTH_FILTERS if output.width > source.width else Image.Resampling
    return any(_is_only_compressed(source.resize(output.size, method), output) for method in methods)


def _is_only_compressed(source: Image.Image, output: Image.Image) -> bool:
    source_bands = (np.asarray(band, np.float32) for band in source.convert("YCbCr").split())
    output_bands = (np.asarray(band, np.float32) for band in output.convert("YCbCr").split())
    brightness, *colours = zip(source_bands, output_bands, strict=True)

    if not _blocks_stay(*brightness, _HARSH_LIMITS):
        return False

    is_mild = (
        _blocks_stay(*brightness, _BRIGHTNESS_LIMITS)
        and all(_blocks_stay(*colour, _COLOUR_LIMITS) for colour in colours)
        and _noise_stays(*brightness)
        and _sharpness_stays(*brightness)
    )
    return is_mild or _is_compressed_exactly(source, output)


def _is_compressed_exactly(source: Image.Image, output: Image.Image) -> bool:
    """Whether saving the source at a usual quality gives the output's very pixels. No edit can pass for that."""
    if max(source.size) > _WEBP_LONGEST_SIDE:
        return False

    pixels = output.tobytes()
    for file_format, qualities in _QUALITIES.items():
        for quality in qualities:
            file = io.BytesIO(encode(source, file_format, quality=quality))
            if Image.open(file).tobytes() == pixels:
                return True
    return False


def _blocks_stay(before: Levels, after: Levels, limits: dict[int, float]) -> bool:
    change = after - before
    return all(np.abs(_block_means(change, side)).max() <= limit for side, limit in limits.items())


def _noise_stays(before: Levels, after: Levels) -> bool:
    changes = _block_means(np.abs(after - before), 8)
    return bool(np.quantile(changes, 0.1) <= _NOISE_LIMIT)


def _sharpness_stays(before: Levels, after: Levels) -> bool:
    softer, sharper = sorted([_sharpness(before), _sharpness(after)])
    return sharper <= _SHARPNESS_LIMIT * softer


def _sharpness(levels: Levels) -> float:
    """The size of all steps between neighbouring pixels, down and across."""
    return float(np.hypot(np.linalg.norm(np.diff(levels, axis=0)), np.linalg.norm(np.diff(levels, axis=1))))


def _block_means(levels: Levels, side: int) -> Levels:
    """The blocks lie on JPEG's own grid. Those that the edge cuts short are left out, unless there is no other."""
    height, width = levels.shape
    means = np.asarray(Image.fromarray(levels).reduce(side))
    return means[: max(1, height // side), : max(1, width // side)]
