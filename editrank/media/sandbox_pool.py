"""Decoding many untrusted files at once, with a sandbox for each core."""

import math
import os
import shutil
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Self

from editrank.media.facts import SKETCH, Facts, Kind
from editrank.media.sandbox import Sandbox, copy_and_hash

#: Each may take 3 GB for a very large file.
MOST_SANDBOXES = 4
#: A sandbox takes as long to start as several files take to decode, so a few files get only one.
FILES_PER_SANDBOX = 16


@dataclass(frozen=True)
class SpooledFile:
    """A copy of one file in a scratch folder of its own. Decoding puts its sketch and previews beside it."""

    original: Path
    sha256: str
    #: In bytes.
    size: int

    def sketch(self) -> bytes:
        return self.original.with_name(SKETCH).read_bytes()

    def delete(self) -> None:
        shutil.rmtree(self.original.parent)


class SandboxPool:
    """Decodes files in the background, while its caller reads the next ones. Use it in a `with` block."""

    def __init__(self, kind: Kind, file_count: int) -> None:
        self.kind = kind
        worth_starting = max(1, math.ceil(file_count / FILES_PER_SANDBOX))
        self.size = min(worth_starting, os.cpu_count() or 1, MOST_SANDBOXES)

        self._scratch = tempfile.TemporaryDirectory(prefix="editrank-")
        self._threads = ThreadPoolExecutor(self.size)
        self._sandboxes = [Sandbox(kind) for _ in range(self.size)]
        self._idle: SimpleQueue[Sandbox] = SimpleQueue()
        for sandbox in self._sandboxes:
            self._idle.put(sandbox)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        # Files that are still being decoded are of no use now, and a video could take minutes.
        self._threads.shutdown(wait=False, cancel_futures=True)
        for sandbox in self._sandboxes:
            sandbox.interrupt()
        self._threads.shutdown()

        for sandbox in self._sandboxes:
            sandbox.close()
        self._scratch.cleanup()

    def spool(self, stream: IO[bytes]) -> SpooledFile:
        """Copy the stream into a new scratch folder, without decoding it."""
        folder = Path(tempfile.mkdtemp(dir=self._scratch.name))
        original = folder / "original"
        try:
            sha256, size = copy_and_hash(stream, original)
        except Exception:
            shutil.rmtree(folder)
            raise
        return SpooledFile(original, sha256, size)

    def start_decoding(self, file: SpooledFile, *, previews: bool = False) -> Future[Facts]:
        """Queue the file for the next idle sandbox. The result raises `UnreadableError` for an unusable file."""
        return self._threads.submit(self._decode, file, previews)

    def _decode(self, file: SpooledFile, previews: bool) -> Facts:
        sandbox = self._idle.get()
        try:
            return sandbox.decode_file(file.original, file.sha256, file.size, previews=previews)
        finally:
            self._idle.put(sandbox)
