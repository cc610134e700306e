"""Finding a case's start and end pictures in a download, and joining them into the one picture that a model gets."""

import io
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from PIL import Image

from benchmarks.errors import RefusalError
from benchmarks.importers import files
from benchmarks.importers.records import Opener
from benchmarks.importers.snapshot import FILE_NAME, Snapshot
from benchmarks.media.decode import BACKDROP, UnreadableError, decode

START = ("start", "initial", "init", "first", "begin", "before", "input", "source", "left")
END = ("end", "final", "last", "after", "target", "right")
#: Of the joined side, left blank between the two.
GAP = 0.02
MAX_SIDE = 2048
_PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".bmp")


class NoPictureError(RefusalError):
    """A case has no picture at all."""


@dataclass(frozen=True)
class _Picture:
    #: Its file or column, for messages.
    name: str
    #: The words or the last number that say which part of the case it is. A joined picture has none.
    marks: tuple[str, ...]
    open: Opener


class Pictures:
    """Knows a picture's case by a category and number in its path, and its part by a word or a last number."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._found: dict[str, list[_Picture]] = defaultdict(list)
        #: The cases whose one picture was taken to show both the start and the end.
        self.taken_as_joined: list[str] = []

        entries = list(snapshot.entries())
        named_in_tables = set()
        for entry in entries:
            pictures = self._found[str(entry.row["index"])]
            for column, opener in entry.embedded.items():
                pictures.append(_Picture(f"the column '{column}'", _column_marks(column), opener))
            for column, named in entry.row.items():
                if column.endswith(FILE_NAME) and named and (path := snapshot.find(entry, str(named))).is_file():
                    named_in_tables.add(path)
                    marks = _column_marks(column) or _side_words(str(named))
                    pictures.append(_Picture(str(named), marks, files.opener(path, str(named))))

        categories = sorted({str(entry.row.get("category")) for entry in entries})
        for path in snapshot.files:
            name = path.relative_to(snapshot.folder)
            if path.suffix.lower() in _PICTURES and name.parts[0] != "outputs" and path not in named_in_tables:
                self._add_file(path, name, categories)

    def _add_file(self, path: Path, name: Path, categories: Sequence[str]) -> None:
        words = _words(str(name.with_suffix("")))
        category = next((one for one in categories if "_".join(_words(one)) in "_".join(words)), None)
        if category and (numbers := [word for word in _after(words, category) if word.isdecimal()]):
            marks = _side_words(str(name)) or tuple(_after(words, numbers[0], first=True))
            self._found[f"{category}_{int(numbers[0])}"].append(
                _Picture(str(name), marks, files.opener(path, str(name)))
            )

    def joined(self, where: str, index: str) -> Opener:
        """Refuses any set of pictures that could leave a model with the start alone."""
        found = _without_copies(self._found[index])
        unmarked = [one for one in found if not one.marks]
        starts = [one for one in found if set(one.marks) & set(START)]
        ends = [one for one in found if set(one.marks) & set(END)]
        if len(found) == 2 and found[0].marks != found[1].marks and all(len("".join(one.marks)) == 1 for one in found):
            first, second = sorted(found, key=lambda one: one.marks)  # such as 1 and 2, or a and b
            starts, ends = [first], [second]

        is_pair = len(starts) == len(ends) == 1 and starts != ends
        if len(unmarked) == 1 and (is_pair or len(found) == 1):
            if not is_pair:
                self.taken_as_joined.append(index)
            return unmarked[0].open
        if is_pair:
            return partial(_join, f"{where}: a picture of {index}", starts[0].open, ends[0].open)

        expected = f"Save it as {index}.png if it is joined already, or else as {index}_start.png and {index}_end.png."
        if not found:
            raise NoPictureError(f"{where}: no picture of {index} was found. {expected}")
        names = " and ".join(one.name for one in found[:4])
        raise RefusalError(
            f"{where}: no picture of {index} with its start and its end was found, only {names}. {expected}"
        )


def _without_copies(pictures: Sequence[_Picture]) -> list[_Picture]:
    """A download may hold a picture twice, in a table and as a file."""
    kept: list[_Picture] = []
    for picture in pictures:
        if not any(one.marks == picture.marks and _content(one) == _content(picture) for one in kept):
            kept.append(picture)
    return kept


def _content(picture: _Picture) -> bytes:
    with picture.open() as file:
        return file.read()


def _column_marks(column: str) -> tuple[str, ...]:
    return tuple(word for word in _words(column.removesuffix(FILE_NAME)) if word != "image")


def _side_words(name: str) -> tuple[str, ...]:
    return tuple(word for word in _words(name) if word in START + END)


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
