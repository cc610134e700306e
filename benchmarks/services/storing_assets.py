"""Storing many pictures or videos as assets, with a few queries for each batch of them.

One batch is written to the storage while the next is decoded.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import IO

from benchmarks.services import assets
from editrank.errors import RefusalError
from editrank.media.decode import UnreadableError
from editrank.media.facts import Facts, Kind
from editrank.media.sandbox import DecoderStoppedError, SandboxPool, SpooledFile

#: A batch ends at this many files or bytes. Two batches lie in the scratch folder at a time.
BATCH_FILES = 32
BATCH_BYTES = 128_000_000
#: Writing mostly waits for a disk or a bucket, so several files are written at once.
WRITERS = 4

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
#: A stored asset's hash, or why its file cannot be stored.
Result = str | RefusalError


@dataclass
class _Batch:
    #: Each file's copy, or why it could not be read.
    files: list[SpooledFile | RefusalError] = field(default_factory=list)
    #: The decoding of each file that is not stored yet.
    decodings: dict[SpooledFile, Future[Facts]] = field(default_factory=dict)

    @property
    def copies(self) -> list[SpooledFile]:
        return [file for file in self.files if isinstance(file, SpooledFile)]


def store_assets(kind: Kind, openers: Sequence[Opener]) -> Generator[Result, None, None]:
    """Store each file unless its bytes are stored already, and yield a result for each, in order.

    The results end early with a file that stalls or crashes the decoder, since each further one could take minutes.
    """
    with SandboxPool(kind, len(openers)) as pool, ThreadPoolExecutor(WRITERS) as writers:
        batches = _start_batches(pool, openers)

        batch = next(batches, None)
        while batch:
            next_batch = next(batches, None)
            results = _finish(batch, kind, writers)
            yield from results

            if isinstance(results[-1], DecoderStoppedError):
                return
            batch = next_batch


def _start_batches(pool: SandboxPool, openers: Sequence[Opener]) -> Iterator[_Batch]:
    """Copy the files batch by batch, and start to decode those that are new."""
    batch = _Batch()
    for number, open_file in enumerate(openers, 1):
        batch.files.append(_spool(pool, open_file))

        is_full = len(batch.files) >= BATCH_FILES or sum(file.size for file in batch.copies) >= BATCH_BYTES
        if is_full or number == len(openers):
            _start_decoding(pool, batch)
            yield batch
            batch = _Batch()


def _spool(pool: SandboxPool, open_file: Opener) -> SpooledFile | RefusalError:
    try:
        with open_file() as stream:
            return pool.spool(stream)
    except RefusalError as error:
        return error


def _start_decoding(pool: SandboxPool, batch: _Batch) -> None:
    stored_hashes = assets.protect_stored([file.sha256 for file in batch.copies], pool.kind)
    for file in batch.copies:
        if file.sha256 not in stored_hashes:
            batch.decodings[file] = pool.start_decoding(file, previews=True)


def _finish(batch: _Batch, kind: Kind, writers: ThreadPoolExecutor) -> list[Result]:
    """Wait until the batch is decoded, and store its new files."""
    results: list[Result] = []
    new_files: dict[str, tuple[Facts, SpooledFile]] = {}

    for file in batch.files:
        if isinstance(file, RefusalError):
            results.append(file)
            continue

        try:
            if file in batch.decodings:
                new_files[file.sha256] = (batch.decodings[file].result(), file)
            results.append(file.sha256)
        except UnreadableError as error:
            results.append(error)
            if isinstance(error, DecoderStoppedError):
                break

    if new_files:
        assets.reserve_rows([assets.unsaved_asset(facts, file.original) for facts, file in new_files.values()])
        writings = [
            writers.submit(assets.save_files, file.sha256, kind, file.original) for _, file in new_files.values()
        ]
        for writing in writings:
            writing.result()
        assets.mark_whole(new_files.keys())

    for file in batch.files[: len(results)]:
        if isinstance(file, SpooledFile):
            file.delete()
    return results
