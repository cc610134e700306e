"""What a researcher does with an upload: send it, confirm it, discard it."""

from collections.abc import Mapping
from datetime import timedelta
from typing import IO, cast

from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.utils import timezone

from judging.services.nudges import nudge
from leaderboard.intake.bundles import open_zip
from leaderboard.intake.check import match_bundle
from leaderboard.models import Board, Submission, Upload, User
from leaderboard.services.background import move
from leaderboard.services.expectations import expected_of_upload, site_limits

#: How long an upload that was never accepted is kept.
KEEP_UNCONFIRMED = timedelta(days=7)
_DISCARDABLE = (Upload.State.CHECKED, Upload.State.REFUSED, Upload.State.FAILED)


def receive(owner: User, board: Board, file: UploadedFile, adds_to: Submission | None = None) -> Upload:
    """Refuses at once what the zip's table of contents gives away. The intake worker decodes the rest."""
    name, limits = file.name or "upload.zip", site_limits()
    upload = Upload(
        owner=owner, version=board.version, language=board.language, adds_to=adds_to, filename=name, size=file.size or 0
    )
    match_bundle(open_zip(cast(IO[bytes], file), name, limits), expected_of_upload(upload), limits)
    try:
        default_storage.save(upload.archive_name, file)
        upload.save()
    except BaseException:
        default_storage.delete(upload.archive_name)
        raise
    nudge_upload(upload)
    return upload


def confirm(upload: Upload, names: Mapping[str, str]) -> None:
    """`names` maps each model to judge, as its folder is called, to its name on the board."""
    if move(upload, Upload.State.CHECKED, Upload.State.STORING, names=dict(names)):
        nudge_upload(upload)


def retry(upload: Upload) -> None:
    if move(upload, Upload.State.FAILED, Upload.State.STORING if upload.names else Upload.State.CHECKING):
        nudge_upload(upload)


@transaction.atomic
def discard(upload: Upload) -> bool:
    deleted, _ = Upload.objects.filter(pk=upload.pk, state__in=_DISCARDABLE).delete()
    if deleted:
        delete_archive(upload)
    return bool(deleted)


def expire_uploads() -> None:
    old = Upload.objects.filter(state__in=_DISCARDABLE, created_at__lt=timezone.now() - KEEP_UNCONFIRMED)
    for upload in old:
        discard(upload)


def nudge_upload(upload: Upload) -> None:
    nudge("leaderboard.tasks.advance_upload", str(upload.pk))


def delete_archive(upload: Upload) -> None:
    name = upload.archive_name
    transaction.on_commit(lambda: default_storage.delete(name), robust=True)
