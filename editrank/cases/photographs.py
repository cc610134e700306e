"""Make cases of a plain folder of photographs, which has no table. Nothing is written into that folder.

Either every photograph gets each of some instructions, or each has its own in a text file beside it.
"""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from PIL import Image

from editrank.cases.archive_names import is_unreadable
from editrank.cases.files import is_hidden, opener
from editrank.cases.folder import listed
from editrank.cases.layout import RUN_FILE
from editrank.cases.records import MAX_NAME, CaseRecord, Dataset, at_row
from editrank.cases.rows import ONLY_CATEGORY
from editrank.cases.tables.decoding import decoded_text, ignore_notice
from editrank.errors import InputError, RefusalError, RowErrors, writing_to
from editrank.hashing import digest
from editrank.hub import write_atomically
from editrank.media.decode import FORMAT_NAMES, PICTURE_SUFFIXES, decode, naming
from editrank.media.inputs import as_png
from editrank.progress import Progress
from editrank.protocols.fields import clean_text
from editrank.text import fold_name, without_direction_marks

#: A camera's file is too large for a host's limit on uploads and for a GPU, so it is scaled down to this many pixels.
LONGEST_SIDE = 2048
#: How much of an instruction goes into the name of its category's folder.
_KEY_CHARACTERS = 40
#: File systems allow a name 255 bytes, and an output's name adds a suffix to its id.
_MOST_ID_BYTES = 200


@dataclass
class Contents:
    """What a folder holds at any depth, by paths below it. Hidden files and the outputs of runs are in neither list."""

    folder: Path
    photographs: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)

    def instruction_files(self) -> dict[Path, Path]:
        """The text file of each photograph that has one: `IMG_1.jpg.txt`, or else `IMG_1.txt`."""
        texts = {path.with_suffix(""): path for path in self.others if path.suffix.lower() == ".txt"}
        found = {path: texts.get(path) or texts.get(path.with_suffix("")) for path in self.photographs}
        return {photograph: text for photograph, text in found.items() if text}


def list_contents(folder: Path) -> Contents:
    def refuse(error: OSError) -> None:
        raise RefusalError(f"{error.filename} cannot be read: {error.strerror}.") from error

    contents = Contents(folder)
    for parent_name, folder_names, file_names in os.walk(folder, onerror=refuse):
        parent = Path(parent_name)
        folder_names[:] = [name for name in sorted(folder_names) if _is_searched(parent / name)]
        linked_folders = [name for name in folder_names if (parent / name).is_symlink()]
        contents.others += [(parent / name).relative_to(folder) for name in linked_folders]

        for name in sorted(file_names):
            path = parent / name
            if is_hidden(path, parent):
                continue
            is_photograph = path.suffix.lower() in PICTURE_SUFFIXES
            (contents.photographs if is_photograph else contents.others).append(path.relative_to(folder))
    return contents


def _is_searched(folder: Path) -> bool:
    holds_outputs = os.path.lexists(folder / RUN_FILE)
    return not holds_outputs and not is_hidden(folder, folder.parent)


def clean_instructions(instructions: str | Sequence[str]) -> tuple[str, ...]:
    texts = [instructions] if isinstance(instructions, str) else instructions
    cleaned = tuple(clean_text("instruction", text) for text in texts)

    for text, count in Counter(cleaned).items():
        if not text:
            raise InputError("One of the instructions is empty.")
        if count > 1:
            raise InputError(f"The instruction '{text}' is given twice.")
    return cleaned


def read_photographs(contents: Contents, instructions: Sequence[str], cache: Path, progress: Progress) -> Dataset:
    """Each of `instructions` is a category. Without them, the text files are read, and subfolders are the categories.

    Every photograph is decoded here, so that a damaged one is found before any edit is paid for.
    """
    folder = contents.folder
    if not contents.photographs:
        raise RefusalError(f"{folder} holds no photographs. They may be {FORMAT_NAMES} files.")

    categories = _categories(instructions)
    text_files = {} if instructions else contents.instruction_files()

    records = []
    scaled_count = 0
    with RowErrors() as faults:
        for done, (path, case_id) in enumerate(_ids(contents.photographs).items()):
            progress("Reading the photographs", done, len(contents.photographs))
            with faults.noting():
                tasks = categories or _own_task(folder, path, text_files.get(path))
                source, sha256 = _source(folder / path, cache)
                scaled_count += source != folder / path

                origin = str(folder / path)
                for category, instruction in tasks.items():
                    record = CaseRecord(case_id, category, instruction, opener(source, origin), origin)
                    records.append(replace(record, source_sha256=sha256))

    notices = []
    if unused := [path for path in contents.others if path not in text_files.values()]:
        notices.append(f"These in {folder} are no {FORMAT_NAMES} photographs, and are not used: {listed(unused)}.")
    if scaled_count:
        notices.append(
            f"Photographs that models and judges get scaled down to {LONGEST_SIDE:,} pixels on the longer side: "
            f"{scaled_count:,} of {len(contents.photographs):,}."
        )

    positions = {category: position for position, category in enumerate(categories)}
    records.sort(key=lambda record: positions.get(record.category, 0))
    return Dataset(folder.resolve().name, records, names=categories, notices=notices)


def _categories(instructions: Sequence[str]) -> dict[str, str]:
    """Each instruction by the key of its category, such as "make_it_night"."""
    keys = {
        text: "_".join(re.findall(r"[^\W_]+", fold_name(text)))[:_KEY_CHARACTERS].strip("_") for text in instructions
    }
    counts = Counter(keys.values())

    categories = {}
    for text, key in keys.items():
        is_distinct = key and counts[key] == 1
        categories[key if is_distinct else f"{key}_{digest(text)[:6]}"] = text
    return categories


def _own_task(folder: Path, photograph: Path, text_file: Path | None) -> dict[str, str]:
    """The instruction from a photograph's text file, by its category."""
    if text_file is None:
        wanted = photograph.with_suffix(".txt").name
        raise RefusalError(f"{folder / photograph} has no instruction. Write it in {wanted}, as the others have.")

    name = str(folder / text_file)
    with opener(folder / text_file, name)() as file:
        text = decoded_text(name, file, None, ignore_notice)
    with at_row(name):
        [instruction] = clean_instructions(text)

    category = _as_name(photograph.parts[0]) if len(photograph.parts) > 1 else ONLY_CATEGORY
    return {category: instruction}


def _ids(paths: Sequence[Path]) -> dict[Path, str]:
    """`trip/IMG_1.JPG` is "trip_IMG_1". Where two would share an id, each also gets a hash of its path."""
    plain_ids = {path: _as_name("_".join(path.with_suffix("").parts)) for path in paths}
    counts = Counter(map(fold_name, plain_ids.values()))

    ids = {}
    for path, plain_id in plain_ids.items():
        path_hash = digest(unicodedata.normalize("NFC", path.as_posix()))[:6]
        ids[path] = plain_id if counts[fold_name(plain_id)] == 1 else f"{plain_id}_{path.suffix[1:]}_{path_hash}"
    return ids


def _as_name(text: str) -> str:
    """Make a file's name fit for an id or a category, with room for what `_ids` may add."""
    composed = unicodedata.normalize("NFC", without_direction_marks(text))
    characters = ["_" if is_unreadable(one) or one == "\\" or one < " " else one for one in composed]
    name = "".join(characters)[: MAX_NAME - 15]
    return name.encode()[:_MOST_ID_BYTES].decode(errors="ignore").strip() or "_"


def _source(path: Path, cache: Path) -> tuple[Path, str]:
    """Return the file that stands for a photograph, and its hash. A large one gets a smaller copy in `cache`.

    The copy's hash comes from the photograph, since another release of Pillow may write other bytes.
    """
    with opener(path, str(path))() as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[arg-type]
        copy_sha256 = digest([sha256, LONGEST_SIDE])
        copy = cache / f"{copy_sha256}.png"
        if copy.exists():
            return copy, copy_sha256

        with naming(str(path)):
            picture = decode(file)

    if max(picture.size) <= LONGEST_SIDE:
        return path, sha256

    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.LANCZOS)
    with writing_to(cache):
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(copy, as_png(picture))
    return copy, copy_sha256
