"""Cancelling the judging of a submission, and retrying it after a cancellation or a failure."""

from django.db import transaction

from editrank.errors import RefusalError
from judging.models import Job, Run
from judging.queue import runs
from leaderboard.accounts.rights import Action, require
from leaderboard.boards.entries import lock_submission
from leaderboard.challenges import rules
from leaderboard.entries import quotas
from leaderboard.entries.submitting import queue_on_latest, require_pictures
from leaderboard.models import Entry, Submission, User


def can_cancel(submission: Submission) -> bool:
    """Whether a submission is still waiting for its first scores."""
    if submission.cancelled or submission.version.benchmark.sealed:
        return False
    return not submission.entries.filter(standings__isnull=False).exists()


def cancel_as(submission: Submission, user: User) -> None:
    require(user, Action.CANCEL, submission)
    cancel(submission)


@transaction.atomic
def cancel(submission: Submission) -> None:
    """Stop judging a submission. Its files stay, and the day's quota gets the entry back."""
    lock_submission(submission)
    if not can_cancel(submission):
        raise RefusalError("Only an entry that is still waiting for its first scores can be cancelled.")

    submission.cancelled = True
    submission.save(update_fields=["cancelled"])
    runs.cancel_runs(submission.entries.values_list("run", flat=True))

    answered_jobs = Job.objects.filter(run__entry__submission=submission, verdict__isnull=False)
    quotas.refund(submission, scores_seen=answered_jobs.exists())


@transaction.atomic
def retry(entry: Entry, user: User) -> None:
    """Resume a cancelled entry, or try again what the judge failed on. Only resuming is charged to the quota."""
    submission = lock_submission(entry.submission, even_if_final=True)
    require(user, Action.RETRY, submission)
    require_pictures(submission)

    if submission.cancelled:
        rules.check_open(submission.version.benchmark)
        quotas.charge(submission, user)
        submission.cancelled = False
        submission.save(update_fields=["cancelled"])
        queue_on_latest(submission)
    elif Run.objects.filter(pk=entry.run_id, state=Run.State.FAILED).exists():
        Entry.objects.filter(pk=entry.pk).update(mail_due=True)
        runs.retry_run(entry.run)
    else:
        raise RefusalError("Nothing of this entry has failed or been cancelled.")
