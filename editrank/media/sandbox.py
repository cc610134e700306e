"""Decoding untrusted files in child processes, each of which is killed when it takes too long."""

import contextlib
import hashlib
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, Self

from editrank.errors import NotInstalledError, require_package
from editrank.media.decode import UnreadableError
from editrank.media.facts import SKETCH, Facts, Kind

MAX_FILE_BYTES = 256_000_000
DECODE_SECONDS = {Kind.IMAGE: 20.0, Kind.VIDEO: 120.0}
#: Writing a preview may take this many times as long as the check that the file has passed.
_PREVIEW_TIMES = 5
_START_SECONDS = 120.0
#: Each thread reserves address space, which on a large machine would use up the child's limit.
_FEW_THREADS = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
#: Each may take 3 GB for a very large file.
MOST_SANDBOXES = 4
#: A sandbox takes as long to start as several files take to decode, so a few files get only one.
FILES_PER_SANDBOX = 16


class DecoderStoppedError(UnreadableError):
    """A file has run into the time limit, or crashed the decoder."""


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


def _copy(stream: IO[bytes], path: Path) -> SpooledFile:
    hasher = hashlib.sha256()
    size = 0

    with path.open("wb") as copy:
        while chunk := stream.read(2**20):
            size += len(chunk)
            if size > MAX_FILE_BYTES:
                raise UnreadableError(f"is larger than the limit of {MAX_FILE_BYTES // 10**6} MB a file")
            hasher.update(chunk)
            copy.write(chunk)

    return SpooledFile(path, hasher.hexdigest(), size)


class Sandbox:
    """A child process that decodes one file at a time. It starts with the first file, and again after it was killed."""

    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self._child: subprocess.Popen[bytes] | None = None

    def close(self) -> None:
        if self._child is not None:
            with contextlib.suppress(BrokenPipeError), self._child:
                self._child.kill()
            self._child = None

    def interrupt(self) -> None:
        """Kill the child, so that another thread stops waiting for its answer."""
        child = self._child
        if child is not None:
            child.kill()

    def decode_file(self, file: SpooledFile, previews: bool) -> Facts:
        child = self._running_child()
        assert child.stdin is not None
        request = {"path": str(file.original), "kind": self.kind, "previews": previews}
        child.stdin.write(json.dumps(request).encode() + b"\n")

        seconds = DECODE_SECONDS[self.kind]
        answer = self._read_answer(child, seconds * _PREVIEW_TIMES if previews else seconds)
        if "error" in answer:
            raise OSError(*answer["error"])
        if "not_installed" in answer:
            raise NotInstalledError(answer["not_installed"])
        if "stopped" in answer:
            raise DecoderStoppedError(answer["stopped"])
        if "unreadable" in answer:
            raise UnreadableError(answer["unreadable"])
        return Facts(file.sha256, file.size, **answer)

    def _running_child(self) -> subprocess.Popen[bytes]:
        if self._child is None or self._child.poll() is not None:
            self.close()
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "editrank.media.child"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[2]), **_FEW_THREADS},
            )
            if "ready" not in self._read_answer(self._child, _START_SECONDS):
                raise OSError("The picture decoder did not start.")
        return self._child

    def _read_answer(self, child: subprocess.Popen[bytes], seconds: float) -> Any:
        """Wait for the child's next line. If it takes too long or dies, it is stopped, and the file gets the blame."""
        assert child.stdout is not None
        started = time.monotonic()
        # Windows cannot wait on a pipe with a time limit, so a timer ends the wait by killing the child.
        timer = threading.Timer(seconds, child.kill)
        timer.start()
        try:
            line = child.stdout.readline()
        finally:
            timer.cancel()

        in_time = time.monotonic() - started < seconds
        if in_time and line.endswith(b"\n"):
            return json.loads(line)

        self.close()
        return {"stopped": "crashed the decoder" if in_time else f"takes over {seconds:g} seconds to decode"}


class SandboxPool:
    """Decodes files in the background, while its caller reads the next ones. Use it in a `with` block."""

    def __init__(self, kind: Kind = Kind.IMAGE, file_count: int = 1) -> None:
        if kind == Kind.VIDEO:
            require_package("Reading a video", "av")
        self.kind = kind
        #: Whether any file has run into the time limit, or crashed the decoder.
        self.has_stopped = False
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
        try:
            return _copy(stream, folder / "original")
        except Exception:
            shutil.rmtree(folder)
            raise

    def start_decoding(self, file: SpooledFile, *, previews: bool = False) -> Future[Facts]:
        """Queue the file for the next idle sandbox. The result raises `UnreadableError` for an unusable file."""
        return self._threads.submit(self._decode, file, previews)

    def examine(self, stream: IO[bytes]) -> Facts:
        """Decode one file, and wait for the result."""
        file = self.spool(stream)
        try:
            return self._decode(file, previews=False)
        finally:
            file.delete()

    def _decode(self, file: SpooledFile, previews: bool) -> Facts:
        sandbox = self._idle.get()
        try:
            return sandbox.decode_file(file, previews)
        except DecoderStoppedError:
            self.has_stopped = True
            raise
        finally:
            self._idle.put(sandbox)
