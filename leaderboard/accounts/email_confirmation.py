"""Whether a user has confirmed their email address, and whether the site insists on it."""

from allauth.account.models import EmailAddress
from django.conf import settings

from editrank.errors import RefusalError
from leaderboard.models import User


def email_is_confirmed(user: User) -> bool:
    return bool(EmailAddress.objects.filter(user=user, verified=True).exists())


def must_confirm_email(user: User) -> bool:
    """Whether the site still waits for this user to confirm an address. Staff never have to."""
    if not settings.EDITRANK_EMAIL_CHECK or user.is_staff:
        return False
    return not email_is_confirmed(user)


def require_confirmed_email(user: User) -> None:
    """Refuse a user who has yet to confirm their address."""
    if must_confirm_email(user):
        raise RefusalError(
            "Confirm your email address first, with the link that was sent to it. Your account page can send another."
        )
