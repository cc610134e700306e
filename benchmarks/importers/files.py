"""Source files that a table names."""

import os
import unicodedata
from pathlib import Path
from typing import IO

from benchmarks.errors import RefusalError
from benchmarks.importers.records import Opener


def inside(folder: Path, where: str, source: str) -> Path:
    # Links are followed, since hub downloads are made of them, but the table itself cannot point outside.
    root = Path(os.path.normpath(folder.absolute()))
    path = Path(os.path.normpath(root / source.replace("\\", "/")))
    if not path.is_relative_to(root):
        raise RefusalError(f"{where}: {source} lies outside the benchmark's folder.")
    decomposed = root / unicodedata.normalize("NFD", str(path.relative_to(root)))
    return decomposed if not os.path.lexists(path) and os.path.lexists(decomposed) else path


def locate(folder: Path, table: Path, where: str, source: str) -> Path:
    """The authors' paths may start at their table, at their repository, or at a folder above it."""
    parts = [part for part in source.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    tails = ["/".join(parts[start:]) for start in range(max(1, len(parts) - 1))]
    candidates = [inside(base, where, tail) for tail in tails for base in (table.parent, folder)]
    return next((path for path in candidates if os.path.lexists(path)), candidates[0])


def opener(path: Path, origin: str) -> Opener:
    def open_source() -> IO[bytes]:
        try:
            return path.open("rb")
        except OSError as error:
            raise RefusalError(f"{origin} cannot be read: {error.strerror}.") from error

    return open_source
