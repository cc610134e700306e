from typing import Any

from django.http import Http404
from django.urls import reverse
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from benchmarks.models import Benchmark, Case, Version
from benchmarks.services.versions import choose_language
from leaderboard.api.base import Resource
from leaderboard.api.conventions import Plain, valid
from leaderboard.models import Submission, Upload
from leaderboard.services.expectations import expected_of_upload


class DimensionSerializer(Plain):
    key = serializers.CharField()
    name = serializers.CharField(source="label")
    asks = serializers.CharField()


class ScaleSerializer(Plain):
    low = serializers.IntegerField()
    high = serializers.IntegerField()


class ProtocolSerializer(Plain):
    key = serializers.CharField()
    medium = serializers.CharField()
    case_scale = ScaleSerializer(source="scale")
    total_scale = ScaleSerializer()
    dimensions = DimensionSerializer(many=True)
    arithmetic = serializers.CharField(source="arithmetic.words")


class VersionSerializer(serializers.ModelSerializer[Version]):
    protocol = ProtocolSerializer()
    languages = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Version
        fields = ["number", "digest", "frozen_at", "note", "languages", "protocol"]


class BenchmarkSerializer(serializers.ModelSerializer[Benchmark]):
    latest_version = VersionSerializer()
    url = serializers.CharField()

    class Meta:
        model = Benchmark
        fields = ["slug", "name", "description", "licence", "credit", "citation", "url", "download", "latest_version"]


class CaseSerializer(Plain):
    id = serializers.CharField(source="key")
    category = serializers.CharField(source="category.folder")
    instruction = serializers.CharField()
    slots = serializers.ListField(child=serializers.CharField(allow_blank=True))
    extras = serializers.DictField()
    preview = serializers.SerializerMethodField()

    @extend_schema_field(str)
    def get_preview(self, case: Case) -> Any:
        return self.context["request"].build_absolute_uri(reverse("case-source", args=[case.pk, "large"]))


class LanguageQuery(Plain):
    language = serializers.CharField(required=False)


class ExpectedQuery(LanguageQuery):
    adds_to = serializers.IntegerField(required=False, help_text="An entry of yours. Its outputs count as settled.")


class TargetSerializer(Plain):
    case = serializers.IntegerField()
    id = serializers.CharField()
    category = serializers.CharField()
    slot = serializers.CharField(allow_blank=True)
    language = serializers.CharField()


class ExpectedSerializer(Plain):
    version = serializers.IntegerField()
    language = serializers.CharField()
    kind = serializers.CharField()
    levels = serializers.ListField(child=serializers.CharField())
    targets = TargetSerializer(many=True)
    settled = TargetSerializer(many=True)


def own_submission(request: Request, entry: int | None) -> Submission | None:
    return None if entry is None else get_object_or_404(Submission.objects.owned_by(request.user), entries=entry)


class BenchmarkViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, Resource):
    queryset = Benchmark.objects.filter(versions__frozen_at__isnull=False).distinct()
    serializer_class = BenchmarkSerializer
    lookup_field, lookup_value_regex = "slug", "[-a-zA-Z0-9_]+"

    @extend_schema(parameters=[LanguageQuery], responses=CaseSerializer(many=True))
    @action(detail=True)
    def cases(self, request: Request, slug: str) -> Response:
        """Of the latest version."""
        version = self.get_object().latest_version()
        language = choose_language(version, valid(LanguageQuery, request.query_params).get("language"))
        return self.paged(version.cases_in(language), CaseSerializer)

    @extend_schema(parameters=[ExpectedQuery], responses=ExpectedSerializer)
    @action(detail=True)
    def expected(self, request: Request, slug: str) -> Response:
        """Every file that an upload should hold, for a client that checks before it sends."""
        query, version = valid(ExpectedQuery, request.query_params), self.get_object().latest_version()
        if (
            adds_to := own_submission(request, query.get("adds_to"))
        ) and adds_to.version.benchmark != version.benchmark:
            raise Http404
        language = choose_language(version, adds_to.language if adds_to else query.get("language"))
        expected = expected_of_upload(Upload(version=version, language=language, adds_to=adds_to))
        return Response(ExpectedSerializer({**vars(expected), "version": version.number}).data)
