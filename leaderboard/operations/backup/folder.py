"""The layout of a backup folder, and its manifest.

`manifest.json` lists every file of the backup with its hash. It is written last, so a backup that was cut off
never looks complete.
"""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO

from editrank.errors import RefusalError

MANIFEST = "manifest.json"
FORMAT = 1

#: The subfolder for the database's rows.
ROWS = "rows"
#: The subfolder for what the storage holds.
FILES = "files"
#: The subfolder for the student judges and the pinned revisions of weights.
JUDGES = "judges"
_SUBFOLDERS = (ROWS, FILES, JUDGES)

#: A file is written under this name first, and then renamed.
_DRAFT = ".draft"


@dataclass
class Manifest:
    """The contents of `manifest.json`."""

    made_at: str = ""
    migrations: list[list[str]] = field(default_factory=list)
    #: The path of the tables' file.
    rows: str = ""
    #: By path: the size and the SHA-256.
    contents: dict[str, tuple[int, str]] = field(default_factory=dict)
    #: Files that the site should have had, and did not.
    missing: list[str] = field(default_factory=list)


def read_manifest(folder: Path) -> Manifest:
    """Read a backup's manifest. One that is damaged, newer than this release, or points outside the folder is
    refused.
    """
    path = folder / MANIFEST
    try:
        data = json.loads(path.read_bytes())
        if data.pop("format") > FORMAT:
            raise RefusalError(f"{folder} is a backup of a newer release. Upgrade EditRank first.")
        manifest = Manifest(**data)
        manifest.contents = {name: (size, sha256) for name, (size, sha256) in manifest.contents.items()}
    except OSError as error:
        raise RefusalError(f"{folder} is no backup: {MANIFEST} cannot be read ({error.strerror}).") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise RefusalError(f"{path} is damaged.") from error

    for name in manifest.contents:
        parts = PurePosixPath(name).parts
        if ".." in parts or len(parts) < 2 or parts[0] not in _SUBFOLDERS:
            raise RefusalError(f"{path} names {name}, which is no file of a backup.")
    return manifest


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Make the new backup the valid one, and then delete the files that only the earlier backup had."""
    draft = folder / _DRAFT
    draft.write_text(json.dumps({"format": FORMAT, **asdict(manifest)}))
    os.sync()
    draft.replace(folder / MANIFEST)

    for subfolder in _SUBFOLDERS:
        for path in (folder / subfolder).rglob("*"):
            is_listed = path.relative_to(folder).as_posix() in manifest.contents
            if path.is_file() and not is_listed:
                path.unlink()


def copy_in(folder: Path, name: str, source: IO[bytes]) -> tuple[int, str]:
    """Copy a stream into the backup under that name, and return its size and SHA-256."""
    draft = folder / _DRAFT
    hasher = hashlib.sha256()
    with draft.open("wb") as copy:
        while chunk := source.read(2**20):
            hasher.update(chunk)
            copy.write(chunk)

    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.replace(path)
    return path.stat().st_size, hasher.hexdigest()


def size_and_hash(path: Path) -> tuple[int, str]:
    """The size and SHA-256 of a file."""
    with path.open("rb") as file:
        return path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest()
