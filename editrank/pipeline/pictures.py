"""Finding the pictures that cases are proposed for, cropping them, and telling near-duplicates from new ones."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
from anyascii import anyascii
from PIL import Image

from editrank.cases.files import is_hidden, opener
from editrank.cases.tables.decoding import Notify
from editrank.errors import RefusalError
from editrank.media.decode import PICTURE_SUFFIXES, decode, naming
from editrank.media.inputs import Medium
from editrank.media.similarity import pixel_digest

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


#: The perceptual hashes of near-duplicates differ in at most this many of their 64 bits.
HASH_BITS = 6
#: That hash ignores colour, so a red and a blue shirt would count as one. A grid of colours tells them apart.
_GRID = 8
_COLOUR_LEVELS = 24
#: Two instructions are near-duplicates if this share of their letters lines up.
_SAME_TEXT = 0.9


def perceptual_hash(picture: Image.Image) -> int:
    import imagehash  # It imports SciPy.

    return int(str(imagehash.phash(picture)), 16)


def likeness_of(picture: Image.Image) -> str:
    """A picture's hash and its grid of colours, in hexadecimal."""
    colours = picture.resize((_GRID, _GRID), Image.Resampling.BOX).tobytes()
    return f"{perceptual_hash(picture):016x}{colours.hex()}"


class SeenPictures:
    """The pictures so far. Each takes about 300 bytes."""

    def __init__(self) -> None:
        self._hashes = np.zeros(64, np.uint64)
        self._names: list[str] = []
        self._colours: list[bytes] = []

    def twin_or_add(self, name: str, likeness: str) -> str | None:
        """Return the name of an earlier picture that looks the same. If there is none, remember this one."""
        picture_hash = np.uint64(int(likeness[:16], 16))
        colours = bytes.fromhex(likeness[16:])
        count = len(self._names)

        distances = np.bitwise_count(self._hashes[:count] ^ picture_hash)
        for index in np.flatnonzero(distances <= HASH_BITS):
            pairs = zip(colours, self._colours[index], strict=True)
            if all(abs(one - other) <= _COLOUR_LEVELS for one, other in pairs):
                return self._names[index]

        if count == len(self._hashes):
            self._hashes = np.resize(self._hashes, 2 * count)
        self._hashes[count] = picture_hash
        self._names.append(name)
        self._colours.append(colours)
        return None


def same_words(one: str, other: str) -> bool:
    """Whether two instructions differ in little more than their case and punctuation."""
    first, second = (" ".join(re.findall(r"\w+", text.casefold())) for text in (one, other))
    return SequenceMatcher(None, first, second).ratio() >= _SAME_TEXT


@dataclass(frozen=True)
class Source:
    """A cropped picture."""

    #: Its file's name and the start of its hash, so that it is the same in every run and shard.
    name: str
    media: Medium
    likeness: str


def list_pictures(folder: Path, written: Sequence[Path], notify: Notify) -> list[Path]:
    """List the pictures at any depth, in a fixed order. The files and folders in `written` are left out."""
    if not folder.is_dir():
        raise RefusalError(f"{folder} is not a folder. Name the folder that holds the pictures.")

    pictures = []
    others = []
    for path in sorted(folder.rglob("*")):
        is_ours = path.parent.resolve() in written or path.resolve() in written
        if is_ours or is_hidden(path, folder) or not path.is_file():
            continue
        if path.suffix.lower() in PICTURE_SUFFIXES:
            pictures.append(path)
        else:
            others.append(path)

    endings = ", ".join(PICTURE_SUFFIXES)
    if not pictures:
        raise RefusalError(f"{folder} holds no pictures. Their names end in {endings}.")
    if others:
        example = others[0].relative_to(folder)
        notify(f"Files that are not used: {len(others):,}, such as {example}. A picture's name ends in {endings}.")
    return pictures


def make_source(path: Path, shapes: Sequence[Shape], longest_side: int) -> Source:
    """Read and crop a picture. The refusal says why one is left out."""
    with naming("It"), opener(path, "It")() as file:
        picture = decode(file)

    centre = cropped(picture, shapes, longest_side)
    if centre is None:
        size = f"{picture.width} x {picture.height}"
        raise RefusalError(f"It has {size} pixels, and a crop would remove over {LARGEST_LOSS:.0%} of them.")

    media = Medium(pixel_digest([centre]), centre.copy)
    stem = re.sub(r"[^A-Za-z0-9]+", "-", anyascii(path.stem))[:40].strip("-") or "picture"
    return Source(f"{stem}-{media.sha256[:8]}", media, likeness_of(centre))
