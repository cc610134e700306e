"""What holds for every route of the API: tokens, paging, parsing, validation and the shape of errors.

DRF's settings name these, so this module must import none of DRF's views.
"""

import io
from typing import IO, Any

from django.conf import settings
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import authentication, exceptions, pagination, parsers, serializers
from rest_framework.response import Response

from editrank.errors import RefusalError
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


class Pagination(pagination.PageNumberPagination):
    page_size = 100
    max_page_size = 1000
    page_size_query_param = "page_size"


class SmallJSONParser(parsers.JSONParser):
    """A JSON parser with a limit on the size of the body. DRF's own would read a body of any size."""

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        body = stream.read(limit + 1)
        if len(body) > limit:
            raise exceptions.ParseError(f"A JSON body can have at most {limit:,} bytes.")

        try:
            return super().parse(io.BytesIO(body), media_type, parser_context)
        except (RecursionError, LookupError) as error:
            raise exceptions.ParseError("The JSON is nested too deeply, or in an unknown encoding.") from error


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Give every error a `detail` that a person can read. An error about fields also lists them under `fields`."""
    # DRF imports this module while it loads its views, so importing these at the top would make a circle.
    from rest_framework.views import exception_handler

    from leaderboard.accounts.rate_limits import RateLimitError
    from leaderboard.accounts.rights import NotAllowedError

    if isinstance(error, RateLimitError):
        return Response({"detail": str(error)}, status=429, headers={"Retry-After": str(error.seconds)})
    if isinstance(error, NotAllowedError):
        return Response({"detail": _valid_text(error)}, status=403)
    if isinstance(error, RefusalError):
        return Response({"detail": _valid_text(error)}, status=400)

    response = exception_handler(error, context)
    if response is None:
        return None

    if isinstance(error, exceptions.ValidationError) and isinstance(error.detail, dict):
        fields = {_valid_text(name): _join_messages(messages) for name, messages in error.detail.items()}
        detail = " ".join(f"{name}: {text}" for name, text in fields.items())
        response.data = {"detail": detail, "fields": fields}
    else:
        response.data = {"detail": _join_messages(response.data)}
    return response


def _join_messages(detail: Any) -> str:
    """Join DRF's nested lists and dictionaries of messages into one string."""
    if isinstance(detail, dict):
        detail = list(detail.values())
    if isinstance(detail, list):
        return " ".join(_join_messages(item) for item in detail)
    return _valid_text(detail)


def _valid_text(value: object) -> str:
    """Replace whatever UTF-8 cannot encode. A message may quote what was sent, which need not be valid text."""
    return str(value).encode(errors="replace").decode()


# The base of serializers that are not tied to a model.
class PlainSerializer(serializers.Serializer[Any]):
    pass


def validated_data(kind: type[serializers.Serializer[Any]], data: Any, **options: Any) -> dict[str, Any]:
    """Validate `data` with the serializer class `kind`. Invalid data ends the request with a 400."""
    serializer = kind(data=data, **options)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)
