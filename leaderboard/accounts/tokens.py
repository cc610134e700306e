"""Accounts for scripts: making and checking API tokens, and adding a user from the command line.

Only a hash of each token is stored. They are long and random, so a plain hash is safe.
"""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from allauth.account.models import EmailAddress
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from benchmarks.models import Benchmark, Membership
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


@dataclass(frozen=True)
class Account:
    username: str
    #: False if the user was there already.
    created: bool
    token: str
    password: str | None


@transaction.atomic
def add_user(username: str, email: str, *, with_password: bool, may_host: bool, organises: Sequence[str]) -> Account:
    """Make a user, or find one, and give them a new token. An existing user's address and password never change."""
    user = User.objects.filter(username__iexact=username).first()
    created = user is None
    if user and email and email.lower() != user.email.lower():
        raise RefusalError(f"{user.username} exists with another address. Leave out --email, or choose another name.")

    password = secrets.token_urlsafe(12) if with_password and created else None
    user = user or _new_user(username, email, password)

    if may_host:
        User.objects.filter(pk=user.pk).update(may_host=True)
    for slug in organises:
        benchmark = Benchmark.objects.filter(slug=slug).first()
        if benchmark is None:
            raise RefusalError(f"There is no benchmark '{slug}'.")
        benchmark.check_not_sealed()
        benchmark.memberships.update_or_create(user=user, defaults={"role": Membership.Role.ORGANISER})

    _, token = create_token(user, "Made by add_user")
    return Account(user.username, created, token, password)


def _new_user(username: str, email: str, password: str | None) -> User:
    if settings.EDITRANK_EMAIL_CHECK and not email:
        raise RefusalError("This site takes uploads only from users with a confirmed address. Give one with --email.")
    if email and EmailAddress.objects.filter(email__iexact=email, verified=True).exists():
        raise RefusalError(f"Another user has the address {email}.")

    user = User(username=username, email=email.lower())
    user.set_password(password)
    try:
        user.full_clean()
    except ValidationError as error:
        raise RefusalError(error.messages[0]) from error

    user.save()
    if email:
        EmailAddress.objects.create(user=user, email=user.email, verified=True, primary=True)
    return user
