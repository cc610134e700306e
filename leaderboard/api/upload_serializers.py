"""Uploads and their reports, as the API takes and gives them."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from editrank.outputs.report import summary
from leaderboard.api.conventions import PlainSerializer
from leaderboard.models import Upload
from leaderboard.submissions import model_names
from leaderboard.uploads import receiving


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
