"""The rule for a submission whose pictures were deleted after the retention period."""

from editrank.errors import RefusalError
from leaderboard.models import Submission


def require_pictures(submission: Submission) -> None:
    """Refuse anything that would show or judge the submission's outputs, if they are gone."""
    if submission.pictures_deleted:
        raise RefusalError("This entry's pictures were deleted after the retention period. Upload them as a new entry.")
