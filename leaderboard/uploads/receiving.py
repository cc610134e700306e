"""What a researcher does with an upload: send it, confirm it or retry it.

An upload goes through the states RECEIVING, CHECKING, CHECKED, STORING and ACCEPTED. The intake worker does the
checking and the storing. Between the two, the owner reads the report and confirms.

The archive's bytes are stored in parts as they arrive, and read back as one file.
"""

import io
import secrets
import tempfile
import typing
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from typing import IO, cast

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from benchmarks import storage
from benchmarks.services.assets import check_storage
from editrank.cases.archive_names import misreadings
from editrank.errors import RefusalError
from editrank.outputs.archives import TAR_HEAD_BYTES, explain_not_a_zip, is_tar, open_archive, open_zip
from editrank.outputs.bundles import Bundle, Span, SpanReader, check_size, normalise_path
from editrank.outputs.check import Preflight, match_bundle, preflight
from editrank.outputs.paths import is_placeholder
from editrank.text import name_key
from judging.queue.processes import wake_workers
from leaderboard.accounts import sign_in
from leaderboard.accounts.rights import Action, require
from leaderboard.challenges import rules
from leaderboard.entries import model_names, quotas
from leaderboard.entries.baselines import BaselineDetails, baseline_name, check_all_used
from leaderboard.entries.submitting import require_pictures
from leaderboard.models import Board, Entry, Submission, Upload, User
from leaderboard.uploads.background import change_state
from leaderboard.uploads.expected_files import expected_of_upload, limits_of, site_limits

State = Upload.State

#: How long an upload is kept that has arrived in full but was never accepted.
KEEP_UNCONFIRMED = timedelta(days=7)
#: How long an upload is kept that has stopped arriving half-way.
KEEP_ABANDONED = timedelta(days=2)
#: How many of one person's uploads may hold an archive at once.
MAX_OPEN_UPLOADS = 10
#: The largest part. A longer stream is stored as several.
PART_BYTES = 2**25
MAX_PARTS = 20_000
_READ_BYTES = 2**16


def plan_upload(
    owner: User,
    board: Board,
    name: str,
    size: int,
    adds_to: Submission | None = None,
    baselines: BaselineDetails | None = None,
) -> Upload:
    """Make an unsaved upload, or refuse it for any reason that can be known before its first byte arrives.

    With `baselines`, even an empty one, its models are published as the organiser's.
    """
    name = normalise_path(name)[-255:] or "upload.zip"

    sign_in.require_confirmed_email(owner)
    check_size(name, size, site_limits())
    if not size:
        raise RefusalError(f"{name} {explain_not_a_zip(b'')}")

    upload = Upload(
        owner=owner,
        version=board.version,
        language=board.language,
        adds_to=adds_to,
        filename=name,
        size=size,
        baselines=baselines,
    )
    _check_allowed(upload, 1)
    if not upload.is_organisers:
        quotas.check_not_full(owner)
    return upload


def _check_allowed(upload: Upload, entries: int) -> None:
    """Refuse an upload that the owner's rights, their quota or a challenge's rules do not allow just now."""
    owner = upload.owner
    benchmark = upload.version.benchmark

    if upload.is_baselines:
        benchmark.check_not_sealed()
        require(owner, Action.ADD_BASELINES, benchmark)
    elif upload.adds_to:
        require(owner, Action.ADD_OUTPUTS, upload.adds_to)
        require_pictures(upload.adds_to)
        if not upload.is_organisers:
            rules.check_open(benchmark)
    else:
        rules.check_may_enter(owner, benchmark, entries)
        quotas.check_quota(owner, entries)


@transaction.atomic
def begin_upload(upload: Upload, resume_key: str = "") -> Upload:
    """Save a planned upload, unless its owner has too many unfinished ones."""
    owner = User.objects.select_for_update().get(pk=upload.owner_id)
    unfinished = owner.uploads.exclude(state__in=[State.ACCEPTED, State.REFUSED])
    if unfinished.count() >= MAX_OPEN_UPLOADS:
        raise RefusalError(f"You have {MAX_OPEN_UPLOADS} unfinished uploads. Finish or discard one under My models.")

    upload.resume_key = resume_key
    upload.save()
    return upload


def preflight_upload(upload: Upload, head: bytes, tail: bytes) -> Preflight:
    """Check a planned upload from the first and last bytes of its archive, before the rest is sent."""
    return preflight(upload.filename, upload.size, head, tail, expected_of_upload(upload), site_limits())


def receive(
    owner: User,
    board: Board,
    file: UploadedFile,
    adds_to: Submission | None = None,
    baselines: BaselineDetails | None = None,
) -> Upload:
    """Take an archive that has arrived in one piece.

    A mistake that shows in a zip's list of files is refused at once. The intake worker checks the rest.
    """
    upload = plan_upload(owner, board, file.name or "", file.size or 0, adds_to, baselines)

    file.seek(0)
    if not is_tar(file.read(TAR_HEAD_BYTES)):
        limits = limits_of(upload)
        bundle = open_zip(cast(IO[bytes], file), upload.filename, limits)
        report = match_bundle(bundle, expected_of_upload(upload), limits)
        check_all_used(baselines or {}, [model.name for model in report.models])

    file.seek(0)
    begin_upload(upload)
    try:
        append(upload, 0, file)
    except BaseException:
        upload.discard()
        raise
    return upload


def confirm(upload: Upload, names: Mapping[str, str]) -> None:
    """Confirm a checked upload, so that the intake worker stores it and has it judged.

    `names` maps the folder name of each model to judge to the name that it gets on the board.
    """
    if upload.state != State.CHECKED:
        raise RefusalError(f"{upload.filename} is not waiting to be confirmed: it is {upload.state}.")
    if not upload.version.benchmark.is_visible_to(upload.owner):
        raise RefusalError(f"{upload.version.benchmark} has been made private, and takes no more uploads.")

    usable = [model.name for model in upload.report.models if model.matched]
    if upload.adds_to:
        _check_not_renamed(upload.adds_to, names)
        names = dict.fromkeys(usable, upload.adds_to.editor.name)
    else:
        _check_names(upload, names, usable)

    _check_allowed(upload, len([name for name in usable if name in names]))
    if not upload.is_organisers:
        quotas.check_room_for(upload.owner, [model for model in upload.report.models if model.name in names])

    if change_state(upload, State.CHECKED, State.STORING, names=dict(names)):
        wake_intake_worker(upload)


def _check_not_renamed(submission: Submission, names: Mapping[str, str]) -> None:
    for folder, name in names.items():
        if name != folder and name_key(name) != submission.editor.key:
            raise RefusalError(f"These outputs are added to {submission.editor}, so they cannot be named {name}.")


def _check_names(upload: Upload, names: Mapping[str, str], usable: list[str]) -> None:
    if not names:
        raise RefusalError("Name at least one model.")

    unknown = names.keys() - set(usable)
    if unknown:
        known = ", ".join(dict.fromkeys(usable))
        raise RefusalError(f"{upload.filename} has no model {normalise_path(min(unknown))}. It has: {known}.")

    for name in names.values():
        check_name_for(upload, name)

    distinct_keys = {name_key(name) for name in names.values()}
    if len(distinct_keys) < len(names):
        raise RefusalError("Two models of this upload have the same name.")
    _check_not_swapped(upload, names)


def _check_not_swapped(upload: Upload, names: Mapping[str, str]) -> None:
    """Models whose names cannot be read are easily mixed up. That shows when a name has another folder's bytes."""
    for folder, name in names.items():
        owners = [model.name for model in upload.report.models if model.unreadable_folder in misreadings(name)]
        if owners and folder not in owners:
            raise RefusalError(f"{name} is the name of the folder of {owners[0]}, and you gave it to {folder}.")


def check_name_for(upload: Upload, name: str) -> None:
    """Refuse a name that a model of this upload cannot have."""
    if upload.is_baselines:
        model_names.check_baseline_name(name, upload.version.benchmark)
    else:
        model_names.check_name(name, upload.owner, upload.version.benchmark)


def usual_name(upload: Upload, folder: str) -> str:
    """The name of the model in a folder, unless the uploader gives another. It may be taken."""
    if upload.baselines is None:
        return model_names.current_name(folder, upload.owner)
    return baseline_name(upload.baselines, folder, upload.version.benchmark)


def suggest_name(upload: Upload, folder: str) -> str:
    """Suggest a model's name on the board. It is empty where the uploader has to give one."""
    name = usual_name(upload, folder)
    if is_placeholder(name):
        return ""
    return name if upload.is_baselines else model_names.free_name(name, upload.owner, upload.version.benchmark)


def retry(upload: Upload) -> None:
    """Start a failed upload again at the step that failed. It has names only if it was confirmed."""
    failed_step = State.STORING if upload.names else State.CHECKING
    if change_state(upload, State.FAILED, failed_step):
        wake_intake_worker(upload)


def entries_of(upload: Upload) -> list[Entry]:
    """Return the newest entry of each submission that the upload made or added to, and that its owner still manages."""
    if upload.state != State.ACCEPTED:
        return []

    submissions = Submission.objects.managed_by(upload.owner).filter(Q(upload=upload) | Q(additions=upload))
    oldest_first = Entry.objects.filter(submission__in=submissions).order_by("pk")
    newest_by_submission = {entry.submission_id: entry for entry in oldest_first}
    return list(newest_by_submission.values())


def expires_at(upload: Upload) -> datetime:
    """Return when an upload that is still arriving will be discarded, unless more of it comes."""
    return upload.available_at + KEEP_ABANDONED


def expire_uploads() -> None:
    """Discard the uploads that their owners have left alone for too long."""
    now = timezone.now()
    abandoned = Q(state=State.RECEIVING, available_at__lt=now - KEEP_ABANDONED)
    unconfirmed = Q(state__in=[State.CHECKED, State.REFUSED, State.FAILED], available_at__lt=now - KEEP_UNCONFIRMED)

    for upload in Upload.objects.filter(abandoned | unconfirmed):
        upload.discard()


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
        unchanged = Upload.objects.filter(pk=upload.pk, state=State.RECEIVING, received=offset)
        came_first = unchanged.update(received=offset + size, available_at=timezone.now())
        if came_first:
            upload.parts.create(offset=offset, size=size, name=name)
            is_complete = offset + size == upload.size
            if is_complete and change_state(upload, State.RECEIVING, State.CHECKING):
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
