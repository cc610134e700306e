"""Find each InEdit-Bench case's start and end pictures, and join them into the one picture that a model gets."""

import io
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from PIL import Image

from editrank.cases import files
from editrank.cases.records import Opener
from editrank.cases.snapshot import FILE_NAME, Entry, NoPictureError, Snapshot
from editrank.errors import RefusalError
from editrank.media.decode import BACKDROP, decode, naming

#: Words in the name of a file or a column that say which of the two a picture is.
START = ("start", "initial", "init", "first", "begin", "before", "input", "source", "left")
END = ("end", "final", "last", "after", "target", "right")
#: The blank strip between the two pictures, as a share of the side along which they meet.
GAP = 0.02
MAX_SIDE = 2048
_PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".bmp")


@dataclass(frozen=True)
class _Picture:
    #: Its file or column, for messages.
    name: str
    #: The words or the last number that say which part of the case it is. A joined picture has none.
    marks: tuple[str, ...]
    open: Opener


class Pictures:
    """The pictures of a download, sorted by case.

    A picture belongs to the case whose row holds or names it, or else to the category and number in its path.
    A word such as `start`, or a last number, says which part of the case it shows.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._by_case: dict[str, list[_Picture]] = defaultdict(list)
        #: The cases whose one picture was taken to show both the start and the end.
        self.taken_as_joined: list[str] = []

        entries = list(snapshot.entries())
        named_in_tables: set[Path] = set()
        for entry in entries:
            named_in_tables.update(self._add_row(snapshot, entry))

        categories = sorted({str(entry.row.get("category")) for entry in entries})
        for path in snapshot.files:
            name = path.relative_to(snapshot.folder)
            if path.suffix.lower() in _PICTURES and name.parts[0] != "outputs" and path not in named_in_tables:
                self._add_file(path, name, categories)

    def _add_row(self, snapshot: Snapshot, entry: Entry) -> list[Path]:
        """Add the pictures that a row embeds or names. Return the paths of those that it names."""
        pictures = self._by_case[str(entry.row["index"])]
        for column, opener in entry.embedded.items():
            pictures.append(_Picture(f"the column '{column}'", _column_marks(column), opener))

        paths = []
        for column, cell in entry.row.items():
            if not cell or not column.endswith(FILE_NAME):
                continue
            name = str(cell)
            path = snapshot.find(entry, name)
            if path.is_file():
                marks = _column_marks(column) or _side_words(name)
                pictures.append(_Picture(name, marks, files.opener(path, name)))
                paths.append(path)
        return paths

    def _add_file(self, path: Path, name: Path, categories: Sequence[str]) -> None:
        """Add a picture that no table names, if its path holds a category and then a number."""
        words = _words(str(name.with_suffix("")))
        joined_words = "_".join(words)
        category = next((category for category in categories if "_".join(_words(category)) in joined_words), None)
        if not category:
            return

        numbers = [word for word in _words_after(words, category) if word.isdecimal()]
        if not numbers:
            return

        case_id = f"{category}_{int(numbers[0])}"
        marks = _side_words(str(name)) or tuple(_words_after(words, numbers[0], first=True))
        self._by_case[case_id].append(_Picture(str(name), marks, files.opener(path, str(name))))

    def joined(self, where: str, index: str) -> Opener:
        """Return the opener of a picture that shows both the start and the end of the case with the id `index`.

        Any set of pictures that could leave a model with the start alone is refused.
        """
        pictures = _without_copies(self._by_case[index])
        unmarked = [picture for picture in pictures if not picture.marks]
        pair = _start_and_end(pictures)

        if len(unmarked) == 1 and pair:
            return unmarked[0].open
        if len(unmarked) == 1 and len(pictures) == 1:
            self.taken_as_joined.append(index)
            return unmarked[0].open
        if pair:
            start, end = pair
            return partial(_join, f"{where}: a picture of {index}", start.open, end.open)

        expected = f"Save it as {index}.png if it is joined already, or else as {index}_start.png and {index}_end.png."
        if not pictures:
            raise NoPictureError(f"{where}: no picture of {index} was found. {expected}")
        names = " and ".join(picture.name for picture in pictures[:4])
        raise RefusalError(
            f"{where}: no picture of {index} with its start and its end was found, only {names}. {expected}"
        )


def _start_and_end(pictures: Sequence[_Picture]) -> tuple[_Picture, _Picture] | None:
    """Pick the start and the end among a case's pictures, or return None if that is not clear."""
    # Two pictures that are marked by one character each, such as 1 and 2 or a and b, come in that order.
    if len(pictures) == 2 and all(len("".join(picture.marks)) == 1 for picture in pictures):
        first, second = sorted(pictures, key=lambda picture: picture.marks)
        if first.marks != second.marks:
            return first, second

    starts = [picture for picture in pictures if set(picture.marks) & set(START)]
    ends = [picture for picture in pictures if set(picture.marks) & set(END)]
    if len(starts) == 1 and len(ends) == 1 and starts != ends:
        return starts[0], ends[0]
    return None


def _without_copies(pictures: Sequence[_Picture]) -> list[_Picture]:
    """Drop repeated pictures, since a download may hold one twice, in a table and as a file."""
    kept: list[_Picture] = []
    for picture in pictures:
        if not any(other.marks == picture.marks and _content(other) == _content(picture) for other in kept):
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


def _words_after(words: list[str], name: str, *, first: bool = False) -> list[str]:
    """Return the words that follow the last word of `name`, where that occurs last, or where it occurs `first`."""
    positions = [position for position, word in enumerate(words) if word == _words(name)[-1]]
    if not positions:
        return []

    position = positions[0] if first else positions[-1]
    return words[position + 1 :]


def _join(origin: str, open_start: Opener, open_end: Opener) -> IO[bytes]:
    """Join two pictures into a PNG. Wide ones go one above the other, and others side by side."""
    with naming(origin):
        start = _decoded(open_start)
        end = _decoded(open_end)

    if start.width > start.height:
        transpose = Image.Transpose.TRANSPOSE
        joined = _side_by_side(start.transpose(transpose), end.transpose(transpose)).transpose(transpose)
    else:
        joined = _side_by_side(start, end)

    file = io.BytesIO()
    joined.save(file, "PNG", compress_level=3)
    file.seek(0)
    return file


def _side_by_side(left: Image.Image, right: Image.Image) -> Image.Image:
    """Put two pictures next to each other, at the height of the smaller one."""
    height = min(MAX_SIDE, left.height, right.height)
    left = _scaled_to_height(left, height)
    right = _scaled_to_height(right, height)

    width = left.width + round(GAP * height) + right.width
    joined = Image.new("RGB", (width, height), BACKDROP)
    joined.paste(left)
    joined.paste(right, (width - right.width, 0))
    return joined


def _scaled_to_height(picture: Image.Image, height: int) -> Image.Image:
    width = max(1, round(picture.width * height / picture.height))
    return picture.resize((width, height), Image.Resampling.LANCZOS)


def _decoded(opener: Opener) -> Image.Image:
    with opener() as file:
        return decode(file)
