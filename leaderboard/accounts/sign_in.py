"""Signing up and in: confirming an address, and our changes to django-allauth's defaults.

Those changes keep sign-up working and honest when mail cannot be sent.
"""

import logging
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.models import EmailAddress
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp
from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest

from editrank.errors import RefusalError
from leaderboard.models import User

logger = logging.getLogger(__name__)
#: The session key that is set while the last mail for this visitor could not be sent.
MAIL_FAILED = "mail_failed"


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


def sends_mail() -> bool:
    """Whether the site has a mail server. Without one, mail is only printed in the site's log."""
    return "console" not in settings.EMAIL_BACKEND


def mail_context(request: HttpRequest) -> dict[str, bool]:
    """A context processor that tells every template whether the site sends mail."""
    return {"sends_mail": sends_mail()}


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        """Send a mail. If the server fails, keep what the person did, and note the failure for the next page."""
        session = self.request.session if self.request else {}
        try:
            super().send_mail(template_prefix, email, context)
        except OSError as error:  # smtplib's errors and time-outs are among these
            logger.error("A mail was not sent: %s", error)
            session[MAIL_FAILED] = True
        else:
            session.pop(MAIL_FAILED, None)

    def add_message(self, request: Any, level: int, message_template: str = "", *args: Any, **kwargs: Any) -> None:
        """Show one of allauth's messages, but none for signing in or out, and none that claims an unsent mail."""
        if "logged_in" in message_template or "logged_out" in message_template:
            return

        if "email_confirmation_sent" not in message_template:
            super().add_message(request, level, message_template, *args, **kwargs)
            return

        mail_failed = request.session.pop(MAIL_FAILED, False)
        if mail_failed:
            messages.error(
                request,
                "Your address is saved, but the mail to confirm it could not be sent. "
                "Check the address, and ask for another mail on your account page in a few minutes.",
            )
        elif sends_mail():
            super().add_message(request, level, message_template, *args, **kwargs)
        elif settings.EDITRANK_EMAIL_CHECK or request.resolver_match.url_name == "account_email":
            messages.info(
                request, "This site sends no mail. Its admin can find the link to confirm your address in its log."
            )


class ProviderAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """A provider's routes exist even if it is not set up. allauth would then answer them with a server error."""

    def get_app(self, *arguments: Any, **options: Any) -> SocialApp:
        try:
            return super().get_app(*arguments, **options)
        except SocialApp.DoesNotExist as error:
            raise Http404("This way of signing in is not set up.") from error
