"""Signing in to the API with a token."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import authentication, exceptions

from leaderboard.accounts import tokens
from leaderboard.models import User


class TokenAuthentication(authentication.BaseAuthentication):
    """Accepts the header "Authorization: Bearer <secret>", or "Token" in place of "Bearer"."""

    def authenticate(self, request: Any) -> tuple[User, None] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() not in ("bearer", "token"):
            return None

        user = tokens.user_for_token(secret.strip())
        if user is None:
            raise exceptions.AuthenticationFailed("This token is unknown or revoked. Make one on your account page.")
        return user, None

    def authenticate_header(self, request: Any) -> str:
        return "Bearer"


class TokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    """Describes token authentication in the API's schema. Defining the class registers it."""

    target_class = TokenAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
