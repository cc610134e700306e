"""Handing a model that an organiser ran to its real authors. The model exists on that benchmark alone."""

from django.db import transaction
from django.db.models import QuerySet

from benchmarks.models import Benchmark
from editrank.errors import RefusalError
from leaderboard.accounts.rights import Action, require
from leaderboard.accounts.sign_in import require_confirmed_email
from leaderboard.models import Claim, Editor, User


def claim(editor: Editor, user: User, evidence: str) -> None:
    """Record that a user says that a model is theirs. Claiming it again replaces the evidence."""
    require_confirmed_email(user)
    if not editor.unclaimed:
        raise RefusalError(f"{editor} has an owner. Ask them, or an admin, to add you.")
    Claim.objects.update_or_create(editor=editor, user=user, defaults={"evidence": evidence})


def claims_on(benchmark: Benchmark) -> QuerySet[Claim]:
    """The open claims that this benchmark's organisers may decide."""
    return Claim.objects.filter(editor__benchmark=benchmark).select_related("editor", "user").order_by("pk")


@transaction.atomic
def decide(benchmark: Benchmark, claim_id: int, decider: User, *, grant: bool) -> Claim:
    """Decline a claim, or make the claimant the model's owner. Other claims then end, and the owner can invite them."""
    require(decider, Action.CHANGE_PEOPLE, benchmark)
    decided = claims_on(benchmark).filter(pk=claim_id).first()
    if decided is None:
        raise RefusalError("That claim has been decided already.")
    if not grant:
        decided.delete()
        return decided

    if not Editor.objects.filter(pk=decided.editor_id, unclaimed=True).update(unclaimed=False):
        raise RefusalError(f"{decided.editor} has an owner already.")
    decided.editor.owners.add(decided.user)
    decided.editor.claims.all().delete()
    return decided
