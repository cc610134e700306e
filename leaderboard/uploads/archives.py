"""The bytes of an upload, which arrive in pieces and are read as one file."""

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
from benchmarks.errors import RefusalError
from benchmarks.services.assets import check_storage
from judging.queue.messages import wake_workers
from leaderboard.intake.bundles import open_archive
from leaderboard.intake.members import Bundle
from leaderboard.intake.spans import Span, SpanReader
from leaderboard.models import Upload
from leaderboard.uploads.background import change_state
from leaderboard.uploads.expected_files import site_limits

PART_BYTES = 2**25
MAX_PARTS = 20_000


class Readable(typing.Protocol):
    def read(self, size: int, /) -> bytes: ...


class WrongOffsetError(RefusalError):
    """The upload is not where the sender thinks that it is."""


def append(upload: Upload, offset: int, stream: Readable) -> None:
    """Keeps whatever arrives before the stream ends or breaks. The last byte starts the check."""
    if offset != upload.received:
        raise WrongOffsetError(f"{upload.received:,} bytes have arrived, and this piece starts at {offset:,}.")
    if upload.parts.count() >= MAX_PARTS:
        raise RefusalError(f"An upload can come in at most {MAX_PARTS:,} pieces. Send larger ones.")
    check_storage()  # or the bytes could land in the place of a disk that is not mounted
    while wanted := min(PART_BYTES, upload.size - upload.received):
        with tempfile.TemporaryFile(dir=settings.EDITRANK_DATA / "tmp") as part:
            while part.tell() < wanted and (data := _read(stream, min(2**16, wanted - part.tell()))):
                part.write(data)
            if size := part.tell():
                _add_part(upload, part, size)
        if size < wanted:
            return


def _read(stream: Readable, size: int) -> bytes:
    try:
        return stream.read(size)
    except OSError:  # the connection was lost
        return b""


def _add_part(upload: Upload, part: IO[bytes], size: int) -> None:
    """Of two requests that bring the same bytes, the first to finish counts. Neither waits for the other."""
    offset, name = upload.received, f"{storage.UPLOADS}/{upload.pk}-{secrets.token_hex(8)}"
    part.seek(0)
    storage.save(name, part)
    with transaction.atomic():  # if this fails, it may have been committed all the same, so the file stays
        waiting = Upload.objects.filter(pk=upload.pk, state=Upload.State.RECEIVING, received=offset)
        if first := waiting.update(received=offset + size, available_at=timezone.now()):
            upload.parts.create(offset=offset, size=size, name=name)
            if offset + size == upload.size and change_state(upload, Upload.State.RECEIVING, Upload.State.CHECKING):
                wake_intake_worker(upload)
    if not first:
        storage.delete(name)
        raise WrongOffsetError("Another request has added to this upload, or discarded it.")
    upload.refresh_from_db()


@contextmanager
def open_upload(upload: Upload) -> Iterator[Bundle]:
    spans = [Span(part.size, partial(storage.open_file, part.name)) for part in upload.parts.all()]
    scratch = settings.EDITRANK_DATA / "tmp"
    with (
        io.BufferedReader(SpanReader(spans)) as file,
        open_archive(file, upload.filename, site_limits(), scratch) as bundle,
    ):
        yield bundle


def delete_archive(upload: Upload) -> None:
    names = list(upload.parts.values_list("name", flat=True))
    upload.parts.all().delete()

    def delete_files() -> None:
        for name in names:
            storage.delete(name)

    transaction.on_commit(delete_files, robust=True)


def wake_intake_worker(upload: Upload) -> None:
    wake_workers("leaderboard.tasks.advance_upload", str(upload.pk))
