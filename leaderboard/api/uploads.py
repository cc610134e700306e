"""The API's routes for uploads: sending an archive, reading its report and confirming it."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, parsers, permissions, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from editrank.cases.languages import find_language, language_name
from editrank.errors import RefusalError
from editrank.outputs.report import summary
from leaderboard.accounts.rate_limits import count_request
from leaderboard.api.base import Resource
from leaderboard.api.benchmarks import own_submission
from leaderboard.api.conventions import PlainSerializer, SmallJSONParser, validated_data
from leaderboard.boards.opening import board_for_upload
from leaderboard.entries import model_names
from leaderboard.models import Board, Submission, Upload
from leaderboard.uploads import receiving
from leaderboard.uploads.expected_files import site_limits
from leaderboard.views.common import signed_in_user


class DestinationSerializer(PlainSerializer):
    """The benchmark that an upload is for."""

    benchmark = serializers.CharField(max_length=50)
    language = serializers.CharField(max_length=20, required=False, help_text="Of files whose paths name none.")
    adds_to = serializers.IntegerField(required=False, help_text="An entry of yours whose gaps the upload fills.")


class ArchiveSerializer(DestinationSerializer):
    """An archive of outputs, and the benchmark that it is for."""

    file = serializers.FileField(allow_empty_file=True)


class EndsSerializer(DestinationSerializer):
    """The first and last bytes of an archive. A zip keeps its list of files at its end."""

    filename = serializers.CharField(max_length=255)
    size = serializers.IntegerField(min_value=0)
    head = serializers.FileField(allow_empty_file=True, help_text="The archive's first 512 bytes.")
    tail = serializers.FileField(
        allow_empty_file=True, help_text="Its last 131,072 bytes, or as many as were asked for."
    )


class ProblemSerializer(PlainSerializer):
    """What is wrong with one path in an archive."""

    path = serializers.CharField()
    reason = serializers.CharField()


class ModelReportSerializer(PlainSerializer):
    """What an archive holds for one model."""

    name = serializers.CharField()
    needs_name = serializers.BooleanField(
        required=False, help_text="Its folder's name cannot be read, so `name` is a placeholder. Give one to confirm."
    )
    language = serializers.CharField(allow_blank=True)
    matched = serializers.IntegerField()
    expected = serializers.IntegerField()
    missing = serializers.ListField(child=serializers.CharField())
    problems = ProblemSerializer(many=True)
    warnings = ProblemSerializer(many=True)
    refused = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="Those of `missing` that its run's record calls refused.",
    )
    errors = serializers.ListField(  # type: ignore[assignment]  # A declared field does not hide the base's property.
        child=serializers.CharField(), required=False, help_text="Those of `missing` that ended in an error."
    )
    seed = serializers.IntegerField(required=False, allow_null=True, help_text="The seed in its run's record.")


class ReportSerializer(PlainSerializer):
    """The result of checking an archive."""

    ok = serializers.BooleanField()
    models = ModelReportSerializer(many=True)
    problems = ProblemSerializer(many=True)
    hints = serializers.ListField(child=serializers.CharField())
    notices = serializers.ListField(child=serializers.CharField(), help_text="What had to be assumed.")
    ignored = serializers.IntegerField(required=False, help_text="How many files are no outputs, such as logs.")
    other_languages = serializers.DictField(
        child=serializers.IntegerField(), required=False, help_text="How many files are left out, by their language."
    )


class GlanceSerializer(PlainSerializer):
    """The result of checking an archive's list of files before it is sent."""

    report = ReportSerializer(allow_null=True, help_text="By paths alone. Null where the ends cannot tell.")
    tail_needed = serializers.IntegerField(help_text="If above 0, a tail of this many bytes would tell.")


class UploadSerializer(serializers.ModelSerializer[Upload]):
    """An archive of outputs, from its first byte until it has become entries."""

    benchmark = serializers.CharField(source="version.benchmark.slug")
    version = serializers.IntegerField(source="version.number")
    state = serializers.CharField(help_text=f"{', '.join(Upload.State.values)}.")
    report = serializers.SerializerMethodField()
    names = serializers.DictField(child=serializers.CharField(), help_text="Each confirmed model's name on the board.")
    entries = serializers.SerializerMethodField()

    class Meta:
        model = Upload
        fields = [
            "id",
            "benchmark",
            "version",
            "language",
            "filename",
            "size",
            "received",
            "state",
            "message",
            "done",
            "total",
            "report",
            "names",
            "entries",
            "created_at",
        ]

    @extend_schema_field(ReportSerializer(allow_null=True))
    def get_report(self, upload: Upload) -> Any:
        if upload.summary or upload.state in (Upload.State.RECEIVING, Upload.State.CHECKING):
            return upload.summary

        # An upload that an older release checked has a report, but no stored summary of it.
        return summary(upload.report) if upload.report_json else None

    def get_entries(self, upload: Upload) -> list[int]:
        return [entry.pk for entry in receiving.entries_of(upload)]


class ConfirmSerializer(PlainSerializer):
    """Which of an upload's models to judge, and under which names."""

    names = serializers.DictField(
        child=serializers.CharField(max_length=model_names.MAX_NAME),
        required=False,
        help_text=(
            "Each model to judge, as the report calls it, with its name on the board. By default all are judged, and "
            "one that you have renamed keeps its new name."
        ),
    )


class UploadQuery(PlainSerializer):
    resume_key = serializers.CharField(required=False, trim_whitespace=False)


_HEAD_BYTES = 512


def destination(request: Request, given: dict[str, Any]) -> tuple[Board, Submission | None]:
    """Find the board that an upload is for, and the submission that it adds to, if any.

    `given` is the validated data of a `DestinationSerializer`.
    """
    adds_to = own_submission(request, given.get("adds_to"))
    if adds_to and given.get("language") and not find_language(given["language"], [adds_to.language]):
        raise RefusalError(f"That entry is in {language_name(adds_to.language)}.")

    language = adds_to.language if adds_to else given.get("language")
    board = board_for_upload(given["benchmark"], language, signed_in_user(request))

    if adds_to and adds_to.version.benchmark != board.version.benchmark:
        raise RefusalError(f"That entry is for {adds_to.version.benchmark.slug}.")
    return board, adds_to


def discard_or_refuse(upload: Upload) -> None:
    was_discarded = upload.discard()
    if not was_discarded:
        raise RefusalError("This upload has been accepted. Cancel or delete its entries instead.")


class UploadViewSet(mixins.RetrieveModelMixin, Resource):
    """One of your uploads. Poll it until it is `checked`, confirm it, and poll until it is `accepted`."""

    queryset = Upload.objects.none()
    serializer_class = UploadSerializer
    permission_classes = [permissions.IsAuthenticated]
    parser_classes = [parsers.MultiPartParser]
    lookup_value_regex = "[^/.]+"  # Its id is a UUID.

    def get_queryset(self) -> QuerySet[Upload]:
        uploads = Upload.objects.filter(owner__pk=self._user_id())
        return uploads.select_related("version__benchmark").order_by("-created_at")

    @extend_schema(parameters=[UploadQuery])
    def list(self, request: Request) -> Response:
        """List your uploads, newest first."""
        lookups = validated_data(UploadQuery, request.query_params)
        return self.paged(self.get_queryset().filter(**lookups), UploadSerializer)

    @extend_schema(request=ArchiveSerializer, responses={201: UploadSerializer})
    def create(self, request: Request) -> Response:
        """Send a whole archive in one request. To send one in resumable pieces, use `/tus/`."""
        count_request(request, "upload")
        data = validated_data(ArchiveSerializer, request.data)
        board, adds_to = destination(request, data)

        upload = receiving.receive(signed_in_user(request), board, data["file"], adds_to)
        return Response(UploadSerializer(upload).data, status=201)

    def destroy(self, request: Request, pk: str) -> Response:
        """Discard an upload that has not been accepted."""
        discard_or_refuse(self.get_object())
        return Response(status=204)

    @extend_schema(request=EndsSerializer, responses=GlanceSerializer)
    @action(detail=False, methods=["post"])
    def glance(self, request: Request) -> Response:
        """Check a zip's paths before you send it, from its first and last bytes. Nothing is stored."""
        count_request(request, "glance")
        data = validated_data(EndsSerializer, request.data)
        board, adds_to = destination(request, data)

        upload = receiving.plan_upload(signed_in_user(request), board, data["filename"], data["size"], adds_to)
        if data["tail"].size > 2 * site_limits().directory_bytes:
            raise RefusalError("That tail is longer than any table of contents within the limits.")

        preflight = receiving.preflight_upload(upload, data["head"].read(_HEAD_BYTES), data["tail"].read())
        report = summary(preflight.report) if preflight.report else None
        return Response({"report": report, "tail_needed": preflight.tail_needed})

    @extend_schema(request=ConfirmSerializer)
    @action(detail=True, methods=["post"], parser_classes=[SmallJSONParser])
    def confirm(self, request: Request, pk: str) -> Response:
        """Have a checked upload judged. Its entries are private until you publish them."""
        upload = self.get_object()
        folders = [model.name for model in upload.report.models if model.matched]
        usual_names = {folder: receiving.usual_name(upload, folder) for folder in folders}
        data = validated_data(ConfirmSerializer, request.data)

        receiving.confirm(upload, data.get("names", usual_names))
        return Response(UploadSerializer(self.get_object()).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: str) -> Response:
        """Try an upload again after a failure on the site's side."""
        receiving.retry(self.get_object())
        return Response(UploadSerializer(self.get_object()).data)
