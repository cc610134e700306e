"""Checks of a machine before anyone waits on it. None downloads weights or loads a model."""

import shutil
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class Status(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    #: What was found. For a warning or a failure, also what to do.
    message: str


def free_bytes(folder: Path) -> int:
    """On the disk that holds the folder, or that will hold it."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    return shutil.disk_usage(existing).free
