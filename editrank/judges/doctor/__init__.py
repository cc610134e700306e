"""The checks behind `editrank doctor`, which tell whether a machine can judge before anyone waits on it.

No check downloads weights or loads a model.
"""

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
    """The result of one check."""

    name: str
    status: Status
    #: What was found. For a warning or a failure, also what to do.
    message: str


def free_bytes(folder: Path) -> int:
    """The free space on the disk that holds the folder, or that will hold it once it is made."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    return shutil.disk_usage(existing).free
