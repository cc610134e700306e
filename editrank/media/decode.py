"""Decoding a picture. Every part of the product turns a picture's bytes into pixels through `decode`."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from editrank.errors import RefusalError, require_package
from editrank.media.facts import HEAD_BYTES, suffix_of

#: Part of every judge's fingerprint. Raise it with any change that can alter a decoded pixel.
DECODER_VERSION = 1
MAX_PIXELS = 64_000_000
FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF", "AVIF")
FORMAT_NAMES = "PNG, JPEG, WebP, AVIF, HEIC, GIF, BMP or TIFF"
#: How the names of files in those formats end.
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".avif", ".heic", ".heif", ".gif", ".bmp", ".tif", ".tiff")
BACKDROP = "white"
DAMAGED = "is cut short or damaged, and cannot be decoded to its end"

_TOO_LARGE = f"is larger than the limit of {MAX_PIXELS // 1_000_000} megapixels"


class UnreadableError(RefusalError):
    """The file is no usable picture or video. The message continues a sentence that starts with the file's name."""


@contextmanager
def naming(name: str, refusal: type[RefusalError] = RefusalError) -> Iterator[None]:
    """Raise the block's `UnreadableError` as a refusal with a whole sentence, which starts with the file's name."""
    try:
        yield
    except UnreadableError as error:
        raise refusal(f"{name} {error}.") from error


def decode(file: IO[bytes]) -> Image.Image:
    """Decode a whole picture as upright 8-bit sRGB, with transparency laid on white and no metadata."""
    with loaded_picture(file) as image:
        return normalise(image)


def encode(picture: Image.Image, file_format: str, **options: Any) -> bytes:
    """Return a picture's file. The `options` are Pillow's."""
    file = io.BytesIO()
    picture.save(file, file_format, **options)
    return file.getvalue()


def through_jpeg(picture: Image.Image, quality: int) -> Image.Image:
    """Return a picture as it is after being saved as JPEG."""
    return Image.open(io.BytesIO(encode(picture, "JPEG", quality=quality))).convert("RGB")


@contextmanager
def loaded_picture(file: IO[bytes]) -> Iterator[Image.Image]:
    """Give a picture's pixels as they are stored. Any error, in the block too, becomes an `UnreadableError`."""
    with blaming_the_file(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about damaged metadata, and sizes that are refused below
        try:
            image = Image.open(file, formats=_formats_for(file))
            if image.width * image.height > MAX_PIXELS:
                raise UnreadableError(f"{_TOO_LARGE} ({image.width} x {image.height})")
            if image.format == "GIF" and getattr(image, "is_animated", False):
                raise UnreadableError("is an animated GIF, and a picture is needed")
            image.load()
            yield image
        except Image.DecompressionBombError as error:
            raise UnreadableError(_TOO_LARGE) from error
        except UnidentifiedImageError as error:
            raise UnreadableError(_why_unidentified(file)) from error


@contextmanager
def blaming_the_file(errors: type[Exception] = Exception) -> Iterator[None]:
    """Raise a decoder's `errors`, or a lack of memory, as an `UnreadableError`. Pillow's decoders raise many types."""
    try:
        yield
    except RefusalError:
        raise
    except MemoryError as error:
        raise UnreadableError("needs too much memory to decode") from error
    except errors as error:
        raise UnreadableError(DAMAGED) from error


def _why_unidentified(file: IO[bytes]) -> str:
    file.seek(0)
    head = file.read(HEAD_BYTES)
    if not head:
        return "is empty"

    hint = " (it is a video)" if suffix_of(head) in ("mp4", "mov", "webm") else ""
    return f"is not a {FORMAT_NAMES} picture{hint}"


def _formats_for(file: IO[bytes]) -> tuple[str, ...]:
    """The formats that Pillow may try. HEIC's decoder is loaded only for a HEIC file."""
    file.seek(0)
    if suffix_of(file.read(HEAD_BYTES)) != "heic":
        return FORMATS

    require_package("Reading a HEIC picture", "pillow_heif")
    from pillow_heif import register_heif_opener

    register_heif_opener(thumbnails=False, decode_threads=1)
    return (*FORMATS, "HEIF")


def normalise(image: Image.Image) -> Image.Image:
    """Bring a loaded picture into the form that `decode` returns. The argument may be changed."""
    profile = image.info.get("icc_profile")
    ImageOps.exif_transpose(image, in_place=True)

    if image.mode in ("I", "F"):
        raise UnreadableError("holds 32-bit samples of unknown range; save it with 8 or 16 bits a channel")
    if image.mode.startswith("I;16"):
        image = _high_bytes(image)

    # The alpha channel is set aside while the colours are converted.
    alpha = None
    if image.has_transparency_data:
        opaque_mode = "L" if image.mode in ("L", "LA") else "RGB"
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
        image = image.convert(opaque_mode)

    image = _to_srgb(image, profile)
    if alpha is not None:
        backdrop = Image.new("RGB", image.size, BACKDROP)
        image = Image.composite(image, backdrop, alpha)

    image.info = {}
    return image


def _high_bytes(image: Image.Image) -> Image.Image:
    """Reduce 16-bit grey to 8 bits, as Pillow does for 16-bit colour. A plain `convert` would clip it to white."""
    is_big_endian = image.mode == "I;16B"
    samples = image.tobytes("raw", "I;16B" if is_big_endian else "I;16")
    high_bytes = samples[0::2] if is_big_endian else samples[1::2]
    return Image.frombytes("L", image.size, high_bytes)


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if image.mode not in ("L", "RGB", "CMYK"):
        image = image.convert("RGB")

    if profile:
        try:
            embedded_profile = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if "sRGB" not in ImageCms.getProfileDescription(embedded_profile):
                srgb_profile = ImageCms.createProfile("sRGB")
                converted = ImageCms.profileToProfile(image, embedded_profile, srgb_profile, outputMode="RGB")
                image = converted or image
        except (OSError, ImageCms.PyCMSError):
            pass  # browsers ignore a damaged or mismatched profile too

    return image if image.mode == "RGB" else image.convert("RGB")
