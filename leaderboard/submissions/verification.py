"""Ending an admin's verification, when what the admin checked has changed."""

from leaderboard.models import Event, Submission, User


def end_verification(submission: Submission, reason: str, actor: User | None = None) -> None:
    """Take the verified mark off a submission, and put the reason in its history. Without a mark, do nothing."""
    if not submission.verified:
        return

    submission.verified = False
    submission.save(update_fields=["verified"])
    submission.events.create(kind=Event.Kind.UNVERIFY, actor=actor, reason=reason)
