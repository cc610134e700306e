"""Stopping, resuming and deleting entries, and deleting accounts."""

from django.db import transaction

from benchmarks.errors import RefusalError
from judging.models import Job, Run
from judging.queue import runs
from leaderboard.accounts import quotas
from leaderboard.models import Entry, Submission, Upload, User
from leaderboard.models.submissions import MODERATE
from leaderboard.submissions.locking import lock_submission
from leaderboard.submissions.submitting import queue_on_latest
from leaderboard.uploads import receiving


def can_cancel(submission: Submission) -> bool:
    return not submission.cancelled and not submission.entries.filter(standings__isnull=False).exists()


@transaction.atomic
def cancel(submission: Submission) -> None:
    """The files stay, and the day's quota gets the entry back."""
    if not can_cancel(lock_submission(submission)):
        raise RefusalError("Only an entry that is still waiting for its first scores can be cancelled.")
    submission.cancelled = True
    submission.save(update_fields=["cancelled"])
    runs.cancel_runs(submission.entries.values_list("run", flat=True))
    answered = Job.objects.filter(run__entry__submission=submission, verdict__isnull=False)
    quotas.refund(submission, scores_seen=answered.exists())


@transaction.atomic
def retry(entry: Entry, user: User) -> None:
    """Resumes a cancelled entry, or tries again what the judge failed on."""
    if (submission := lock_submission(entry.submission)).cancelled:
        quotas.charge(submission, user)
        submission.cancelled = False
        submission.save(update_fields=["cancelled"])
        queue_on_latest(submission)
    elif Run.objects.filter(pk=entry.run_id, state=Run.State.FAILED).exists():
        Entry.objects.filter(pk=entry.pk).update(mail_due=True)
        runs.retry_run(entry.run)
    else:
        raise RefusalError("Nothing of this entry has failed or been cancelled.")


@transaction.atomic
def delete_as(submission: Submission, user: User) -> None:
    """An owner cannot delete a hidden entry, since the admin's decision would go with it."""
    if lock_submission(submission).hidden and not user.has_perm(MODERATE):
        raise RefusalError("An admin has hidden this entry, so only an admin can delete it.")
    delete(submission)


@transaction.atomic
def delete(submission: Submission) -> None:
    """From every board. That it was an attempt is remembered."""
    if can_cancel(lock_submission(submission)):
        cancel(submission)
    for upload in submission.additions.all():
        receiving.discard(upload)
    run_ids = list(submission.entries.values_list("run", flat=True))
    submission.delete()
    Run.objects.filter(pk__in=run_ids).delete()

    # The upload's report lists the entry's files.
    if submission.upload_id:
        made_by = Upload.objects.filter(pk=submission.upload_id)
        made_by.filter(submissions=None).delete()
        made_by.update(report_json=None, summary=None)


@transaction.atomic
def delete_account(user: User) -> None:
    """Models with other owners stay theirs. A name that was ever public stays taken."""
    if user.is_superuser and not User.objects.filter(is_superuser=True, is_active=True).exclude(pk=user.pk).exists():
        raise RefusalError("This is the site's only admin. Make another first.")
    for upload in user.uploads.all():
        receiving.discard(upload)
    for editor in user.editors.all():
        if editor.owners.count() == 1:
            for submission in editor.submissions.all():
                delete(submission)
            if not editor.was_public:
                editor.delete()
    Upload.objects.filter(owner=user).delete()
    user.delete()
