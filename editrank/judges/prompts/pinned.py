"""Fetches prompt texts from a Python file in somebody else's repository, and checks them against their hashes."""

import ast
import hashlib
import http.client
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from editrank.hub import write_atomically
from editrank.judges.base import JudgeUnavailableError

_MAX_FILE_BYTES = 1_000_000


@dataclass(frozen=True)
class PinnedFile:
    """A Python file at one commit, and the string constants that we take from it."""

    url: str
    #: The environment variable that names a local copy of the file.
    variable: str
    #: The string constants that we use, each with the SHA-256 of its value.
    constants: Mapping[str, str]

    def texts(self, local_copy: Path | None, cache: Path) -> dict[str, str]:
        """Return each constant's value, checked against its hash. The file is downloaded only if the cache lacks one.

        A local copy is read each time, so that nobody edits one and believes that the judge gets the new text.
        """
        has_local_copy = local_copy is not None and local_copy.exists()
        texts = {}
        source = None
        for name, sha256 in self.constants.items():
            cached = cache / f"{sha256}.txt"
            if not has_local_copy and cached.exists() and _sha256(cached.read_bytes()) == sha256:
                texts[name] = cached.read_bytes().decode()
                continue

            origin = str(local_copy or self.url)
            source = source or self._read(local_copy)
            texts[name] = read_constant(source, name, origin)
            if _sha256(texts[name].encode()) != sha256:
                raise JudgeUnavailableError(
                    f"{name} in {origin} is not the pinned prompt: its SHA-256 differs. The right file is {self.url}"
                )
            write_atomically(cached, texts[name].encode())
        return texts

    def _read(self, local_copy: Path | None) -> bytes:
        try:
            with local_copy.open("rb") if local_copy else urllib.request.urlopen(self.url, timeout=30) as file:
                return bytes(file.read(_MAX_FILE_BYTES))
        except (OSError, http.client.HTTPException) as error:
            raise JudgeUnavailableError(
                f"The authors' prompt cannot be read from {local_copy or self.url} ({error}). "
                f"Set {self.variable} to a copy of their {self.url.rpartition('/')[2]}."
            ) from error


def read_constant(source: bytes, name: str, origin: str) -> str:
    """Take a module-level string from the syntax tree, so nothing is run. `origin` names the file in errors."""
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError) as error:
        raise JudgeUnavailableError(f"{origin} is not a Python file: {error}.") from error

    for statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Name(id=target)], value=ast.Constant(value=str(text))) if target == name:
                return text
    raise JudgeUnavailableError(f"{origin} does not set {name} to a plain string.")


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
