"""The files of an upload, in one form for zips, tars and folders."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO


@dataclass(frozen=True)
class Member:
    """One file of an upload. `open` gives its content as a stream."""

    path: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True)
class Bundle:
    """An opened archive or folder."""

    #: The archive's or folder's own name.
    name: str
    members: list[Member]


def normalise_path(path: str) -> str:
    """Make a path safe to store and show: replace control and undecodable characters, and compose accents."""
    return unicodedata.normalize("NFC", re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", "\ufffd", path))
