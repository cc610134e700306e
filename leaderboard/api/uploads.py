from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, parsers, permissions, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from benchmarks.errors import RefusalError
from leaderboard.accounts.rate_limits import count_request
from leaderboard.api.base import Resource
from leaderboard.api.benchmarks import own_submission
from leaderboard.api.conventions import PlainSerializer, SmallJSONParser, validated_data
from leaderboard.boards.opening import board_for_upload
from leaderboard.intake.summary import summary
from leaderboard.models import Board, Submission, Upload
from leaderboard.submissions import model_names
from leaderboard.uploads import receiving
from leaderboard.uploads.expected_files import site_limits
from leaderboard.views.common import signed_in_user


class DestinationSerializer(PlainSerializer):
    benchmark = serializers.CharField(max_length=50)
    language = serializers.CharField(max_length=20, required=False, help_text="Of files whose paths name none.")
    adds_to = serializers.IntegerField(required=False, help_text="An entry of yours whose gaps the upload fills.")


class ArchiveSerializer(DestinationSerializer):
    file = serializers.FileField(allow_empty_file=True)


class EndsSerializer(DestinationSerializer):
    filename = serializers.CharField(max_length=255)
    size = serializers.IntegerField(min_value=0)
    head = serializers.FileField(allow_empty_file=True, help_text="The archive's first 512 bytes.")
    tail = serializers.FileField(
        allow_empty_file=True, help_text="Its last 131,072 bytes, or as many as were asked for."
    )


class ProblemSerializer(PlainSerializer):
    path = serializers.CharField()
    reason = serializers.CharField()


class ModelReportSerializer(PlainSerializer):
    name = serializers.CharField()
    language = serializers.CharField(allow_blank=True)
    matched = serializers.IntegerField()
    expected = serializers.IntegerField()
    missing = serializers.ListField(child=serializers.CharField())
    problems = ProblemSerializer(many=True)
    warnings = ProblemSerializer(many=True)


class ReportSerializer(PlainSerializer):
    ok = serializers.BooleanField()
    models = ModelReportSerializer(many=True)
    problems = ProblemSerializer(many=True)
    hints = serializers.ListField(child=serializers.CharField())
    notices = serializers.ListField(child=serializers.CharField(), help_text="What had to be assumed.")


class GlanceSerializer(PlainSerializer):
    report = ReportSerializer(allow_null=True, help_text="By paths alone. Null where the ends cannot tell.")
    tail_needed = serializers.IntegerField(help_text="If above 0, a tail of this many bytes would tell.")


class UploadSerializer(serializers.ModelSerializer[Upload]):
    benchmark = serializers.CharField(source="version.benchmark.slug")
    version = serializers.IntegerField(source="version.number")
    state = serializers.CharField(help_text=f"{', '.join(Upload.State.values)}.")
    report = serializers.SerializerMethodField()
    entries = serializers.SerializerMethodField()

    class Meta:
        model = Upload
        fields = [
            *("id", "benchmark", "version", "language", "filename", "size", "received", "state", "message"),
            *("done", "total", "report", "entries", "created_at"),
        ]

    @extend_schema_field(ReportSerializer(allow_null=True))
    def get_report(self, upload: Upload) -> Any:
        if upload.summary or upload.state in (Upload.State.RECEIVING, Upload.State.CHECKING):
            return upload.summary
        return summary(upload.report) if upload.report_json else None  # an older release stored no summary

    def get_entries(self, upload: Upload) -> list[int]:
        return [entry.pk for entry in receiving.entries_of(upload)]


class ConfirmSerializer(PlainSerializer):
    names = serializers.DictField(
        child=serializers.CharField(max_length=model_names.MAX_NAME),
        required=False,
        help_text="Each model to judge, as the report calls it, with its name on the board. By default, all.",
    )


class UploadQuery(PlainSerializer):
    resume_key = serializers.CharField(required=False, trim_whitespace=False)


def destination(request: Request, given: dict[str, Any]) -> tuple[Board, Submission | None]:
    adds_to = own_submission(request, given.get("adds_to"))
    language = adds_to.language if adds_to else given.get("language")
    board = board_for_upload(given["benchmark"], language, signed_in_user(request))
    if adds_to and adds_to.version.benchmark != board.version.benchmark:
        raise RefusalError(f"That entry is for {adds_to.version.benchmark.slug}.")
    return board, adds_to


class UploadViewSet(mixins.RetrieveModelMixin, Resource):
    """Your own. Poll one until it is `checked`, confirm it, and poll until it is `accepted`."""

    queryset = Upload.objects.none()
    serializer_class = UploadSerializer
    permission_classes = [permissions.IsAuthenticated]
    parser_classes = [parsers.MultiPartParser]

    def get_queryset(self) -> QuerySet[Upload]:
        own = Upload.objects.filter(owner__pk=self.request.user.pk or 0)
        return own.select_related("version__benchmark").order_by("-created_at")

    @extend_schema(parameters=[UploadQuery])
    def list(self, request: Request) -> Response:
        return self.paged(
            self.get_queryset().filter(**validated_data(UploadQuery, request.query_params)), UploadSerializer
        )

    @extend_schema(request=ArchiveSerializer, responses={201: UploadSerializer})
    def create(self, request: Request) -> Response:
        """A whole archive in one request. `/tus/` takes one in pieces."""
        count_request(request, "upload")
        board, adds_to = destination(request, given := validated_data(ArchiveSerializer, request.data))
        return Response(
            UploadSerializer(receiving.receive(signed_in_user(request), board, given["file"], adds_to)).data, 201
        )

    def destroy(self, request: Request, pk: str) -> Response:
        if not receiving.discard(self.get_object()):
            raise RefusalError("This upload has been accepted. Cancel or delete its entries instead.")
        return Response(status=204)

    @extend_schema(request=EndsSerializer, responses=GlanceSerializer)
    @action(detail=False, methods=["post"])
    def glance(self, request: Request) -> Response:
        """Checks a zip's paths from its two ends, before it is sent. Nothing is kept."""
        count_request(request, "glance")
        board, adds_to = destination(request, given := validated_data(EndsSerializer, request.data))
        upload = receiving.plan_upload(signed_in_user(request), board, given["filename"], given["size"], adds_to)
        if given["tail"].size > 2 * site_limits().directory_bytes:
            raise RefusalError("That tail is longer than any table of contents within the limits.")
        found = receiving.preflight_upload(upload, given["head"].read(512), given["tail"].read())
        return Response({"report": found.report and summary(found.report), "tail_needed": found.tail_needed})

    @extend_schema(request=ConfirmSerializer)
    @action(detail=True, methods=["post"], parser_classes=[SmallJSONParser])
    def confirm(self, request: Request, pk: str) -> Response:
        """Has it judged, privately."""
        upload = self.get_object()
        as_found = {model.name: model.name for model in upload.report.models if model.matched}
        receiving.confirm(upload, validated_data(ConfirmSerializer, request.data).get("names", as_found))
        return Response(UploadSerializer(self.get_object()).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: str) -> Response:
        """After a failure on our side."""
        receiving.retry(self.get_object())
        return Response(UploadSerializer(self.get_object()).data)
