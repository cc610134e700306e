"""Reading a mask into the one form that models and judges get: white on black, where white may change.

A mask that has this form already keeps its bytes, and so its hash and its verdicts. Every message here continues a
sentence that starts with the mask's name.
"""

import io
import json
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps

from editrank.media.decode import UnreadableError, loaded_picture

EMPTY = "is empty, so it lets nothing change"
WHOLE = "covers the whole picture, so it lets everything change"
PAINT_IS_AREA = "has paint and transparent pixels, and the paint is taken as the area that may change"
HOLE_IS_AREA = "has paint and transparent pixels, and the transparent ones are taken as the area that may change"
WIDELY_GREY = "has wide grey parts, and those that are nearer to white are taken to be in the area that may change"
WHITE_RIM = "is white all around its rim, so that may change, and its black parts must stay"
RUN_LENGTHS = "is read as pairs of a start and a length, which count from 0 along the rows of its source"
UPRIGHT = "is laid on the upright source, which an EXIF tag turns, and not on the source's stored pixels"

_ADVICE = "Save it as a picture in which the area that may change is white, and the rest black"
_PAINT_OR_HOLE = f"could mean either its painted or its transparent pixels. {_ADVICE}"
_SEVERAL_COLOURS = f"has several colours, as a label map or a photograph does. {_ADVICE}"
#: By this share, a mask's proportions may differ from its source's. Models round sides to multiples of 8 or 16.
_SHAPE_TOLERANCE = 0.02
#: A level of 8 bits counts as black below this, and as white within this of the top.
_NEAR = 32
#: A picture with no more levels than this has no noise of compression.
_FEW_LEVELS = 16
_SAMPLE_PIXELS = 100_000
#: Parsed JSON can take 40 times its size.
_MAX_WRITTEN_BYTES = 5_000_000


class Shape(NamedTuple):
    """A picture's size as it is stored and as it is shown, and whether an EXIF tag turns or mirrors it."""

    stored_size: tuple[int, int]
    size: tuple[int, int]
    is_turned: bool

    @classmethod
    def of(cls, picture: Image.Image) -> "Shape":
        orientation = picture.getexif().get(ExifTags.Base.Orientation)
        width, height = picture.size
        upright_size = (height, width) if orientation in (5, 6, 7, 8) else (width, height)
        return cls(picture.size, upright_size, orientation in range(2, 9))

    @classmethod
    def of_file(cls, file: IO[bytes]) -> "Shape":
        with loaded_picture(file) as picture:
            return cls.of(picture)


@dataclass(frozen=True)
class Reading:
    """What was made of a mask."""

    #: A black and white PNG. It is None if the mask can be used as it is.
    converted: bytes | None
    #: What its owner should be told.
    notices: tuple[str, ...]


@dataclass(frozen=True)
class _Area:
    #: True for each pixel that may change.
    inside: np.ndarray
    notice: str = ""
    #: The picture that it was found in is white on black already.
    has_our_form: bool = False


def is_written(content: bytes) -> bool:
    """Whether a mask is written as JSON, as run lengths are, and is no picture."""
    return content.startswith((b"[", b"{"))


def read_mask(content: bytes, source: Shape) -> Reading:
    """Read a picture's file, or run lengths in JSON. Raises `UnreadableError` for a mask of uncertain meaning."""
    if is_written(content):
        return _reading(_area_of_runs(content, source.size), UPRIGHT if source.is_turned else "")

    with loaded_picture(io.BytesIO(content)) as picture:
        return read_mask_picture(picture, source)


def read_mask_picture(picture: Image.Image, source: Shape) -> Reading:
    """Read a picture that has not been laid on white yet."""
    shape_notice = _check_shape(Shape.of(picture), source)
    upright = ImageOps.exif_transpose(picture)

    if upright.has_transparency_data and not upright.mode.startswith("I;16"):
        layer = np.asarray(upright.convert("RGBA"))
        if layer[..., 3].min() < 128:
            # The profile has no effect, but without it a benchmark that is imported again would get new hashes.
            return _reading(_area_of_layer(layer), shape_notice, upright.info.get("icc_profile"))

    return _reading(_area_of_opaque(upright), shape_notice)


def _reading(area: _Area, shape_notice: str, profile: bytes | None = None) -> Reading:
    notices = tuple(filter(None, [area.notice, shape_notice]))
    if not area.inside.any():
        notices = (EMPTY,)
    elif area.inside.all():
        notices = (WHOLE,)
    elif area.has_our_form and _rim(area.inside).all():
        notices += (WHITE_RIM,)

    if area.has_our_form:
        return Reading(None, notices)

    file = io.BytesIO()
    Image.fromarray(area.inside.astype(np.uint8) * 255).save(file, "PNG", icc_profile=profile)
    return Reading(file.getvalue(), notices)


def _check_shape(mask: Shape, source: Shape) -> str:
    """Refuse a mask of other proportions than its source's. Returns a notice if it might lie the wrong way round."""
    width, height = source.size
    may_be_unturned = source.is_turned and not mask.is_turned

    if not _same_proportions(mask.size, source.size):
        cause = ""
        if may_be_unturned and _same_proportions(mask.size, source.stored_size):
            cause = " once its EXIF rotation is applied"
        raise UnreadableError(
            f"has {mask.size[0]} x {mask.size[1]} pixels, and its source has {width} x {height}{cause}. "
            "A mask needs the proportions of the upright source"
        )

    # Where a quarter turn changes the proportions, they show that the mask was drawn upright.
    return UPRIGHT if may_be_unturned and _same_proportions(source.stored_size, source.size) else ""


def _same_proportions(first: tuple[int, int], second: tuple[int, int]) -> bool:
    """Allow for the rounding of the smaller one's sides."""
    ratio = (first[0] * second[1]) / (first[1] * second[0])
    return abs(ratio - 1) <= max(_SHAPE_TOLERANCE, 1 / min(*first, *second))


def _area_of_layer(layer: np.ndarray) -> _Area:
    """Read a mask with transparency.

    Either a hole was cut where the edit goes, or the area was painted on a clear layer. A stroke of paint has one
    colour, and leaves most of the picture's rim clear.
    """
    colours = layer[..., :3]
    alpha = layer[..., 3]

    if not alpha.any():
        if _is_black_and_white(_sample(colours.reshape(-1, 3))):
            raise UnreadableError(f"is wholly transparent, but hides a black and white picture. {_ADVICE}")
        return _Area(alpha == 0)

    # A brush may be translucent, so opacity counts by the strongest stroke.
    solid = alpha >= alpha.max() / 2
    if solid.all():
        raise UnreadableError(f"is translucent all over, so it has neither a hole nor a stroke. {_ADVICE}")

    rim = _rim(solid)
    rim_is_clear = rim.mean() < 1 / 3
    rim_is_solid = rim.mean() > 2 / 3

    paint = _sample(colours[solid])
    if _is_black_and_white(paint):
        raise UnreadableError(_PAINT_OR_HOLE)

    colour = np.median(paint, axis=0)
    is_photograph = _share_near(paint, colour, _NEAR / 2) < 0.9
    if is_photograph:
        return _Area(~solid, HOLE_IS_AREA if rim_is_clear else "")

    is_black = colour.max() < _NEAR
    is_white = colour.min() > 255 - _NEAR
    if rim_is_clear and is_black:  # It is a black brush, or the silhouette of what must stay.
        raise UnreadableError(_PAINT_OR_HOLE)
    if rim_is_clear:
        return _Area(solid, PAINT_IS_AREA)
    if is_white and not rim_is_solid:
        raise UnreadableError(_PAINT_OR_HOLE)
    return _Area(~solid, "" if is_black and rim_is_solid else HOLE_IS_AREA)


def _rim(pixels: np.ndarray) -> np.ndarray:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def _sample(colours: np.ndarray) -> np.ndarray:
    """Take enough of a list of pixels to tell which colours it has."""
    return colours[:: len(colours) // _SAMPLE_PIXELS + 1]


def _share_near(colours: np.ndarray, colour: np.ndarray | int, distance: float) -> float:
    differences = np.abs(colours.astype(float) - colour)
    return float(np.mean(differences.max(axis=1) < distance))


def _is_black_and_white(colours: np.ndarray) -> bool:
    black = _share_near(colours, 0, 2)
    white = _share_near(colours, 255, 2)
    return black + white > 0.98 and min(black, white) > 0.001


def _area_of_opaque(picture: Image.Image) -> _Area:
    if picture.mode.startswith("I;16"):
        return _area_of_levels(np.asarray(picture), top=65535)
    if picture.mode in ("I", "F"):
        raise UnreadableError(f"holds 32-bit samples of unknown range. {_ADVICE}")

    in_colour = picture.convert("RGB")
    channels = [np.asarray(channel) for channel in in_colour.split()]
    brightest = np.maximum.reduce(channels)
    darkest = np.minimum.reduce(channels)
    peak = int(brightest.max())

    is_grey = np.all(brightest - darkest <= peak // 4)
    if is_grey:
        return _area_of_levels(np.asarray(in_colour.convert("L")), top=255)

    # What is left can only be one colour on black. JPEG smears a colour along its edges.
    paint = _sample(np.asarray(in_colour)[brightest > peak * 3 / 4])
    needed_share = 1 if in_colour.getcolors(_FEW_LEVELS) else 0.95
    if _share_near(paint, np.median(paint, axis=0), peak / 3) < needed_share:
        raise UnreadableError(_SEVERAL_COLOURS)

    area = _area_of_levels(brightest, top=peak)
    if area.notice == WIDELY_GREY:  # A dark photograph has little but its lights, which are of one colour.
        raise UnreadableError(_SEVERAL_COLOURS)
    return _Area(area.inside)


def _area_of_levels(levels: np.ndarray, top: int) -> _Area:
    """Read grey levels, of which `top` is white."""
    values = np.unique(levels).tolist()
    lowest = values[0]
    highest = values[-1]
    near = top * _NEAR // 255

    # Any one value beside 0 marks the area, as in a mask of 0 and 1.
    if np.count_nonzero(values) <= 1:
        return _Area(levels > 0, has_our_form=highest == 0 or highest >= top - near)

    # Soft edges and the noise of JPEG lie between black and white too, but labels make even patches.
    margin = near if len(values) > _FEW_LEVELS else 0
    between = (levels > lowest + margin) & (levels < highest - margin)
    even = (levels[1:, 1:] == levels[:-1, 1:]) & (levels[1:, 1:] == levels[1:, :-1])
    has_labels = np.sum(even & between[1:, 1:]) > between.sum() / 2

    grey_share = np.mean((levels > near) & (levels < top - near))
    has_dark_and_light = lowest < top / 2 < highest
    if has_labels or grey_share > 0.5 or not has_dark_and_light:
        raise UnreadableError(
            f"has {len(values)} levels from {lowest} to {highest}, as a label map or a photograph does. {_ADVICE}"
        )
    return _Area(levels > top / 2, WIDELY_GREY if grey_share > 0.1 else "", has_our_form=True)


def _area_of_runs(content: bytes, size: tuple[int, int]) -> _Area:
    """Read a start and a length for each run of pixels, as PIE-Bench writes them."""
    if len(content) > _MAX_WRITTEN_BYTES:
        raise UnreadableError(f"is a list of numbers over the limit of {_MAX_WRITTEN_BYTES // 10**6} MB. {_ADVICE}")

    try:
        numbers = json.loads(content)
    except (ValueError, RecursionError):
        numbers = None

    if isinstance(numbers, dict) and "counts" in numbers:
        raise UnreadableError(f"is in COCO's run-length encoding, which is not read. {_ADVICE}")

    is_flat = isinstance(numbers, list) and all(type(number) is int and number >= 0 for number in numbers)
    # Numbers that could all be coordinates may just as well be a box or a polygon.
    if not is_flat or len(numbers) % 2 or (len(numbers) > 2 and max(numbers) <= max(size)):
        raise UnreadableError(f"holds no run lengths, and boxes and polygons are not read. {_ADVICE}")

    width, height = size
    area = np.zeros(width * height, bool)
    end = 0
    for start, length in zip(numbers[::2], numbers[1::2], strict=True):
        if start < end:
            raise UnreadableError(f"has a run that starts at {start}, before the last one has ended. {_ADVICE}")
        end = start + length
        # PIE-Bench's own reader lets the last run overshoot.
        if start >= area.size or end > area.size + width:
            raise UnreadableError(f"has a run that ends at {end}, beyond its source's {width} x {height} pixels")
        area[start:end] = True
    return _Area(area.reshape(height, width), RUN_LENGTHS)
