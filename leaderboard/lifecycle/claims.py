"""Handing a model that an organiser ran to its real authors."""

from django.db import transaction
from django.db.models import QuerySet

from benchmarks.errors import RefusalError
from benchmarks.models import Benchmark
from leaderboard.accounts.email_confirmation import require_confirmed_email
from leaderboard.models import Claim, Editor, User


def claim(editor: Editor, user: User, evidence: str) -> None:
    """Record that a user says that a model is theirs. Claiming it again replaces the evidence."""
    require_confirmed_email(user)
    if not editor.unclaimed:
        raise RefusalError(f"{editor} has an owner. Ask them, or an admin, to add you.")
    Claim.objects.update_or_create(editor=editor, user=user, defaults={"evidence": evidence})


def claims_on(benchmark: Benchmark) -> QuerySet[Claim]:
    """The open claims that this benchmark's organisers may decide."""
    baselines = Editor.objects.filter(submissions__version__benchmark=benchmark, submissions__by_organiser=True)
    return Claim.objects.filter(editor__in=baselines).select_related("editor", "user").order_by("pk")


@transaction.atomic
def grant(granted: Claim) -> None:
    """Make the claimant the model's owner. Other claims to it end, and the owner can add those people."""
    if not Editor.objects.filter(pk=granted.editor_id, unclaimed=True).update(unclaimed=False):
        raise RefusalError(f"{granted.editor} has an owner already.")

    granted.editor.owners.add(granted.user)
    Claim.objects.filter(editor=granted.editor_id).delete()
