"""The splits of a data set from the Hugging Face hub, and the pictures inside its files."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.errors import RefusalError
from judging.agreement.sets import file_medium
from judging.backends.base import Medium


def evaluation_split(files: Sequence[Path], split: str = "test") -> list[Path]:
    """The files of that split if there are any, and otherwise all."""
    return [file for file in files if split in (file.name.split("-")[0], file.parent.name)] or list(files)


def embedded_picture(where: str, row: dict[str, Any], column: str, scratch: Path) -> Medium:
    """Written to disk, so that a set's pictures are never all in memory."""
    cell = row.get(column)
    data = cell.get("bytes") if isinstance(cell, dict) else cell
    if not isinstance(data, bytes):
        raise RefusalError(f"{where}: '{column}' holds no picture.")
    path = scratch / f"{column}-{hashlib.sha256(data).hexdigest()}"
    path.write_bytes(data)
    return file_medium(path)
