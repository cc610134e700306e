"""Decode an upload's files on several cores, while the archive is read in order."""

from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from editrank.media.decode import UnreadableError
from editrank.media.facts import Facts, Kind
from editrank.media.sandbox import SandboxPool, SpooledFile
from editrank.outputs.bundles import Bundle, Member


class Decoded(NamedTuple):
    facts: Facts
    sketch: bytes


#: A file that is being decoded, or why it could not be read from the archive.
_Started = tuple[SpooledFile, Future[Facts]] | UnreadableError


def decode_members(
    bundle: Bundle, indices: Sequence[int], kind: Kind
) -> Generator[Decoded | UnreadableError, None, None]:
    """Yield what each of these members holds, or why it is unusable, in order."""
    with SandboxPool(kind, len(indices)) as pool:
        started: deque[_Started] = deque()
        for index in indices:
            started.append(_start(pool, bundle.members[index]))
            if len(started) > 2 * pool.size:  # enough to keep every sandbox busy, and little to keep on disk
                yield _finish(started.popleft())

        while started:
            yield _finish(started.popleft())


def _start(pool: SandboxPool, member: Member) -> _Started:
    try:
        with member.open() as stream:
            file = pool.spool(stream)
    except UnreadableError as error:
        return error
    return file, pool.start_decoding(file)


def _finish(started: _Started) -> Decoded | UnreadableError:
    if isinstance(started, UnreadableError):
        return started

    file, decoding = started
    try:
        return Decoded(decoding.result(), file.sketch())
    except UnreadableError as error:
        return error
    finally:
        file.delete()
