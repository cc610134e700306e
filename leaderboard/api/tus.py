"""Resumable uploads by the tus 1.0.0 protocol, with its creation, expiration and termination extensions."""

import base64
from typing import Any
from uuid import UUID

from django.http import HttpRequest
from django.urls import reverse
from django.utils.http import http_date
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import exceptions, permissions, serializers, views
from rest_framework.request import Request
from rest_framework.response import Response

from editrank.errors import RefusalError
from editrank.outputs.bundles import size_in_words
from leaderboard.accounts.rate_limits import count_request
from leaderboard.api.conventions import validated_data
from leaderboard.api.uploads import DestinationSerializer, destination, discard_or_refuse
from leaderboard.models import Upload
from leaderboard.uploads import receiving
from leaderboard.uploads.expected_files import site_limits
from leaderboard.views.access import own_upload
from leaderboard.views.common import MAX_ID_DIGITS, signed_in_user

VERSION = "1.0.0"
MEDIA_TYPE = "application/offset+octet-stream"
#: A sender that is silent for this long has probably lost its connection. The request ends, to free its thread.
SILENCE_SECONDS = 60


class MetadataSerializer(DestinationSerializer):
    """The keys of the header Upload-Metadata."""

    filename = serializers.CharField(max_length=255, default="upload.zip")
    resume_key = serializers.CharField(max_length=400, default="", trim_whitespace=False)


def _required_header(name: str, kind: type = str, **options: Any) -> OpenApiParameter:
    """Describe a request header for the API's schema."""
    return OpenApiParameter(name, kind, OpenApiParameter.HEADER, required=True, **options)


_VERSION_HEADER = _required_header("Tus-Resumable", enum=[VERSION])


class _StatusError(exceptions.APIException):
    """An error with an HTTP status that DRF has no exception for."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status_code = status


# What every tus route shares: the protocol's version headers, and OPTIONS, which needs no account.
class TusView(views.APIView):
    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        # tus lets a client that cannot send PATCH or DELETE send a POST, and name the real method in a header.
        if request.method == "POST":
            request.method = request.headers.get("X-HTTP-Method-Override", "POST").upper()

        response = super().dispatch(request, *args, **kwargs)
        response["Tus-Resumable"] = VERSION
        response["Tus-Version"] = VERSION
        response["Cache-Control"] = "no-store"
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
            _VERSION_HEADER,
            _required_header("Upload-Length", int),
            _required_header(
                "Upload-Metadata", description="benchmark; optionally filename, language, adds_to and resume_key."
            ),
        ],
        request=None,
        responses={201: None},
    )
    def post(self, request: Request) -> Response:
        """Start a resumable upload. The id in `Location` is also its id under `/uploads/`."""
        size = _byte_count(request, "Upload-Length")
        limit = site_limits().archive_bytes
        if size > limit:
            raise _StatusError(413, f"An upload can be at most {size_in_words(limit)}.")

        metadata = validated_data(MetadataSerializer, _decode_metadata(request))
        board, adds_to = destination(request, metadata)
        count_request(request, "upload")

        planned = receiving.plan_upload(signed_in_user(request), board, metadata["filename"], size, adds_to)
        upload = receiving.begin_upload(planned, metadata["resume_key"])
        return _offset_response(upload, 201, Location=reverse("api:tus-upload", args=[upload.pk]))


class TransferView(TusView):
    def head(self, request: Request, pk: UUID) -> Response:
        return _offset_response(own_upload(request, pk), 200)

    @extend_schema(
        parameters=[_VERSION_HEADER, _required_header("Upload-Offset", int)],
        request={MEDIA_TYPE: OpenApiTypes.BINARY},
        responses={204: None},
    )
    def patch(self, request: Request, pk: UUID) -> Response:
        """Add bytes to a resumable upload. `HEAD` tells how many have arrived."""
        upload = own_upload(request, pk)
        if request.content_type != MEDIA_TYPE:
            raise exceptions.UnsupportedMediaType(request.content_type)
        if "chunked" in request.headers.get("Transfer-Encoding", ""):
            raise _StatusError(411, "Send the header Content-Length.")

        # A wrong offset is left to `append`, so that it gets the 409 that tus asks for.
        offset = _byte_count(request, "Upload-Offset")
        length = _byte_count(request, "Content-Length", default="0")
        if offset == upload.received and offset + length > upload.size:
            raise RefusalError(f"That would be more than the {upload.size:,} bytes that were announced.")

        if connection := request.META.get("gunicorn.socket"):
            connection.settimeout(SILENCE_SECONDS)

        try:
            receiving.append(upload, offset, request._request)
        except receiving.WrongOffsetError as error:
            raise _StatusError(409, str(error)) from error
        return _offset_response(upload, 204)

    @extend_schema(parameters=[_VERSION_HEADER], responses={204: None})
    def delete(self, request: Request, pk: UUID) -> Response:
        """Discard an upload that has not been accepted."""
        discard_or_refuse(own_upload(request, pk))
        return Response(status=204)


def _offset_response(upload: Upload, status: int, **headers: str) -> Response:
    """Tell the client, in headers, how much of the upload has arrived."""
    headers |= {"Upload-Offset": str(upload.received), "Upload-Length": str(upload.size)}
    if upload.state == Upload.State.RECEIVING:
        headers["Upload-Expires"] = http_date(receiving.expires_at(upload).timestamp())
    return Response(status=status, headers=headers)


def _byte_count(request: Request, header: str, default: str = "") -> int:
    """Read a header that holds a number of bytes."""
    text = request.headers.get(header) or default
    if not (text.isascii() and text.isdecimal() and len(text) <= MAX_ID_DIGITS):
        raise RefusalError(f"The header {header} must be a whole number of bytes.")
    return int(text)


def _decode_metadata(request: Request) -> dict[str, str]:
    """Read the header Upload-Metadata, a comma-separated list of "<key> <value in Base64>"."""
    metadata = {}
    for pair in request.headers.get("Upload-Metadata", "").split(","):
        key, _, encoded = pair.strip().partition(" ")
        if not encoded:
            continue
        try:
            metadata[key] = base64.b64decode(encoded, validate=True).decode()
        except ValueError as error:
            raise RefusalError("The values in Upload-Metadata must be UTF-8 in Base64.") from error
    return metadata
