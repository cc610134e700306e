"""Telling near-duplicate pictures and instructions apart from new ones."""

import re
from difflib import SequenceMatcher

import numpy as np
from PIL import Image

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
