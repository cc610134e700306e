"""A backup's folder: `manifest.json` names every file in it with its hash, and is written last."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO

from benchmarks.errors import RefusalError

MANIFEST, FORMAT = "manifest.json", 1
#: The tables; what the storage holds; and the students and pinned revisions of the data folder.
ROWS, FILES, JUDGES = "rows", "files", "judges"
_DRAFT = ".draft"


@dataclass
class Manifest:
    made_at: str = ""
    migrations: list[list[str]] = field(default_factory=list)
    #: The path of the tables' file.
    rows: str = ""
    #: By path: the size and the SHA-256.
    contents: dict[str, tuple[int, str]] = field(default_factory=dict)
    #: Files that the site should have had, and did not.
    missing: list[str] = field(default_factory=list)


def read_manifest(folder: Path) -> Manifest:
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
        if ".." in (parts := PurePosixPath(name).parts) or len(parts) < 2 or parts[0] not in (ROWS, FILES, JUDGES):
            raise RefusalError(f"{path} names {name}, which is no file of a backup.")
    return manifest


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Until this, the backup that was in the folder stays good. Afterwards, what only it had is deleted."""
    (folder / _DRAFT).write_text(json.dumps({"format": FORMAT, **asdict(manifest)}))
    os.sync()
    (folder / _DRAFT).replace(folder / MANIFEST)
    for path in (path for part in (ROWS, FILES, JUDGES) for path in (folder / part).rglob("*")):
        if path.is_file() and path.relative_to(folder).as_posix() not in manifest.contents:
            path.unlink()


def copy_in(folder: Path, name: str, source: IO[bytes]) -> tuple[int, str]:
    hasher, path = hashlib.sha256(), folder / name
    with (folder / _DRAFT).open("wb") as copy:
        while chunk := source.read(2**20):
            hasher.update(chunk)
            copy.write(chunk)
    path.parent.mkdir(parents=True, exist_ok=True)
    return (folder / _DRAFT).replace(path).stat().st_size, hasher.hexdigest()


def facts_of(path: Path) -> tuple[int, str]:
    with path.open("rb") as file:
        return path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest()
