"""The API's routes for benchmarks and their cases."""

from django.db.models import QuerySet
from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from benchmarks.models import Benchmark
from benchmarks.services.versions import choose_language
from leaderboard.api.base import Resource
from leaderboard.api.benchmark_serializers import (
    BenchmarkSerializer,
    CaseSerializer,
    ExpectedQuery,
    ExpectedSerializer,
    LanguageQuery,
)
from leaderboard.api.conventions import validated_data
from leaderboard.models import Submission, Upload
from leaderboard.uploads.expected_files import expected_of_upload


def own_submission(request: Request, entry: int | None) -> Submission | None:
    """Return the submission behind an entry that the user manages, or None if no entry is named. Any other is a 404."""
    if entry is None:
        return None
    return get_object_or_404(Submission.objects.managed_by(request.user), entries=entry)


class BenchmarkViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, Resource):
    """The benchmarks that you may see, each with its latest version."""

    queryset = Benchmark.objects.filter(versions__frozen_at__isnull=False).select_related("challenge__final").distinct()
    serializer_class = BenchmarkSerializer
    lookup_field = "slug"
    lookup_value_regex = "[-a-zA-Z0-9_]+"

    def get_queryset(self) -> QuerySet[Benchmark]:
        return super().get_queryset().filter(pk__in=Benchmark.objects.visible_to(self.request.user))

    @extend_schema(parameters=[LanguageQuery], responses=CaseSerializer(many=True))
    @action(detail=True)
    def cases(self, request: Request, slug: str) -> Response:
        """List the cases of the benchmark's latest version."""
        version = self.get_object().latest_version()
        query = validated_data(LanguageQuery, request.query_params)
        language = choose_language(version, query.get("language"))
        return self.paged(version.cases_to_answer(language), CaseSerializer)

    @extend_schema(parameters=[ExpectedQuery], responses=ExpectedSerializer)
    @action(detail=True)
    def expected(self, request: Request, slug: str) -> Response:
        """List every file that an upload should hold, so that a client can check its files before it sends them."""
        query = validated_data(ExpectedQuery, request.query_params)
        version = self.get_object().latest_version()

        adds_to = own_submission(request, query.get("adds_to"))
        if adds_to and adds_to.version.benchmark != version.benchmark:
            raise Http404
        language = choose_language(version, adds_to.language if adds_to else query.get("language"))

        unsaved_upload = Upload(version=version, language=language, adds_to=adds_to)
        expected = vars(expected_of_upload(unsaved_upload)) | {"version": version.number}
        return Response(ExpectedSerializer(expected).data)
