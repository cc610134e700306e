"""The bytes of an upload. They are stored in parts as they arrive, and read back as one file."""

import io
import secrets
import tempfile
import typing
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from benchmarks import storage
from benchmarks.services.assets import check_storage
from editrank.errors import RefusalError
from editrank.outputs.archives import open_archive
from editrank.outputs.bundles import Bundle, Span, SpanReader
from judging.queue.messages import wake_workers
from leaderboard.models import Upload
from leaderboard.uploads.background import change_state
from leaderboard.uploads.expected_files import site_limits

#: The largest part. A longer stream is stored as several.
PART_BYTES = 2**25
MAX_PARTS = 20_000
_READ_BYTES = 2**16


class Readable(typing.Protocol):
    """A stream of bytes, such as the body of a request."""

    def read(self, size: int, /) -> bytes: ...


class WrongOffsetError(RefusalError):
    """A piece does not start where the bytes that have arrived end."""


def append(upload: Upload, offset: int, stream: Readable) -> None:
    """Add the stream's bytes to an upload, starting at `offset`.

    Whatever arrives before the stream ends or breaks is kept. The upload's last byte starts its check.
    """
    if offset != upload.received:
        raise WrongOffsetError(f"{upload.received:,} bytes have arrived, and this piece starts at {offset:,}.")
    if upload.parts.count() >= MAX_PARTS:
        raise RefusalError(f"An upload can come in at most {MAX_PARTS:,} pieces. Send larger ones.")

    # Without this check, the bytes could land in the empty folder of a disk that is not mounted.
    check_storage()

    while upload.received < upload.size:
        wanted = min(PART_BYTES, upload.size - upload.received)
        with tempfile.TemporaryFile(dir=settings.EDITRANK_DATA / "tmp") as part:
            size = _copy_at_most(stream, part, wanted)
            if size > 0:
                _add_part(upload, part, size)

        if size < wanted:
            return


def _copy_at_most(stream: Readable, part: IO[bytes], limit: int) -> int:
    """Copy until the limit is reached or the stream ends or breaks. Return the number of bytes copied."""
    while part.tell() < limit:
        try:
            data = stream.read(min(_READ_BYTES, limit - part.tell()))
        except OSError:  # the connection was lost
            break
        if not data:
            break
        part.write(data)
    return part.tell()


def _add_part(upload: Upload, part: IO[bytes], size: int) -> None:
    """Store one part. If two requests bring the same bytes, the first to finish counts, and neither waits."""
    offset = upload.received
    name = f"{storage.UPLOADS}/{upload.pk}-{secrets.token_hex(8)}"
    part.seek(0)
    storage.save(name, part)

    # If this transaction raises, it may have been committed all the same, so the file is not deleted then.
    with transaction.atomic():
        unchanged = Upload.objects.filter(pk=upload.pk, state=Upload.State.RECEIVING, received=offset)
        came_first = unchanged.update(received=offset + size, available_at=timezone.now())
        if came_first:
            upload.parts.create(offset=offset, size=size, name=name)
            is_complete = offset + size == upload.size
            if is_complete and change_state(upload, Upload.State.RECEIVING, Upload.State.CHECKING):
                wake_intake_worker(upload)

    if not came_first:
        storage.delete(name)
        raise WrongOffsetError("Another request has added to this upload, or discarded it.")
    upload.refresh_from_db()


@contextmanager
def open_upload(upload: Upload) -> Iterator[Bundle]:
    """Open the stored parts of an upload as one archive."""
    spans = [Span(part.size, partial(storage.open_file, part.name)) for part in upload.parts.all()]
    scratch = settings.EDITRANK_DATA / "tmp"
    with (
        io.BufferedReader(SpanReader(spans)) as file,
        open_archive(file, upload.filename, site_limits(), scratch) as bundle,
    ):
        yield bundle


def wake_intake_worker(upload: Upload) -> None:
    wake_workers("leaderboard.tasks.advance_upload", str(upload.pk))
