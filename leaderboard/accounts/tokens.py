"""API tokens. They are long and random, so a plain hash keeps them safe."""

import hashlib
import secrets
from datetime import timedelta

from django.utils import timezone

from benchmarks.errors import RefusalError
from leaderboard.models import ApiToken, User

MAX_TOKENS = 20


def create_token(user: User, name: str) -> tuple[ApiToken, str]:
    """With its secret, which cannot be had again."""
    if user.tokens.count() >= MAX_TOKENS:
        raise RefusalError(f"You have {MAX_TOKENS} tokens. Revoke one first.")
    secret = f"er_{secrets.token_urlsafe(32)}"
    return user.tokens.create(name=name, start=secret[:8], sha256=_hash(secret)), secret


def user_for_token(secret: str) -> User | None:
    if not (
        token := ApiToken.objects.select_related("user").filter(sha256=_hash(secret), user__is_active=True).first()
    ):
        return None
    if not token.used_at or token.used_at < timezone.now() - timedelta(hours=1):
        ApiToken.objects.filter(pk=token.pk).update(used_at=timezone.now())
    return token.user


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class RevokeWithPassword:
    """A password validator that accepts any password. Django tells its validators of every change of one.

    Whoever knew the old password could have made a token.
    """

    def validate(self, password: str, user: User | None = None) -> None:
        pass

    def password_changed(self, password: str, user: User | None = None) -> None:
        ApiToken.objects.filter(user=user).delete()

    def get_help_text(self) -> str:
        return "A new password revokes the account's API tokens."
