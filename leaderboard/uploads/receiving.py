"""What a researcher does with an upload: send it, confirm it, discard it."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import IO, cast

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from benchmarks.errors import RefusalError
from leaderboard.accounts import mail, quotas
from leaderboard.intake import guards, tars
from leaderboard.intake.check import match_bundle
from leaderboard.intake.members import normalise_path
from leaderboard.intake.preflight import Preflight, preflight
from leaderboard.intake.zips import explain_not_a_zip, open_zip
from leaderboard.models import Board, Entry, Submission, Upload, User
from leaderboard.submissions import model_names
from leaderboard.uploads import archives
from leaderboard.uploads.background import change_state
from leaderboard.uploads.expected_files import expected_of_upload, site_limits

State = Upload.State
#: How long an upload that was never accepted is kept, and one that has stopped half-way.
KEEP_UNCONFIRMED, KEEP_ABANDONED = timedelta(days=7), timedelta(days=2)
#: Of one person's uploads that hold an archive.
MAX_OPEN_UPLOADS = 10


def plan_upload(owner: User, board: Board, name: str, size: int, adds_to: Submission | None = None) -> Upload:
    """Not yet saved. It refuses all that can be known before the first byte."""
    name = normalise_path(name)[-255:] or "upload.zip"
    mail.require_confirmed_email(owner)
    guards.check_size(name, size, site_limits())
    if not size:
        raise RefusalError(f"{name} {explain_not_a_zip(b'')}")
    if adds_to is None:
        quotas.check_quota(owner, 1)
    return Upload(
        owner=owner, version=board.version, language=board.language, adds_to=adds_to, filename=name, size=size
    )


@transaction.atomic
def begin_upload(upload: Upload, resume_key: str = "") -> Upload:
    owner = User.objects.select_for_update().get(pk=upload.owner_id)
    if owner.uploads.exclude(state__in=[State.ACCEPTED, State.REFUSED]).count() >= MAX_OPEN_UPLOADS:
        raise RefusalError(f"You have {MAX_OPEN_UPLOADS} unfinished uploads. Finish or discard one under My models.")
    upload.resume_key = resume_key
    upload.save()
    return upload


def preflight_upload(upload: Upload, head: bytes, tail: bytes) -> Preflight:
    return preflight(upload.filename, upload.size, head, tail, expected_of_upload(upload), site_limits())


def receive(owner: User, board: Board, file: UploadedFile, adds_to: Submission | None = None) -> Upload:
    """A whole file. Refuses at once what a zip's table of contents gives away; the intake worker does the rest."""
    upload, limits = plan_upload(owner, board, file.name or "", file.size or 0, adds_to), site_limits()
    file.seek(0)
    if not tars.is_tar(file.read(tars.HEAD_BYTES)):
        match_bundle(open_zip(cast(IO[bytes], file), upload.filename, limits), expected_of_upload(upload), limits)
    file.seek(0)
    begin_upload(upload)
    try:
        archives.append(upload, 0, file)
    except BaseException:
        discard(upload)
        raise
    return upload


def confirm(upload: Upload, names: Mapping[str, str]) -> None:
    """`names` maps each model to judge, as its folder is called, to its name on the board."""
    usable = [model.name for model in upload.report.models if model.matched]
    if upload.state != State.CHECKED:
        raise RefusalError(f"{upload.filename} is not waiting to be confirmed: it is {upload.state}.")
    if not upload.version.benchmark.is_visible_to(upload.owner):
        raise RefusalError(f"{upload.version.benchmark} has been made private, and takes no more uploads.")
    if upload.adds_to:
        names = dict.fromkeys(usable, upload.adds_to.editor.name)
    else:
        _check_names(upload, names, usable)
        quotas.check_quota(upload.owner, sum(name in names for name in usable))
    if change_state(upload, State.CHECKED, State.STORING, names=dict(names)):
        archives.wake_intake_worker(upload)


def _check_names(upload: Upload, names: Mapping[str, str], usable: list[str]) -> None:
    if not names:
        raise RefusalError("Name at least one model.")
    if unknown := names.keys() - set(usable):
        known = ", ".join(dict.fromkeys(usable))
        raise RefusalError(f"{upload.filename} has no model {normalise_path(min(unknown))}. It has: {known}.")
    for name in names.values():
        model_names.check_name(name, upload.owner)
    if len(set(map(model_names.name_key, names.values()))) < len(names):
        raise RefusalError("Two models of this upload have the same name.")


def retry(upload: Upload) -> None:
    if change_state(upload, State.FAILED, State.STORING if upload.names else State.CHECKING):
        archives.wake_intake_worker(upload)


@transaction.atomic
def discard(upload: Upload) -> bool:
    """At any time before it is accepted. A worker that is reading it stops."""
    if not (found := Upload.objects.select_for_update().filter(pk=upload.pk).exclude(state=State.ACCEPTED).first()):
        return False
    archives.delete_archive(found)
    found.delete()
    return True


def entries_of(upload: Upload) -> list[Entry]:
    """The newest entry of each submission that it made or added to, and that its owner still owns."""
    if upload.state != State.ACCEPTED:
        return []
    own = Submission.objects.owned_by(upload.owner).filter(Q(upload=upload) | Q(additions=upload))
    return list(
        {entry.submission_id: entry for entry in Entry.objects.filter(submission__in=own).order_by("pk")}.values()
    )


def expires_at(upload: Upload) -> datetime:
    """Of one that is still arriving."""
    return upload.available_at + KEEP_ABANDONED


def expire_uploads() -> None:
    now, idle = timezone.now(), (State.CHECKED, State.REFUSED, State.FAILED)
    abandoned = Q(state=State.RECEIVING, available_at__lt=now - KEEP_ABANDONED)
    for upload in Upload.objects.filter(abandoned | Q(state__in=idle, available_at__lt=now - KEEP_UNCONFIRMED)):
        discard(upload)
