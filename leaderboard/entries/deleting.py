"""Deleting submissions and accounts."""

from django.db import transaction

from editrank.errors import RefusalError
from leaderboard.accounts.rights import Action, may, require
from leaderboard.boards.entries import lock_submission
from leaderboard.challenges.final_results import claimants_additions
from leaderboard.entries import cancelling
from leaderboard.models import Editor, Submission, Upload, User
from leaderboard.models.submissions import AN_ADMIN
from leaderboard.standings.contenders import delete_keeping_past_ranks


@transaction.atomic
def delete_as(submission: Submission, user: User) -> None:
    """Delete a submission at a user's request."""
    lock_submission(submission, even_if_final=True)
    require(user, Action.DELETE, submission)
    if reason := why_kept(submission, user):
        raise RefusalError(reason)

    delete(submission)


def why_kept(submission: Submission, user: User) -> str:
    """Say why someone who has the right to delete a submission cannot do so now. The text is empty if they can.

    A decision to hide it would go with it.
    """
    if not submission.hidden or may(user, Action.OVERRULE_ADMIN, submission):
        return ""

    if submission.hidden_by == AN_ADMIN:
        return "An admin has hidden this entry, so only an admin can delete it."
    if not may(user, Action.DECIDE, submission):
        return "The organiser has hidden this entry. Ask them to show it again, or an admin to delete it."
    return ""


@transaction.atomic
def delete(submission: Submission) -> None:
    """Delete a submission from every board. Its `Attempt` stays, so it still counts as one.

    Boards that ranked it keep a nameless `RemovedEntry`, so that their permanent links keep their ranks. Its copy
    in a challenge's final results goes with it, unless those are revealed.
    """
    lock_submission(submission, even_if_final=True)
    if cancelling.can_cancel(submission):
        cancelling.cancel(submission)

    copies = Submission.objects.filter(copy_of=submission)
    for unrevealed_copy in copies.filter(version__benchmark__final_of__revealed_at=None):
        delete(unrevealed_copy)

    for upload in submission.additions.all():
        upload.discard()

    delete_keeping_past_ranks(submission)

    # The upload's report lists the submission's files, so the report goes even if other submissions keep the upload.
    if submission.upload_id:
        upload_row = Upload.objects.filter(pk=submission.upload_id)
        upload_row.filter(submissions=None).delete()
        upload_row.update(report_json=None, summary=None)


@transaction.atomic
def delete_account(user: User) -> None:
    """Delete a user, their uploads, and the models that they alone own.

    A model with other owners stays theirs. A model's name that was ever public stays taken. What an organiser ran
    stays too, and can be claimed again. So does an entry that a team-mate sent.
    """
    other_admins = User.objects.filter(is_superuser=True, is_active=True).exclude(pk=user.pk)
    if user.is_superuser and not other_admins.exists():
        raise RefusalError("This is the site's only admin. Make another first.")

    for upload in user.uploads.all():
        upload.discard()

    # Without the upload that added them, a claimant's pictures would pass for the organiser's.
    for baseline in Submission.objects.filter(by_organiser=True, additions__owner=user, editor__owners=user):
        added_outputs = baseline.outputs.filter(added_by__in=claimants_additions(baseline), added_by__owner=user)
        added_outputs.update(asset=None, problem="was deleted with the account that added it")

    for editor in user.editors.all():
        if editor.owners.count() > 1:
            continue
        # Newest first, so that a copy in final results comes before the entry that would take it along.
        for submission in editor.submissions.filter(by_organiser=False).order_by("-pk"):
            if not _is_team_mates(submission, user):
                delete(submission)
        Editor.objects.filter(pk=editor.pk, submissions__by_organiser=True).update(unclaimed=True)
        if not editor.was_public and not editor.submissions.exists():
            editor.delete()

    Upload.objects.filter(owner=user).delete()
    user.delete()


def _is_team_mates(submission: Submission, user: User) -> bool:
    original = submission.copy_of or submission
    return original.team_id is not None and original.uploader_id not in (None, user.pk)
