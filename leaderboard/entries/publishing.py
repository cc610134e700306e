"""What an owner decides about a submission: publishing it, describing it, withdrawing it and sharing it."""

import secrets
from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.utils import timezone

from editrank.client.details import DETAILS, PER_EDIT_DETAILS, SINGLE_LINE_DETAILS, check_tries, clean_single_line
from editrank.errors import RefusalError
from leaderboard.accounts.rights import Action, require
from leaderboard.boards.entries import lock_submission
from leaderboard.declarations import DECLARATIONS
from leaderboard.entries.submitting import end_verification, require_pictures
from leaderboard.models import Editor, Entry, Event, Submission, User


@transaction.atomic
def publish(entry: Entry, user: User, details: Mapping[str, Any], *, consent: bool) -> None:
    """Make an entry's submission public. If it is public already, only its details are updated."""
    submission = lock_submission(entry.submission)
    require(user, Action.PUBLISH, submission)
    if submission.hidden:
        raise RefusalError(f"{submission.hidden_by.capitalize()} has hidden this entry, so it cannot be published.")
    if not consent:
        raise RefusalError("Publishing needs your consent to show the outputs, since they are the proof of the score.")

    if submission.published_at:
        update_details(submission, user, details)
        return

    require_pictures(submission)
    benchmark = submission.version.benchmark_id
    same_model = submission.editor.submissions.filter(version__benchmark=benchmark, language=submission.language)
    if hidden := same_model.filter(hidden=True).first():
        raise RefusalError(
            f"{hidden.hidden_by.capitalize()} has hidden another entry of {submission.editor} on this benchmark. "
            "Ask them to show that one again, and then publish this."
        )
    if not entry.standing_id:
        raise RefusalError("An entry can be published once it has its scores.")

    attempts = submission.editor.attempts.filter(benchmark=benchmark, language=submission.language)
    submission.attempts_before = attempts.exclude(submission=submission).count()
    submission.published_at = timezone.now()
    submission.pictures_expire_at = None
    _save_with_details(submission, details)

    Editor.objects.filter(pk=submission.editor_id).update(was_public=True)
    submission.events.create(kind=Event.Kind.PUBLISH, actor=user, created_at=submission.published_at)


@transaction.atomic
def update_details(submission: Submission, user: User, details: Mapping[str, Any]) -> None:
    """Change what the owner says of a submission.

    Once the submission has a history, a changed declaration is added to it. That also ends a verification, since
    an admin's check does not cover what is said after it.
    """
    lock_submission(submission)
    require(user, Action.DESCRIBE, submission)

    changed_declarations = [
        one.words for one in DECLARATIONS if one.key in details and details[one.key] != getattr(submission, one.key)
    ]
    if changed_declarations and submission.events.exists():
        reason = f"On {' and '.join(changed_declarations)}."
        submission.events.create(kind=Event.Kind.AMEND, actor=user, reason=reason)
        end_verification(submission, "A declaration has changed.", actor=user)

    _save_with_details(submission, details)


def _save_with_details(submission: Submission, details: Mapping[str, Any]) -> None:
    for key, value in details.items():
        if key in SINGLE_LINE_DETAILS:
            setattr(submission, key, clean_single_line(value, key))
        elif key in DETAILS:
            setattr(submission, key, value)

    check_tries(vars(submission))

    # An organiser who has published a baseline need not know the answers.
    if submission.published_at and not submission.by_organiser:
        for declaration in DECLARATIONS:
            if declaration.required and declaration.answer(submission) is None:
                raise RefusalError(f"A published entry must say {declaration.words} ({declaration.key}).")

    submission.save()


def suggested_details(submission: Submission, user: User) -> dict[str, Any]:
    """Starting values for a first publication, from the model's last one that the user owns.

    The declarations, the label, the time and the cost belong to one submission, and are asked anew. The organisation
    may come from a private submission too, since most checkpoints are never published.
    """
    if submission.events.exists():
        return {}

    suggestions = {}
    others = Submission.objects.owned_by(user).filter(editor=submission.editor).exclude(pk=submission.pk)

    last_published = others.exclude(published_at=None).order_by("published_at").last()
    if last_published:
        asked_anew = {*SINGLE_LINE_DETAILS, *PER_EDIT_DETAILS, *(declaration.key for declaration in DECLARATIONS)}
        for key in DETAILS:
            if key not in asked_anew:
                suggestions[key] = getattr(submission, key) or getattr(last_published, key)

    last_with_organisation = others.exclude(organisation="").order_by("pk").last()
    if last_with_organisation:
        suggestions["organisation"] = submission.organisation or last_with_organisation.organisation
    return suggestions


@transaction.atomic
def withdraw(submission: Submission, user: User) -> None:
    """Make a published submission private again."""
    lock_submission(submission)
    require(user, Action.WITHDRAW, submission)
    if not submission.published_at:
        return

    submission.published_at = None
    submission.save(update_fields=["published_at"])
    submission.events.create(kind=Event.Kind.WITHDRAW, actor=user)


@transaction.atomic
def set_review_link(submission: Submission, user: User, *, on: bool) -> None:
    """Make or end the secret link that shows a private submission to reviewers. Making it again keeps the link."""
    require(user, Action.SHARE, submission)
    if on:
        lock_submission(submission)
        submission.review_key = submission.review_key or secrets.token_urlsafe(24)
    else:
        submission.review_key = None
    submission.save(update_fields=["review_key"])
