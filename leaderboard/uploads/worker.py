"""The intake worker's two jobs: check an upload, and store it once its owner has confirmed."""

import logging

from django.db import transaction
from django.utils import timezone

from benchmarks.errors import RefusalError
from benchmarks.storage import StorageError
from judging.queue import leases, policy
from leaderboard.boards.outputs import store_outputs
from leaderboard.intake.check import check_bundle
from leaderboard.intake.report import Report
from leaderboard.intake.summary import summary
from leaderboard.models import Submission, Upload
from leaderboard.submissions import submitting
from leaderboard.submissions.copies import flag_copies_in_upload
from leaderboard.submissions.model_names import name_key
from leaderboard.uploads import archives, receiving
from leaderboard.uploads.background import ProgressReporter, WorkGoneError, change_state, giving_back_after_outage
from leaderboard.uploads.expected_files import expected_of_upload, site_limits

logger = logging.getLogger(__name__)


def process_upload(upload_id: str) -> None:
    rows = Upload.objects.filter(pk=upload_id, state__in=Upload.BUSY)
    if leases.claim(rows) and (upload := rows.first()):
        try:
            with giving_back_after_outage(upload):
                (_check if upload.state == Upload.State.CHECKING else _store)(upload)
        except (OSError, StorageError, WorkGoneError):
            if rows.filter(state=upload.state).exists():  # or else its owner has discarded it
                raise


def sweep_uploads() -> None:
    for upload in Upload.objects.filter(state__in=Upload.BUSY, available_at__lte=timezone.now()):
        if upload.attempts < policy.MAX_ATTEMPTS:
            archives.wake_intake_worker(upload)
        else:
            change_state(upload, upload.state, Upload.State.FAILED)
    receiving.expire_uploads()


def _check(upload: Upload) -> None:
    limits = site_limits()
    try:
        with ProgressReporter(upload) as working, archives.open_upload(upload) as bundle:
            report = check_bundle(bundle, expected_of_upload(upload), limits, working.count)
        if upload.adds_to:
            _keep_one_model(report, upload.adds_to)
        for model in report.models:
            flag_copies_in_upload(model, upload)
    except RefusalError as error:
        if change_state(upload, upload.state, Upload.State.REFUSED, message=str(error)):
            archives.delete_archive(upload)
    else:
        change_state(upload, upload.state, Upload.State.CHECKED, report_json=report.to_json(), summary=summary(report))
    logger.info("Checked the upload %s.", upload.pk, extra={"upload": str(upload.pk)})


def _keep_one_model(report: Report, submission: Submission) -> None:
    names = {submission.editor.key, name_key(submission.folder)}
    report.models = [one for one in report.models if name_key(one.name) in names] or report.models
    if len(report.models) > 1:
        raise RefusalError(f"The upload holds several models, and none is called {submission.editor}. Send only one.")


def _store(upload: Upload) -> None:
    models = [model for model in upload.report.models if model.name in upload.names and model.matched]
    try:
        with ProgressReporter(upload) as working, archives.open_upload(upload) as bundle:
            store_outputs(bundle, models, upload.version.protocol.medium, working.count)
        with transaction.atomic():
            if change_state(upload, upload.state, Upload.State.ACCEPTED):
                for model in models:
                    if upload.adds_to:
                        submitting.add_outputs(upload.adds_to, model, upload)
                    else:
                        language = model.language or upload.language
                        submitting.submit(model, upload.names[model.name], upload.version, language, upload)
                archives.delete_archive(upload)
    except RefusalError as error:  # such as a name that was taken in the meantime
        change_state(upload, upload.state, Upload.State.CHECKED, message=str(error), names={})
