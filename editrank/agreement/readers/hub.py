"""Helpers for data sets from the Hugging Face hub: choosing a split, and unpacking the pictures in its rows."""

import hashlib
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from editrank.agreement.sets import file_medium
from editrank.errors import RefusalError
from editrank.media.inputs import Medium

logger = logging.getLogger(__name__)


def _evaluation_split(files: Sequence[Path], split: str) -> list[Path]:
    """The files of the split that the published figures are for.

    Without it, a set of only one split is read as it is, with a warning. Several other splits are never mixed.
    """
    wanted = [file for file in files if split in (file.name.split("-")[0], file.parent.name)]
    if wanted:
        return wanted

    others = sorted({_split_of(file) for file in files} - {""})
    if len(others) > 1:
        raise RefusalError(
            f"The split {split} was expected, and {' and '.join(others)} were found. "
            "To measure on one of those, name its file or folder."
        )
    if others:
        logger.warning(
            "The split %s was expected, and only %s was found. Published figures do not apply.", split, *others
        )
    return list(files)


def _split_of(file: Path) -> str:
    """The split that a file's path names, or an empty string.

    The hub names a split's files like `test-00000-of-00002`, and `datasets` saves `test/data-00000-of-00002`.
    """
    shard = re.match(r"(\w+)-\d+-of-\d+", file.name)
    if shard is None:
        return ""
    return file.parent.name if shard[1] == "data" else shard[1]


def _embedded_picture(where: str, row: dict[str, Any], column: str, scratch: Path) -> Medium:
    """The picture in a row's cell. It is written to `scratch`, so that a set's pictures are never all in memory."""
    cell = row.get(column)
    data = cell.get("bytes") if isinstance(cell, dict) else cell
    if not isinstance(data, bytes):
        raise RefusalError(f"{where}: '{column}' holds no picture.")

    path = scratch / f"{column}-{hashlib.sha256(data).hexdigest()}"
    path.write_bytes(data)
    return file_medium(path)
