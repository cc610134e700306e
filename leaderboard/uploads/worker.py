"""The intake worker's two jobs: check an upload, and store it once its owner has confirmed."""

import logging
from dataclasses import asdict

from django.db import transaction
from django.utils import timezone

from benchmarks.storage import StorageError
from editrank.client.recorded import recorded_time_and_cost, runs_for_a_site
from editrank.errors import RefusalError
from editrank.outputs.check import check_bundle
from editrank.outputs.report import ModelReport, Report, summary
from editrank.text import name_key
from judging.queue import leases, policy
from leaderboard.entries import quotas, submitting
from leaderboard.entries.baselines import check_all_used, note_completions, publish_baselines
from leaderboard.models import Submission, Upload, User
from leaderboard.uploads import receiving
from leaderboard.uploads.background import ProgressReporter, WorkGoneError, change_state, giving_back_after_outage
from leaderboard.uploads.expected_files import expected_of_upload, limits_of

logger = logging.getLogger(__name__)


def process_upload(upload_id: str) -> None:
    """Claim an upload, and check it or store it, as its state asks."""
    rows = Upload.objects.filter(pk=upload_id, state__in=Upload.BUSY)
    if not leases.claim(rows):
        return

    upload = rows.first()
    if upload is None:
        return

    try:
        with giving_back_after_outage(upload):
            if upload.state == Upload.State.CHECKING:
                _check(upload)
            else:
                _store(upload)
    except (OSError, StorageError, WorkGoneError):
        # These errors are expected if the owner has discarded the upload in the meantime.
        if rows.filter(state=upload.state).exists():
            raise


def sweep_uploads() -> None:
    """Wake a worker for each upload that nobody holds, fail those with no attempt left, and discard old ones."""
    for upload in Upload.objects.filter(state__in=Upload.BUSY, available_at__lte=timezone.now()):
        if upload.attempts < policy.MAX_ATTEMPTS:
            receiving.wake_intake_worker(upload)
        else:
            change_state(upload, upload.state, Upload.State.FAILED)

    receiving.expire_uploads()


def _check(upload: Upload) -> None:
    try:
        report = _make_report(upload)
    except RefusalError as error:
        if change_state(upload, upload.state, Upload.State.REFUSED, message=str(error)):
            upload.delete_archive()
    else:
        change_state(upload, upload.state, Upload.State.CHECKED, report_json=asdict(report), summary=summary(report))

    logger.info("Checked the upload %s.", upload.pk, extra={"upload": str(upload.pk)})


def _make_report(upload: Upload) -> Report:
    with ProgressReporter(upload) as progress, receiving.open_upload(upload) as bundle:
        report = check_bundle(bundle, expected_of_upload(upload), limits_of(upload), progress.count)
        report = runs_for_a_site(report)

    if upload.adds_to:
        _keep_one_model(report, upload.adds_to)
    if upload.baselines is not None:
        check_all_used(upload.baselines, [model.name for model in report.models])
        note_completions(report, upload.baselines, upload.version)
        return report  # No copies are flagged: an organiser may well send the same outputs again, with better details.

    for model in report.models:
        submitting.flag_copies_in_upload(model, upload)
    return report


def _keep_one_model(report: Report, submission: Submission) -> None:
    """Cut the report down to the model that the upload adds to. A lone model is taken whatever its name."""
    own_names = {submission.editor.key, name_key(submission.folder)}
    matching_models = [model for model in report.models if name_key(model.name) in own_names]
    if matching_models:
        for model in report.models:
            if model not in matching_models:
                report.notices.append(f"{model.name} is left out, because this upload adds to {submission.editor}.")
        report.models = matching_models

    if len(report.models) > 1:
        raise RefusalError(f"The upload holds several models, and none is called {submission.editor}. Send only one.")


def _store(upload: Upload) -> None:
    models = [model for model in upload.report.models if model.name in upload.names and model.matched]
    try:
        with ProgressReporter(upload) as progress, receiving.open_upload(upload) as bundle:
            submitting.store_outputs(bundle, models, upload.version.protocol.medium, progress.count)
            recorded = [recorded_time_and_cost(bundle, model) for model in models]
        _accept(upload, models, recorded)
    except RefusalError as error:
        # For example, a name was taken in the meantime. The owner is asked to confirm again.
        change_state(upload, upload.state, Upload.State.CHECKED, message=str(error), names={})


@transaction.atomic
def _accept(upload: Upload, models: list[ModelReport], recorded: list[dict[str, float]]) -> None:
    """Submit each model, unless the upload was discarded or another worker has accepted it.

    Only a new, private entry takes its `recorded` time and cost, so that its owner sees them before anyone else.
    """
    if not change_state(upload, upload.state, Upload.State.ACCEPTED):
        return

    if upload.baselines is not None:
        publish_baselines(models, upload.names, upload.baselines, upload.version, upload.language, upload)
    else:
        _submit(upload, models, recorded)
    upload.delete_archive()


def _submit(upload: Upload, models: list[ModelReport], recorded: list[dict[str, float]]) -> None:
    # Several of one person's uploads may each have fitted when they were confirmed, so they take turns here.
    # An addition takes no turn, because its submission must be locked before its owner.
    users = User.objects.all() if upload.adds_to else User.objects.select_for_update()
    if not upload.is_organisers:
        quotas.check_room_for(users.get(pk=upload.owner_id), models)

    for model, details in zip(models, recorded, strict=True):
        if upload.adds_to:
            submitting.add_outputs(upload.adds_to, model, upload)
        else:
            language = model.language or upload.language
            submitting.submit(model, upload.names[model.name], upload.version, language, upload, **details)
