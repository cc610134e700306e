"""Where we depart from django-allauth's defaults."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.conf import settings


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def add_message(self, request: Any, level: int, message_template: str = "", *args: Any, **kwargs: Any) -> None:
        """Signing in and out speak for themselves, and mail that went to the console has reached nobody."""
        silent = ["logged_in", "logged_out"]
        if "console" in settings.EMAIL_BACKEND and not settings.EDITRANK_EMAIL_CHECK:
            silent.append("email_confirmation_sent")
        if not any(name in message_template for name in silent):
            super().add_message(request, level, message_template, *args, **kwargs)
