"""The masks of imported cases: finding one that is written in a cell, and reading each against its source."""

import io
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from editrank.cases.records import CaseFile, CaseRecord, Dataset
from editrank.errors import RowErrors
from editrank.media.decode import naming
from editrank.media.masks import Shape, is_written, read_mask
from editrank.media.sandbox import MAX_FILE_BYTES, SandboxPool
from editrank.protocols.base import MASK

#: Two or more whole numbers, as JSON, NumPy or a spreadsheet's cell has them.
_FLAT_NUMBERS = re.compile(r"[\[(]?\s*\d{1,12}([\s,;]+\d{1,12})+\s*[\])]?")
#: The start of any other mask in numbers, such as a polygon or COCO's. Reading it will say why it is refused.
_OTHER_NUMBERS = re.compile(r"\[[\[\s]*[-\d{]|\{.*\d", re.DOTALL)
#: A notice names this many of the masks that it is about.
_NAMED = 10

#: A mask's place in the import, and what its owner should be told of it.
Notice = tuple[str, str]


def mask_in_cell(cell: object, where: str) -> CaseFile | None:
    """Make a file of a mask that is written out as numbers. Returns None for any other cell, such as words."""
    text = json.dumps(cell, default=str) if isinstance(cell, list | dict) else str(cell).strip()

    if _FLAT_NUMBERS.fullmatch(text):
        text = json.dumps([int(number) for number in re.findall(r"\d+", text)])
    elif not _OTHER_NUMBERS.match(text):
        return None
    return CaseFile(partial(io.BytesIO, text.encode(errors="replace")), f"{where}: '{MASK}'")


def read_mask_file(
    mask: CaseFile, source: CaseFile, sandbox: SandboxPool | None = None
) -> tuple[CaseFile, list[Notice]]:
    """Return a mask in its one form. With a `sandbox`, a file is decoded here only after it has passed there."""
    with naming(source.origin), source.open() as file:
        shape = Shape.of_file(file)

    with naming(mask.origin), mask.open() as file:
        content = file.read(MAX_FILE_BYTES + 1)
        if sandbox and not is_written(content):
            sandbox.examine(io.BytesIO(content))
        reading = read_mask(content, shape)

    if reading.converted:
        mask = CaseFile(partial(io.BytesIO, reading.converted), mask.origin)
    return mask, [(mask.origin, notice) for notice in reading.notices]


def read_mask_of(record: CaseRecord, sandbox: SandboxPool | None = None) -> tuple[CaseRecord, list[Notice]]:
    """Return the record with its mask, if it has one, in its one form."""
    pictures = []
    notices: list[Notice] = []
    for role, file in record.pictures:
        if role == MASK:
            mask, notices = read_mask_file(file, CaseFile(record.open_source, record.origin), sandbox)
            pictures.append((role, mask))
        else:
            pictures.append((role, file))
    return replace(record, pictures=tuple(pictures)), notices


def with_masks_read(dataset: Dataset) -> Dataset:
    """Bring every mask of a data set into its one form. The faults of all rows are reported together."""
    records = []
    notices = []
    with RowErrors() as faults:
        for record in dataset.records:
            with faults.noting():
                read_record, mask_notices = read_mask_of(record)
                records.append(read_record)
                notices += mask_notices
    return replace(dataset, records=records, notices=[*dataset.notices, *in_sentences(notices)])


def in_sentences(notices: Iterable[Notice]) -> list[str]:
    """Write one sentence for all the masks of which the same is to be said."""
    places = defaultdict(list)
    for place, notice in notices:
        places[notice].append(place)

    sentences = []
    for notice, (first, *others) in places.items():
        sentence = f"{first} {notice}."
        if others:
            named = "; ".join(others[:_NAMED]) + ("; ..." if len(others) > _NAMED else ".")
            sentence += f" The same holds for {len(others):,} more: {named}"
        sentences.append(sentence)
    return sentences
