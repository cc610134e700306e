"""Keeping a judge to the server that gave its stored verdicts.

The address is no part of a fingerprint, because servers move. But another server may have another model under the same
name, so a person must vouch for a new address before its verdicts join the stored ones.
"""

from django.db import transaction
from django.db.models import QuerySet

from editrank.judges.base import JudgeUnavailableError, Remote
from judging.models import Judge, ServerAddress


def is_new_address(judge: Judge, backend: Remote) -> bool:
    """Say whether the address needs a person's approval. A judge that has never answered may start at any address."""
    accepted = set(judge.addresses.filter(accepted=True).values_list("digest", flat=True))
    return bool(accepted) and backend.address_digest not in accepted and not backend.address_accepted


def check_address(judge: Judge, backend: Remote) -> None:
    """Refuse a new address, and record it so that an admin can accept it."""
    if is_new_address(judge, backend):
        address, _ = judge.addresses.get_or_create(digest=backend.address_digest)
        prefix = backend.settings_prefix
        raise JudgeUnavailableError(
            f"{judge.name}'s stored verdicts came from another address than this one ({address}). If the same model "
            f"answers there, set {prefix}ACCEPT_ADDRESS=true, or accept it in the admin under Server addresses. "
            f"If it is another model, set {prefix}REVISION to start a new board."
        )


def record_address(judge: Judge, backend: Remote) -> None:
    """Store the address as accepted, unless it needs a person's approval.

    Call this only once the server has answered, so that a mistyped address never becomes the judge's first.
    """
    if judge.addresses.filter(digest=backend.address_digest, accepted=True).exists():
        return

    with transaction.atomic():
        # Without this lock, two workers could each store their own address as the first.
        Judge.objects.select_for_update(no_key=True).get(pk=judge.pk)
        if not is_new_address(judge, backend):
            judge.addresses.update_or_create(digest=backend.address_digest, defaults={"accepted": True})

    check_address(judge, backend)


def accept_addresses(addresses: QuerySet[ServerAddress]) -> int:
    """Accept the addresses, and return how many were waiting."""
    return addresses.filter(accepted=False).update(accepted=True)
