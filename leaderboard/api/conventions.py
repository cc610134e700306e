"""What holds for every route. DRF's settings name these, so this module imports none of its views."""

import io
from typing import IO, Any

from django.conf import settings
from rest_framework import exceptions, pagination, parsers, serializers
from rest_framework.response import Response

from benchmarks.errors import RefusalError


class Pagination(pagination.PageNumberPagination):
    page_size, max_page_size, page_size_query_param = 100, 1000, "page_size"


class SmallJSONParser(parsers.JSONParser):
    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        most = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if len(data := stream.read(most + 1)) > most:
            raise exceptions.ParseError(f"A JSON body can have at most {most:,} bytes.")
        try:
            return super().parse(io.BytesIO(data), media_type, parser_context)
        except (RecursionError, LookupError) as error:
            raise exceptions.ParseError("The JSON is nested too deeply, or in an unknown encoding.") from error


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Every error has a `detail` that a person can read. One about fields also has them under `fields`."""
    from rest_framework.views import exception_handler

    from leaderboard.accounts.rate_limits import RateLimitError

    if isinstance(error, RateLimitError):
        return Response({"detail": str(error)}, 429, headers={"Retry-After": str(error.seconds)})
    if isinstance(error, RefusalError):
        return Response({"detail": _text(error)}, 400)
    response = exception_handler(error, context)
    if response is not None and isinstance(error, exceptions.ValidationError) and isinstance(error.detail, dict):
        fields = {_text(name): _flat(found) for name, found in error.detail.items()}
        response.data = {"detail": " ".join(f"{name}: {text}" for name, text in fields.items()), "fields": fields}
    elif response is not None:
        response.data = {"detail": _flat(response.data)}
    return response


def _flat(detail: Any) -> str:
    if isinstance(detail, dict | list):
        return " ".join(map(_flat, detail.values() if isinstance(detail, dict) else detail))
    return _text(detail)


def _text(value: object) -> str:
    """A message may quote what was sent, which need not be valid text."""
    return str(value).encode(errors="replace").decode()


class PlainSerializer(serializers.Serializer[Any]):
    """Not tied to a model."""


def validated_data(kind: type[serializers.Serializer[Any]], data: Any, **options: Any) -> dict[str, Any]:
    serializer = kind(data=data, **options)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)
