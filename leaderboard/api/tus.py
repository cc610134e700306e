"""The tus 1.0.0 protocol, with its creation, expiration and termination extensions."""

import base64
from typing import Any
from uuid import UUID

from django.http import HttpRequest
from django.urls import reverse
from django.utils.http import http_date
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import exceptions, permissions, serializers, views
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from benchmarks.errors import RefusalError
from leaderboard.accounts.rate_limits import count_request
from leaderboard.api.conventions import validated_data
from leaderboard.api.uploads import DestinationSerializer, destination
from leaderboard.intake.limits import size_in_words
from leaderboard.models import Upload
from leaderboard.uploads import archives, receiving
from leaderboard.uploads.expected_files import site_limits
from leaderboard.views.common import signed_in_user

VERSION, MEDIA_TYPE = "1.0.0", "application/offset+octet-stream"
#: A sender that is silent for this long has lost its connection, and gives its thread back.
SILENCE_SECONDS = 60


class MetadataSerializer(DestinationSerializer):
    filename = serializers.CharField(max_length=255, default="upload.zip")
    resume_key = serializers.CharField(max_length=400, default="", trim_whitespace=False)


def _header(name: str, kind: type = str, **more: Any) -> OpenApiParameter:
    return OpenApiParameter(name, kind, OpenApiParameter.HEADER, required=True, **more)


_RESUMABLE = _header("Tus-Resumable", enum=[VERSION])


class _StatusError(exceptions.APIException):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status_code = status


class TusView(views.APIView):
    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if request.method == "POST":
            request.method = request.headers.get("X-HTTP-Method-Override", "POST").upper()
        response = super().dispatch(request, *args, **kwargs)
        response["Tus-Resumable"], response["Tus-Version"], response["Cache-Control"] = VERSION, VERSION, "no-store"
        return response

    def get_permissions(self) -> list[permissions.BasePermission]:
        return [] if self.request.method == "OPTIONS" else [permissions.IsAuthenticated()]

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if request.method != "OPTIONS" and request.headers.get("Tus-Resumable") != VERSION:
            raise _StatusError(412, f"Send the header Tus-Resumable: {VERSION}.")

    def options(self, request: Any, *args: Any, **kwargs: Any) -> Response:
        headers = {"Tus-Extension": "creation,expiration,termination", "Tus-Max-Size": str(site_limits().archive_bytes)}
        return Response(status=204, headers=headers)


class CreationView(TusView):
    @extend_schema(
        parameters=[
            _RESUMABLE,
            _header("Upload-Length", int),
            _header("Upload-Metadata", description="benchmark; optionally filename, language, adds_to and resume_key."),
        ],
        request=None,
        responses={201: None},
    )
    def post(self, request: Request) -> Response:
        """Starts a resumable upload. The id in `Location` is also its id under `/uploads/`."""
        if (size := _number(request, "Upload-Length")) > (most := site_limits().archive_bytes):
            raise _StatusError(413, f"An upload can be at most {size_in_words(most)}.")
        board, adds_to = destination(request, given := validated_data(MetadataSerializer, _metadata(request)))
        count_request(request, "upload")
        upload = receiving.begin_upload(
            receiving.plan_upload(signed_in_user(request), board, given["filename"], size, adds_to), given["resume_key"]
        )
        return _state(upload, 201, Location=reverse("api:tus-upload", args=[upload.pk]))


class TransferView(TusView):
    def head(self, request: Request, pk: UUID) -> Response:
        return _state(_own(request, pk), 200)

    @extend_schema(
        parameters=[_RESUMABLE, _header("Upload-Offset", int)],
        request={MEDIA_TYPE: OpenApiTypes.BINARY},
        responses={204: None},
    )
    def patch(self, request: Request, pk: UUID) -> Response:
        """Adds bytes. `HEAD` tells how many have arrived."""
        upload = _own(request, pk)
        if request.content_type != MEDIA_TYPE:
            raise exceptions.UnsupportedMediaType(request.content_type)
        if "chunked" in request.headers.get("Transfer-Encoding", ""):
            raise _StatusError(411, "Send the header Content-Length.")
        offset, length = _number(request, "Upload-Offset"), _number(request, "Content-Length", "0")
        if offset == upload.received and offset + length > upload.size:
            raise RefusalError(f"That would be more than the {upload.size:,} bytes that were announced.")
        if connection := request.META.get("gunicorn.socket"):
            connection.settimeout(SILENCE_SECONDS)
        try:
            archives.append(upload, offset, request._request)
        except archives.WrongOffsetError as error:
            raise _StatusError(409, str(error)) from error
        return _state(upload, 204)

    @extend_schema(parameters=[_RESUMABLE], responses={204: None})
    def delete(self, request: Request, pk: UUID) -> Response:
        if not receiving.discard(_own(request, pk)):
            raise RefusalError("This upload has been accepted. Cancel or delete its entries instead.")
        return Response(status=204)


def _own(request: Request, pk: UUID) -> Upload:
    return get_object_or_404(signed_in_user(request).uploads.all(), pk=pk)


def _state(upload: Upload, status: int, **headers: str) -> Response:
    headers |= {"Upload-Offset": str(upload.received), "Upload-Length": str(upload.size)}
    if upload.state == Upload.State.RECEIVING:
        headers["Upload-Expires"] = http_date(receiving.expires_at(upload).timestamp())
    return Response(status=status, headers=headers)


def _number(request: Request, header: str, default: str = "") -> int:
    text = request.headers.get(header) or default
    if not (text.isascii() and text.isdecimal() and len(text) < 19):
        raise RefusalError(f"The header {header} must be a whole number of bytes.")
    return int(text)


def _metadata(request: Request) -> dict[str, str]:
    pairs = (pair.strip().partition(" ") for pair in request.headers.get("Upload-Metadata", "").split(","))
    try:
        return {key: base64.b64decode(value, validate=True).decode() for key, _, value in pairs if value}
    except ValueError as error:
        raise RefusalError("The values in Upload-Metadata must be UTF-8 in Base64.") from error
