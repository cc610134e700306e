"""Decodes strangers' files in a child process, which is killed when it takes too long."""

import contextlib
import hashlib
import json
import os
import selectors
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

from benchmarks.media.decode import UnreadableError

MAX_FILE_BYTES = 256_000_000
DECODE_SECONDS = 20.0
_START_SECONDS = 120.0


@dataclass(frozen=True)
class Picture:
    sha256: str
    size: int
    width: int
    height: int


class Sandbox:
    """After `examine`, the file lies at `original`, and its previews in `folder`, until the next call."""

    def __init__(self, seconds: float = DECODE_SECONDS) -> None:
        self._seconds = seconds
        self._child: subprocess.Popen[bytes] | None = None
        self._scratch = tempfile.TemporaryDirectory(prefix="editrank-")
        self.folder = Path(self._scratch.name)
        self.original = self.folder / "original"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop()
        self._scratch.cleanup()

    def examine(self, stream: IO[bytes], *, previews: bool = False) -> Picture:
        sha256, size = self._spool(stream)
        child = self._running_child()
        assert child.stdin is not None
        child.stdin.write(json.dumps({"path": str(self.original), "previews": previews}).encode() + b"\n")
        answer = self._read(child, self._seconds)
        if "error" in answer:
            raise OSError(answer["error"])
        if "unreadable" in answer:
            raise UnreadableError(answer["unreadable"])
        return Picture(sha256, size, answer["width"], answer["height"])

    def _spool(self, stream: IO[bytes]) -> tuple[str, int]:
        hasher, size = hashlib.sha256(), 0
        with self.original.open("wb") as copy:
            while chunk := stream.read(2**20):
                size += len(chunk)
                if size > MAX_FILE_BYTES:
                    raise UnreadableError(f"is larger than the limit of {MAX_FILE_BYTES // 10**6} MB a file")
                hasher.update(chunk)
                copy.write(chunk)
        return hasher.hexdigest(), size

    def _running_child(self) -> subprocess.Popen[bytes]:
        if self._child is None or self._child.poll() is not None:
            self._stop()
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "benchmarks.media.child"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])},
            )
            if "ready" not in self._read(self._child, _START_SECONDS):
                raise OSError("The picture decoder did not start.")
        return self._child

    def _read(self, child: subprocess.Popen[bytes], seconds: float) -> Any:
        assert child.stdout is not None
        with selectors.DefaultSelector() as selector:
            selector.register(child.stdout, selectors.EVENT_READ)
            in_time = bool(selector.select(seconds))
        if in_time and (line := child.stdout.readline()):
            return json.loads(line)
        self._stop()
        return {"unreadable": "crashed the decoder" if in_time else f"takes over {seconds:g} seconds to decode"}

    def _stop(self) -> None:
        if self._child is not None:
            with contextlib.suppress(BrokenPipeError), self._child:
                self._child.kill()
            self._child = None
