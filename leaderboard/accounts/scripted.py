"""Making an account from the command line."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from allauth.account.models import EmailAddress
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction

from benchmarks.models import Benchmark, Membership
from editrank.errors import RefusalError
from leaderboard.accounts import tokens
from leaderboard.models import User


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

    _, token = tokens.create_token(user, "Made by add_user")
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
