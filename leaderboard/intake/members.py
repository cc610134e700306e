"""An archive or a folder as a list of members that open as streams."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO


@dataclass(frozen=True)
class Member:
    path: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True)
class Bundle:
    #: The archive's or folder's own name.
    name: str
    members: list[Member]
    #: That of the members' names, where the archive does not state it and it is not UTF-8.
    guessed_encoding: str = ""


def normalise_path(path: str) -> str:
    return unicodedata.normalize("NFC", re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", "\ufffd", path))
