"""Locking a submission, so that two changes to it never cross."""

from benchmarks.errors import RefusalError
from judging.queue.runs import lock_runs
from leaderboard.models import Submission


def lock_submission(submission: Submission) -> Submission:
    """Lock a submission and its runs until the transaction ends. The object is refreshed in place, and returned."""
    still_exists = Submission.objects.select_for_update(no_key=True).filter(pk=submission.pk).exists()
    if not still_exists:
        raise RefusalError("That entry has been deleted.")

    lock_runs(submission.entries.values_list("run", flat=True))
    submission.refresh_from_db()
    return submission
