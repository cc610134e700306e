from typing import Any

from django.db.models import QuerySet
from django.http import Http404
from django.urls import reverse
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from benchmarks.models import CURATE, Benchmark, Case, Version
from benchmarks.services.disclosure import public_extras
from benchmarks.services.versions import choose_language
from leaderboard.api.base import Resource
from leaderboard.api.conventions import PlainSerializer, validated_data
from leaderboard.boards.opening import protocol_with_board_prompts
from leaderboard.models import Submission, Upload
from leaderboard.uploads.expected_files import expected_of_upload


class DimensionSerializer(PlainSerializer):
    key = serializers.CharField()
    name = serializers.CharField(source="label")
    asks = serializers.CharField(help_text="In an admin's own words where the site has those.")


class ScaleSerializer(PlainSerializer):
    low = serializers.IntegerField()
    high = serializers.IntegerField()


class ProtocolSerializer(PlainSerializer):
    key = serializers.CharField()
    medium = serializers.CharField()
    case_scale = ScaleSerializer(source="scale")
    total_scale = ScaleSerializer()
    dimensions = DimensionSerializer(many=True, source="as_worded")
    arithmetic = serializers.CharField(source="arithmetic.words")


class VersionSerializer(serializers.ModelSerializer[Version]):
    protocol = serializers.SerializerMethodField()
    languages = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Version
        fields = ["number", "digest", "frozen_at", "note", "languages", "protocol"]

    @extend_schema_field(ProtocolSerializer)
    def get_protocol(self, version: Version) -> Any:
        return ProtocolSerializer(protocol_with_board_prompts(version)).data


class BenchmarkSerializer(serializers.ModelSerializer[Benchmark]):
    latest_version = VersionSerializer()
    url = serializers.CharField()

    class Meta:
        model = Benchmark
        fields = [
            "slug",
            "name",
            "description",
            "licence",
            "credit",
            "citation",
            "url",
            "download",
            "private",
            "latest_version",
        ]


class CaseSerializer(PlainSerializer):
    id = serializers.CharField(source="key")
    category = serializers.CharField(source="category.folder")
    instruction = serializers.SerializerMethodField(help_text="Empty where the benchmark's `download` is `none`.")
    slots = serializers.ListField(child=serializers.CharField(allow_blank=True))
    extras = serializers.SerializerMethodField(help_text="The case's other columns, as far as they are public.")
    preview = serializers.SerializerMethodField(help_text="Null unless the benchmark's `download` is `all`.")

    def _is_curator(self) -> bool:
        return bool(self.context["request"].user.has_perm(CURATE))

    def get_instruction(self, case: Case) -> str:
        return case.instruction if case.version.benchmark.shows_instructions or self._is_curator() else ""

    def get_extras(self, case: Case) -> dict[str, Any]:
        if self._is_curator():
            return dict(case.extras)
        return public_extras(case, case.version.benchmark, case.version.protocol)

    @extend_schema_field(serializers.CharField(allow_null=True))
    def get_preview(self, case: Case) -> Any:
        if not case.version.benchmark.shows_sources and not self._is_curator():
            return None
        return self.context["request"].build_absolute_uri(reverse("case-source", args=[case.pk, "large"]))


class LanguageQuery(PlainSerializer):
    language = serializers.CharField(required=False)


class ExpectedQuery(LanguageQuery):
    adds_to = serializers.IntegerField(required=False, help_text="An entry of yours. Its outputs count as settled.")


class TargetSerializer(PlainSerializer):
    case = serializers.IntegerField()
    id = serializers.CharField()
    category = serializers.CharField()
    slot = serializers.CharField(allow_blank=True)
    language = serializers.CharField()


class ExpectedSerializer(PlainSerializer):
    version = serializers.IntegerField()
    language = serializers.CharField()
    kind = serializers.CharField()
    levels = serializers.ListField(child=serializers.CharField())
    targets = TargetSerializer(many=True)
    settled = TargetSerializer(many=True)
    model_names = serializers.ListField(child=serializers.CharField(), help_text="With `adds_to`, that model's names.")


def own_submission(request: Request, entry: int | None) -> Submission | None:
    return None if entry is None else get_object_or_404(Submission.objects.owned_by(request.user), entries=entry)


class BenchmarkViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, Resource):
    queryset = Benchmark.objects.filter(versions__frozen_at__isnull=False).distinct()
    serializer_class = BenchmarkSerializer
    lookup_field, lookup_value_regex = "slug", "[-a-zA-Z0-9_]+"

    def get_queryset(self) -> QuerySet[Benchmark]:
        return super().get_queryset().filter(pk__in=Benchmark.objects.visible_to(self.request.user))

    @extend_schema(parameters=[LanguageQuery], responses=CaseSerializer(many=True))
    @action(detail=True)
    def cases(self, request: Request, slug: str) -> Response:
        """Of the latest version."""
        version = self.get_object().latest_version()
        language = choose_language(version, validated_data(LanguageQuery, request.query_params).get("language"))
        return self.paged(version.cases_in(language), CaseSerializer)

    @extend_schema(parameters=[ExpectedQuery], responses=ExpectedSerializer)
    @action(detail=True)
    def expected(self, request: Request, slug: str) -> Response:
        """Every file that an upload should hold, for a client that checks before it sends."""
        query, version = validated_data(ExpectedQuery, request.query_params), self.get_object().latest_version()
        if (
            adds_to := own_submission(request, query.get("adds_to"))
        ) and adds_to.version.benchmark != version.benchmark:
            raise Http404
        language = choose_language(version, adds_to.language if adds_to else query.get("language"))
        expected = expected_of_upload(Upload(version=version, language=language, adds_to=adds_to))
        return Response(ExpectedSerializer({**vars(expected), "version": version.number}).data)
