"""Keeping a submission's earlier names and details, so that a past table shows it as it was cited."""

from copy import copy
from datetime import datetime

from django.db.models import Q, QuerySet

from leaderboard.models import Editor, Event, PastDetails, Submission

#: The fields of a submission that a table shows, or is filtered by.
_SHOWN = (
    "label",
    "organisation",
    "rewritten",
    "trained_on",
    "weights_url",
    "size",
    "paradigm",
    "verified",
    "by_organiser",
    "attempts_before",
)


def ever_public() -> QuerySet[Submission]:
    """The submissions that a past table may show."""
    withdrawn = Event.objects.filter(kind=Event.Kind.WITHDRAW).values("submission")
    return Submission.objects.filter(Q(published_at__isnull=False) | Q(pk__in=withdrawn))


def remember(submissions: QuerySet[Submission]) -> None:
    """Store what tables show of these submissions. Call this just before changing that with `update`."""
    PastDetails.objects.bulk_create(
        PastDetails(
            submission=submission,
            editor_id=submission.editor_id,
            editor_name=submission.editor.name,
            details=_shown_details(submission),
        )
        for submission in submissions.filter(pk__in=ever_public()).select_related("editor")
    )


def remember_before_saving(changed: Submission | Editor) -> None:
    """Store what tables show of the submissions that saving this would change."""
    if changed.pk is None:
        return

    if isinstance(changed, Editor):
        remember(Submission.objects.filter(editor=changed.pk).exclude(editor__name=changed.name))
    else:
        remember(Submission.objects.filter(pk=changed.pk).exclude(editor=changed.editor_id, **_shown_details(changed)))


def _shown_details(submission: Submission) -> dict[str, object]:
    return {name: getattr(submission, name) for name in _SHOWN}


def details_at(submission: Submission, time: datetime) -> PastDetails | None:
    """What was stored of a submission as it was at that time. It is None if nothing has changed since."""
    return next((past for past in submission.past_details.all() if past.until > time), None)


def described_by(submission: Submission, past: PastDetails | None) -> Submission:
    """A copy of a submission with its past name and details. It is for showing, and must never be saved."""
    described = copy(submission)
    if past:
        described.editor = copy(submission.editor)
        described.editor.name = past.editor_name
        for name, value in past.details.items():
            setattr(described, name, Submission._meta.get_field(name).to_python(value))  # type: ignore[union-attr]
    return described
