"""The intake worker's two jobs: check an upload, and store it once its owner has confirmed."""

import logging
import time

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from benchmarks.errors import RefusalError
from judging import policy
from leaderboard.intake.bundles import open_zip
from leaderboard.intake.check import check_bundle
from leaderboard.models import Upload
from leaderboard.services import uploads
from leaderboard.services.boards import accepting_board
from leaderboard.services.outputs import site_limits, store_pictures, targets_of
from leaderboard.services.submissions import submit

logger = logging.getLogger(__name__)


def advance(upload_id: str) -> None:
    now = timezone.now()
    free = Upload.objects.filter(
        pk=upload_id, state__in=Upload.BUSY, available_at__lte=now, attempts__lt=policy.MAX_ATTEMPTS
    )
    if free.update(available_at=now + policy.lease(), attempts=F("attempts") + 1):
        upload = Upload.objects.get(pk=upload_id)
        if upload.state == Upload.State.CHECKING:
            _check(upload)
        elif upload.state == Upload.State.STORING:
            _store(upload)


def sweep_uploads() -> None:
    for upload in Upload.objects.filter(state__in=Upload.BUSY, available_at__lte=timezone.now()):
        if upload.attempts < policy.MAX_ATTEMPTS:
            uploads.nudge_upload(upload)
        else:
            uploads.move(upload, upload.state, Upload.State.FAILED)
    uploads.expire_uploads()


def _check(upload: Upload) -> None:
    limits, targets = site_limits(), targets_of(upload.version, upload.language)
    try:
        with default_storage.open(upload.archive_name) as file:
            report = check_bundle(open_zip(file, upload.filename, limits), targets, limits, _Progress(upload))
    except RefusalError as error:
        if uploads.move(upload, upload.state, Upload.State.REFUSED, message=str(error)):
            uploads.delete_archive(upload)
    else:
        uploads.move(upload, upload.state, Upload.State.CHECKED, report_json=report.to_json())
    logger.info("Checked the upload %s.", upload.pk)


def _store(upload: Upload) -> None:
    models = [model for model in upload.report.models if model.name in upload.names]
    try:
        with default_storage.open(upload.archive_name) as file:
            store_pictures(open_zip(file, upload.filename, site_limits()), models, _Progress(upload))
        with transaction.atomic():
            if uploads.move(upload, upload.state, Upload.State.ACCEPTED):
                board = accepting_board(upload.version, upload.language)
                for model in models:
                    submit(model, upload.names[model.name], board, upload)
                uploads.delete_archive(upload)
    except RefusalError as error:  # such as a name that was taken in the meantime
        uploads.move(upload, upload.state, Upload.State.CHECKED, message=str(error), names={})


class _Progress:
    """Shows the count on the upload's page, which also renews the lease."""

    def __init__(self, upload: Upload) -> None:
        self._row = Upload.objects.filter(pk=upload.pk, state=upload.state)
        self._next = 0.0

    def __call__(self, done: int, total: int) -> None:
        if time.monotonic() >= self._next:
            self._row.update(done=done, total=total, available_at=timezone.now() + policy.lease())
            self._next = time.monotonic() + policy.heartbeat().total_seconds() / 4
