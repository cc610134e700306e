"""The one way from a file's bytes to pixels."""

import io
import warnings
from typing import IO

from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from benchmarks.errors import RefusalError
from benchmarks.media.facts import HEAD_BYTES, suffix_of

#: Part of every judge's fingerprint. Raise it with any change that can alter a decoded pixel.
DECODER_VERSION = 1
MAX_PIXELS = 64_000_000
FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF", "AVIF")
FORMAT_NAMES = "PNG, JPEG, WebP, AVIF, HEIC, GIF, BMP or TIFF"
BACKDROP = "white"
DAMAGED = "is cut short or damaged, and cannot be decoded to its end"

_TOO_LARGE = f"is larger than the limit of {MAX_PIXELS // 1_000_000} megapixels"


class UnreadableError(RefusalError):
    """The file is no usable picture or video. The message continues a sentence that starts with the file's name."""


def decode(file: IO[bytes]) -> Image.Image:
    """The whole picture as upright 8-bit sRGB, with transparency laid on white and no metadata."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about damaged metadata, and sizes that are refused below
            image = Image.open(file, formats=_formats_for(file))
            if image.width * image.height > MAX_PIXELS:
                raise UnreadableError(f"{_TOO_LARGE} ({image.width} x {image.height})")
            if image.format == "GIF" and getattr(image, "is_animated", False):
                raise UnreadableError("is an animated GIF, and a picture is needed")
            image.load()
            return normalise(image)
    except UnreadableError:
        raise
    except Image.DecompressionBombError as error:
        raise UnreadableError(_TOO_LARGE) from error
    except UnidentifiedImageError as error:
        file.seek(0)
        head = file.read(HEAD_BYTES)
        hint = " (it is a video)" if suffix_of(head) in ("mp4", "mov", "webm") else ""
        raise UnreadableError(f"is not a {FORMAT_NAMES} picture{hint}" if head else "is empty") from error
    except MemoryError as error:
        raise UnreadableError("needs too much memory to decode") from error
    except Exception as error:  # Pillow's decoders raise many types
        raise UnreadableError(DAMAGED) from error


def _formats_for(file: IO[bytes]) -> tuple[str, ...]:
    """HEIC's decoder is loaded only for such a file, so that the GPU tests run where only torch and Pillow are."""
    file.seek(0)
    if suffix_of(file.read(HEAD_BYTES)) != "heic":
        return FORMATS

    from pillow_heif import register_heif_opener

    register_heif_opener(thumbnails=False, decode_threads=1)
    return (*FORMATS, "HEIF")


def normalise(image: Image.Image) -> Image.Image:
    """A loaded picture as `decode` gives it. The argument may be changed."""
    profile = image.info.get("icc_profile")
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode in ("I", "F"):
        raise UnreadableError("holds 32-bit samples of unknown range; save it with 8 or 16 bits a channel")
    if image.mode.startswith("I;16"):
        # A plain convert would clip it to white. Pillow keeps the high byte of 16-bit colour too.
        samples = image.tobytes("raw", "I;16B" if image.mode == "I;16B" else "I;16")
        image = Image.frombytes("L", image.size, samples[0 if image.mode == "I;16B" else 1 :: 2])
    alpha = None
    if image.has_transparency_data:
        grey = image.mode in ("L", "LA")
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
        image = image.convert("L" if grey else "RGB")
    image = _to_srgb(image, profile)
    if alpha is not None:
        image = Image.composite(image, Image.new("RGB", image.size, BACKDROP), alpha)
    image.info = {}
    return image


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if image.mode not in ("L", "RGB", "CMYK"):
        image = image.convert("RGB")
    if profile:
        try:
            embedded = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if "sRGB" not in ImageCms.getProfileDescription(embedded):
                image = (
                    ImageCms.profileToProfile(image, embedded, ImageCms.createProfile("sRGB"), outputMode="RGB")
                    or image
                )
        except (OSError, ImageCms.PyCMSError):
            pass  # browsers ignore a damaged or mismatched profile too
    return image if image.mode == "RGB" else image.convert("RGB")
