"""An owner's say over who sees an entry."""

import secrets
from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.utils import timezone

from benchmarks.errors import RefusalError
from leaderboard.models import Editor, Entry, Event, Submission, User
from leaderboard.models.submissions import DETAILS
from leaderboard.submissions.locking import lock_submission

DECLARATIONS = {
    "rewritten": "whether the instructions were rewritten",
    "trained_on": "whether the model was trained on this benchmark",
}


@transaction.atomic
def publish(entry: Entry, user: User, details: Mapping[str, Any], *, consent: bool) -> None:
    submission = lock_submission(entry.submission)
    if submission.hidden:
        raise RefusalError("An admin has hidden this entry, so it cannot be published.")
    if not consent:
        raise RefusalError("Publishing needs your consent to show the outputs, since they are the proof of the score.")
    if submission.published_at:
        update_details(submission, user, details)
        return
    alike = submission.editor.submissions.filter(version__benchmark=submission.version.benchmark_id)
    if alike.filter(hidden=True, language=submission.language).exists():
        raise RefusalError(
            f"An admin has hidden another entry of {submission.editor} on this benchmark. "
            "Ask the admins to show or delete that one, and then publish this."
        )
    if not entry.standing_id:
        raise RefusalError("An entry can be published once it has its scores.")
    attempts = submission.editor.attempts.filter(
        benchmark=submission.version.benchmark_id, language=submission.language
    )
    submission.published_at, submission.attempts_before = (
        timezone.now(),
        attempts.exclude(submission=submission).count(),
    )
    _save(submission, details)
    Editor.objects.filter(pk=submission.editor_id).update(was_public=True)
    submission.events.create(kind=Event.Kind.PUBLISH, actor=user, created_at=submission.published_at)


@transaction.atomic
def update_details(submission: Submission, user: User, details: Mapping[str, Any]) -> None:
    """A changed declaration goes on the record. An admin's check does not cover what is said after it."""
    lock_submission(submission)
    changed = [key for key in DETAILS if key in details and details[key] != getattr(submission, key)]
    if submission.events.exists() and (declared := [DECLARATIONS[key] for key in changed if key in DECLARATIONS]):
        submission.events.create(kind=Event.Kind.AMEND, actor=user, reason=f"On {' and '.join(declared)}.")
        if submission.verified:
            submission.verified = False
            submission.events.create(kind=Event.Kind.UNVERIFY, actor=user, reason="A declaration has changed.")
    _save(submission, details)


def _save(submission: Submission, details: Mapping[str, Any]) -> None:
    for key in details.keys() & DETAILS:
        setattr(submission, key, details[key])
    for key, words in DECLARATIONS.items():
        if submission.published_at and getattr(submission, key) is None:
            raise RefusalError(f"A published entry must say {words} ({key}).")
    submission.save()


def suggested_details(submission: Submission) -> dict[str, Any]:
    """What was said of the model last time. The declarations are asked anew."""
    if submission.events.exists():
        return {}
    earlier = submission.editor.submissions.exclude(published_at=None).order_by("published_at").last()
    return {
        key: getattr(submission, key) or getattr(earlier, key) for key in DETAILS if earlier and key not in DECLARATIONS
    }


@transaction.atomic
def withdraw(submission: Submission, user: User) -> None:
    if lock_submission(submission).published_at:
        submission.published_at = None
        submission.save(update_fields=["published_at"])
        submission.events.create(kind=Event.Kind.WITHDRAW, actor=user)


@transaction.atomic
def set_review_link(submission: Submission, *, on: bool) -> None:
    """Makes or ends the link for reviewers."""
    submission.review_key = (lock_submission(submission).review_key or secrets.token_urlsafe(24)) if on else None
    submission.save(update_fields=["review_key"])
