"""Data sets on the Hugging Face hub, and the pictures inside their files."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.errors import RefusalError
from judging.agreement.sets import file_medium
from judging.backends.base import Medium


def download(repo: str, patterns: Sequence[str], folder: Path) -> Path:
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(repo, repo_type="dataset", allow_patterns=list(patterns), local_dir=folder)
    except Exception as error:  # the hub client raises its own, its HTTP library's and the system's errors
        raise RefusalError(
            f"The data set {repo} cannot be fetched from the Hugging Face hub ({type(error).__name__}). "
            "Download it elsewhere, and name its folder."
        ) from error
    return folder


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
