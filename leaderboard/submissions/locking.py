"""Locking a submission, so that two changes to it never cross."""

from editrank.errors import RefusalError
from judging.queue.runs import lock_runs
from leaderboard.models import Submission


def lock_submission(submission: Submission, *, even_if_final: bool = False) -> Submission:
    """Lock a submission and its runs until the transaction ends. The object is refreshed in place, and returned.

    Every change to a submission starts here, so this is where one in a challenge's final results is refused.
    """
    if not even_if_final:
        submission.version.benchmark.check_not_sealed()

    still_exists = Submission.objects.select_for_update(no_key=True).filter(pk=submission.pk).exists()
    if not still_exists:
        raise RefusalError("That entry has been deleted.")

    lock_runs(submission.entries.values_list("run", flat=True))
    submission.refresh_from_db()
    return submission
