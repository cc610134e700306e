"""Finding a case's start and end pictures in a download, and joining them into the one picture that a model gets."""

import io
import re
from collections import defaultdict
from functools import partial
from typing import IO

from PIL import Image

from benchmarks.errors import RefusalError
from benchmarks.importers import files
from benchmarks.importers.records import Opener
from benchmarks.importers.snapshot import Snapshot
from benchmarks.media.decode import BACKDROP, UnreadableError, decode

START = ("start", "initial", "init", "first", "begin", "before", "input", "source", "left")
END = ("end", "final", "last", "after", "target", "right")
#: Of the joined side, left blank between the two.
GAP = 0.02
MAX_SIDE = 2048
_PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".bmp")


class Pictures:
    """Knows a picture's case by a category and number in its path, and its part by a word or a last number."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._found: dict[str, dict[tuple[str, ...], Opener]] = defaultdict(dict)
        entries = list(snapshot.entries())
        for entry in entries:
            for column, opener in entry.embedded.items():
                self._found[str(entry.row["index"])][tuple(word for word in _words(column) if word != "image")] = opener
        categories = sorted({str(entry.row.get("category")) for entry in entries})
        for path in snapshot.files:
            name = path.relative_to(snapshot.folder)
            if path.suffix.lower() in _PICTURES and name.parts[0] != "outputs":
                words = _words(str(name.with_suffix("")))
                category = next((one for one in categories if "_".join(_words(one)) in "_".join(words)), None)
                if category and (numbers := [word for word in _after(words, category) if word.isdecimal()]):
                    marks = [word for word in words if word in START + END] or _after(words, numbers[0], first=True)
                    self._found[f"{category}_{int(numbers[0])}"].setdefault(tuple(marks), files.opener(path, str(name)))

    def joined(self, where: str, index: str) -> Opener:
        found = self._found[index]
        if () in found:
            return found[()]
        starts, ends = ([one for marks, one in found.items() if set(marks) & set(side)] for side in (START, END))
        if len(found) == 2 and not starts and not ends and all(len(marks) == 1 for marks in found):
            start, end = sorted(found)  # such as 1 and 2, or a and b
            if all(len(mark[0]) == 1 for mark in (start, end)):
                starts, ends = [found[start]], [found[end]]
        if len(starts) != 1 or len(ends) != 1 or starts == ends:
            raise RefusalError(
                f"{where}: no picture of {index} was found. Save it as {index}.png if it is joined already, "
                f"or else as {index}_start.png and {index}_end.png."
            )
        return partial(_join, f"{where}: a picture of {index}", starts[0], ends[0])


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", text.lower())


def _after(words: list[str], name: str, *, first: bool = False) -> list[str]:
    """What follows the last word of `name`, at its first or its last place."""
    places = [at for at, word in enumerate(words) if word == _words(name)[-1]]
    return words[places[0 if first else -1] + 1 :] if places else []


def _join(origin: str, *openers: Opener) -> IO[bytes]:
    """Wide pictures go one above the other, and the others side by side, at the smaller one's size."""
    try:
        pictures = [_decoded(opener) for opener in openers]
    except UnreadableError as error:
        raise RefusalError(f"{origin} {error}.") from error
    stacked = pictures[0].width > pictures[0].height
    if stacked:
        pictures = [picture.transpose(Image.Transpose.TRANSPOSE) for picture in pictures]
    height = min(MAX_SIDE, *(picture.height for picture in pictures))
    start, end = (
        picture.resize((max(1, round(picture.width * height / picture.height)), height), Image.Resampling.LANCZOS)
        for picture in pictures
    )
    joined = Image.new("RGB", (start.width + round(GAP * height) + end.width, height), BACKDROP)
    joined.paste(start)
    joined.paste(end, (joined.width - end.width, 0))
    file = io.BytesIO()
    (joined.transpose(Image.Transpose.TRANSPOSE) if stacked else joined).save(file, "PNG", compress_level=3)
    file.seek(0)
    return file


def _decoded(opener: Opener) -> Image.Image:
    with opener() as file:
        return decode(file)
