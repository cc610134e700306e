"""Plain facts about a media file: its medium, format, size and length."""

from dataclasses import dataclass
from enum import StrEnum

#: Formats by the bytes that their files start with.
_SUFFIXES = {
    b"\x89PNG": "png",
    b"\xff\xd8": "jpg",
    b"RIFF": "webp",
    b"BM": "bmp",
    b"II": "tiff",
    b"MM": "tiff",
    b"GIF8": "gif",
    b"\x1aE\xdf\xa3": "webm",
}
#: The formats that share MP4's container, by the brand that they announce.
_BRANDS = {b"avif": "avif", b"heic": "heic", b"heix": "heic", b"mif1": "heic", b"qt  ": "mov"}
_QUICKTIME_BOXES = (b"moov", b"mdat", b"wide", b"free", b"skip")
#: How many of a file's first bytes `suffix_of` needs.
HEAD_BYTES = 12
#: The file beside the original in which the decoder leaves its sketch (see `similarity.py`).
SKETCH = "sketch"


class Kind(StrEnum):
    """The medium of a benchmark's sources and outputs."""

    IMAGE = "image"
    VIDEO = "video"

    @property
    def noun(self) -> str:
        return "picture" if self is Kind.IMAGE else "video"

    @property
    def suffix(self) -> str:
        """The usual file suffix of this medium."""
        return "png" if self is Kind.IMAGE else "mp4"


@dataclass(frozen=True)
class Facts:
    """What is known of a file once it has been decoded."""

    sha256: str
    #: In bytes.
    size: int
    width: int
    height: int
    #: Both are None for a picture.
    frames: int | None = None
    seconds: float | None = None
    #: A hash of what it shows, whatever its format and metadata.
    pixels: str = ""


def suffix_of(head: bytes) -> str:
    """The format that a file's first bytes announce, whatever its name. Empty for a format that we don't read."""
    if head[4:8] == b"ftyp":
        return _BRANDS.get(head[8:12], "mp4")
    if head[4:8] in _QUICKTIME_BOXES:
        return "mov"
    if head.startswith(b"RIFF") and head[8:12] != b"WEBP":
        return ""

    for magic_bytes, suffix in _SUFFIXES.items():
        if head.startswith(magic_bytes):
            return suffix
    return ""
