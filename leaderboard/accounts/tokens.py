"""Making and checking API tokens. Only a hash of each is stored. They are long and random, so a plain hash is safe."""

import hashlib
import secrets
from datetime import timedelta

from django.utils import timezone

from editrank.errors import RefusalError
from leaderboard.models import ApiToken, User

MAX_TOKENS = 20
#: A token's last use is noted at most this often, so that most requests write nothing.
_USE_NOTED_EVERY = timedelta(hours=1)


def create_token(user: User, name: str) -> tuple[ApiToken, str]:
    """Make a token, and return it with its secret. The secret cannot be looked up later."""
    if user.tokens.count() >= MAX_TOKENS:
        raise RefusalError(f"You have {MAX_TOKENS} tokens. Revoke one first.")

    secret = f"er_{secrets.token_urlsafe(32)}"
    token = user.tokens.create(name=name, start=secret[:8], sha256=_hash(secret))
    return token, secret


def user_for_token(secret: str) -> User | None:
    """The active user whose token has this secret, if there is one."""
    token = ApiToken.objects.select_related("user").filter(sha256=_hash(secret), user__is_active=True).first()
    if token is None:
        return None

    if not token.used_at or token.used_at < timezone.now() - _USE_NOTED_EVERY:
        ApiToken.objects.filter(pk=token.pk).update(used_at=timezone.now())
    return token.user


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class RevokeWithPassword:
    """Revoke a user's tokens when their password changes, since whoever knew the old one could have made a token.

    It is a password validator that accepts any password, because Django tells its validators of every change.
    """

    def validate(self, password: str, user: User | None = None) -> None:
        pass

    def password_changed(self, password: str, user: User | None = None) -> None:
        ApiToken.objects.filter(user=user).delete()

    def get_help_text(self) -> str:
        return "A new password revokes the account's API tokens."
