from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from benchmarks.models import Benchmark
from leaderboard.api.base import Resource
from leaderboard.api.benchmarks import ProtocolSerializer
from leaderboard.api.conventions import PlainSerializer, validated_data
from leaderboard.models import Board
from leaderboard.views.board_state import BoardState


class BoardSerializer(serializers.ModelSerializer[Board]):
    benchmark = serializers.CharField(source="version.benchmark.slug")
    version = serializers.IntegerField(source="version.number")
    judge = serializers.CharField(source="judge.name")
    fingerprint = serializers.CharField(source="judge.fingerprint")
    protocol = ProtocolSerializer(source="judge.protocol")
    state = serializers.CharField(help_text="filling, live or retired.")

    class Meta:
        model = Board
        fields = ["id", "benchmark", "version", "language", "judge", "fingerprint", "state", "protocol"]


class FiguresSerializer(PlainSerializer):
    overall = serializers.FloatField()
    dimensions = serializers.DictField(child=serializers.FloatField())
    accuracy = serializers.FloatField(allow_null=True)
    cases = serializers.IntegerField()
    judged = serializers.IntegerField(help_text="Cases with a usable output. The others got the lowest score.")


class ScoreSerializer(PlainSerializer):
    value = serializers.FloatField()
    low = serializers.FloatField(allow_null=True)
    high = serializers.FloatField(allow_null=True)


class EstimatesSerializer(FiguresSerializer):
    strict = serializers.FloatField()
    unchanged = serializers.IntegerField(help_text="Outputs that are copies of their source.")
    intervals = serializers.DictField(source="scores", child=ScoreSerializer(), help_text="95%, for each metric.")


class RowSerializer(PlainSerializer):
    rank = serializers.IntegerField(source="place", help_text="By the score alone. 0 for the unchanged source.")
    rank_best = serializers.IntegerField(source="best")
    rank_worst = serializers.IntegerField(source="worst")
    model = serializers.CharField(source="name")
    entry = serializers.IntegerField(source="entry.pk")
    board = serializers.IntegerField(source="entry.board_id")
    verified = serializers.BooleanField(source="entry.submission.verified")
    attempts_before = serializers.IntegerField(source="entry.submission.attempts_before")
    scores = EstimatesSerializer(source="figures")


class BoardQuery(PlainSerializer):
    benchmark = serializers.CharField(required=False)
    language = serializers.CharField(required=False)
    state = serializers.CharField(required=False)


class ScopeQuery(PlainSerializer):
    category = serializers.CharField(required=False)
    subset = serializers.CharField(required=False)


class ViewQuery(ScopeQuery):
    sort = serializers.CharField(required=False, help_text="overall, strict, accuracy or a dimension's key.")
    at = serializers.CharField(required=False, help_text="A date or time, for the board as it stood then.")


class BoardViewSet(mixins.RetrieveModelMixin, Resource):
    queryset = Board.objects.select_related("version__benchmark", "judge").order_by("-pk")
    serializer_class = BoardSerializer
    lookup_value_regex = "[0-9]{1,18}"

    def get_queryset(self) -> QuerySet[Board]:
        return super().get_queryset().filter(version__benchmark__in=Benchmark.objects.visible_to(self.request.user))

    @extend_schema(parameters=[BoardQuery])
    def list(self, request: Request) -> Response:
        """Newest first."""
        query = validated_data(BoardQuery, request.query_params)
        wanted = {"version__benchmark__slug" if key == "benchmark" else key: value for key, value in query.items()}
        return self.paged(self.get_queryset().filter(**wanted), BoardSerializer)

    @extend_schema(parameters=[ViewQuery], responses=RowSerializer(many=True))
    @action(detail=True)
    def standings(self, request: Request, pk: str) -> Response:
        """Each model's latest published entry, best first, with the unchanged source in its place."""
        return self.paged(BoardState(request._request, self.get_object()).table.rows, RowSerializer)
