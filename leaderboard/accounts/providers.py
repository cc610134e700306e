"""Signing in through another site, such as GitHub."""

from typing import Any

from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp
from django.http import Http404


class ProviderAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """A provider's routes exist even if it is not set up. allauth would then answer them with a server error."""

    def get_app(self, *arguments: Any, **options: Any) -> SocialApp:
        try:
            return super().get_app(*arguments, **options)
        except SocialApp.DoesNotExist as error:
            raise Http404("This way of signing in is not set up.") from error
