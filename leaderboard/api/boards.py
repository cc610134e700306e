"""The API's routes for boards and their standings."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from editrank.client.details import billions
from leaderboard.api.base import Resource
from leaderboard.api.benchmarks import ProtocolSerializer
from leaderboard.api.conventions import PlainSerializer, validated_data
from leaderboard.declarations import DECLARATIONS
from leaderboard.models import Board
from leaderboard.standings.tables import with_gaps
from leaderboard.views.access import visible_boards
from leaderboard.views.board_state import ANSWER_KEYS, BoardState


class BoardSerializer(serializers.ModelSerializer[Board]):
    """A ranking on one version of a benchmark, in one language, under one judge."""

    benchmark = serializers.CharField(source="version.benchmark.slug")
    version = serializers.IntegerField(source="version.number")
    judge = serializers.CharField(source="judge.name")
    fingerprint = serializers.CharField(source="judge.fingerprint")
    protocol = ProtocolSerializer()
    state = serializers.CharField(help_text="filling, live or retired.")
    headline = serializers.CharField(help_text="What its pages rank by: overall, strict or accuracy.")
    judge_has_drifted = serializers.SerializerMethodField(
        help_text="Its judge is stopped, because it no longer scores as it did."
    )

    class Meta:
        model = Board
        fields = ["id", "benchmark", "version", "language", "judge", "fingerprint", "state", "headline", "protocol"]
        fields += ["judge_has_drifted"]

    def get_judge_has_drifted(self, board: Board) -> bool:
        return board.judge.drifted_at is not None


class FiguresSerializer(PlainSerializer):
    """An entry's total scores."""

    overall = serializers.FloatField()
    strict = serializers.FloatField(allow_null=True)
    dimensions = serializers.DictField(child=serializers.FloatField())
    accuracy = serializers.FloatField(allow_null=True)
    cases = serializers.IntegerField()
    judged = serializers.IntegerField(help_text="Cases with a usable output. The others got the lowest score.")


class ScoreSerializer(PlainSerializer):
    """A score with its 95% interval, which is null with too few cases."""

    value = serializers.FloatField()
    low = serializers.FloatField(allow_null=True)
    high = serializers.FloatField(allow_null=True)


class EstimatesSerializer(FiguresSerializer):
    """An entry's total scores, with their intervals."""

    strict = serializers.FloatField()
    unchanged = serializers.IntegerField(help_text="Outputs that are copies of their source.")
    intervals = serializers.DictField(source="scores", child=ScoreSerializer(), help_text="95%, for each metric.")


class PlacingSerializer(PlainSerializer):
    """An entry's rank under each of two judges, on the cases that both have judged."""

    rank = serializers.IntegerField(source="second", help_text="Under the second judge.")
    first_rank = serializers.IntegerField(source="first", help_text="Under the board's judge, on the same cases.")
    depends_on_judge = serializers.BooleanField(source="depends", help_text="By more than chance.")
    score = serializers.FloatField(help_text="The second judge's, on the metric that ranks. Never average the two.")


class SecondJudgeSerializer(PlainSerializer):
    """The judge that checks a board's ranks."""

    judge = serializers.CharField(source="judge.name")
    fingerprint = serializers.CharField(source="judge.fingerprint")
    sample = serializers.IntegerField(source="sample_size", allow_null=True, help_text="Null if it gets all cases.")
    cases = serializers.IntegerField(help_text="How many cases of this table it has judged.")


class RowSerializer(PlainSerializer):
    """One model's row on a board. If it was removed since, all but `rank` and `changed_since` is null."""

    rank = serializers.IntegerField(source="place", help_text="By the score alone. 0 for the unchanged source.")
    rank_best = serializers.IntegerField(source="best", allow_null=True)
    rank_worst = serializers.IntegerField(source="worst", allow_null=True)
    model = serializers.CharField(source="entry.submission.editor.name", allow_null=True)
    entry = serializers.IntegerField(source="entry.pk", allow_null=True)
    board = serializers.IntegerField(source="entry.board_id", allow_null=True)
    verified = serializers.BooleanField(source="entry.submission.verified", allow_null=True)
    by_organiser = serializers.BooleanField(source="entry.submission.by_organiser", allow_null=True)
    attempts_before = serializers.IntegerField(source="entry.submission.attempts_before", allow_null=True)
    scores = EstimatesSerializer(source="figures", allow_null=True)
    changed_since = serializers.CharField(help_text="For a past table: amended, withdrawn or removed. Otherwise empty.")
    second_opinion = PlacingSerializer(
        source="placing", allow_null=True, help_text="Null with one judge, and until the second has scored the entry."
    )
    overlap_mark = serializers.CharField(
        source="entry.submission.overlap_mark",
        allow_null=True,
        help_text="same or mixed if most of its outputs match those of earlier entries. Otherwise empty.",
    )
    rewritten = serializers.BooleanField(source="entry.submission.rewritten", allow_null=True)
    trained_on = serializers.BooleanField(source="entry.submission.trained_on", allow_null=True)
    tries = serializers.IntegerField(source="entry.submission.tries", allow_null=True)
    judge_picked = serializers.BooleanField(source="entry.submission.judge_picked", allow_null=True)
    declared_size = serializers.FloatField(
        source="entry.submission.size", allow_null=True, help_text="In billions of parameters."
    )
    declared_seconds = serializers.FloatField(
        source="entry.submission.seconds", allow_null=True, help_text="The median time for an edit."
    )
    declared_cost = serializers.FloatField(
        source="entry.submission.cost", allow_null=True, help_text="The mean cost for an edit, in US dollars."
    )
    declared_hardware = serializers.CharField(source="entry.submission.hardware", allow_null=True)


class BoardQuery(PlainSerializer):
    benchmark = serializers.CharField(required=False, source="version__benchmark__slug")
    language = serializers.CharField(required=False)
    state = serializers.CharField(required=False)


class ScopeQuery(PlainSerializer):
    category = serializers.CharField(required=False)
    subset = serializers.CharField(required=False)


class ViewQuery(ScopeQuery):
    sort = serializers.CharField(required=False, help_text="overall, strict, accuracy or a dimension's key.")
    at = serializers.CharField(required=False, help_text="A date or time, for the board as it stood then.")


class StandingsQuery(ViewQuery):
    max_size = serializers.CharField(
        required=False, allow_blank=True, help_text="Only models that declare at most this size, such as 7 or 860M."
    )

    def validate_max_size(self, text: str) -> str:
        if text:
            billions(text)  # Its refusal says what is wrong, where a page would only be a 404.
        return text

    def get_fields(self) -> dict[str, Any]:
        answers = list(ANSWER_KEYS)
        filters = {
            one.key: serializers.ChoiceField(answers, required=False, allow_blank=True, help_text=f"{one.label}.")
            for one in DECLARATIONS
        }
        return super().get_fields() | filters


class BoardViewSet(mixins.RetrieveModelMixin, Resource):
    """A board ranks models on one version of a benchmark, in one language, under one judge."""

    queryset = Board.objects.none()
    serializer_class = BoardSerializer

    def get_queryset(self) -> QuerySet[Board]:
        return visible_boards(self.request).order_by("-pk")

    @extend_schema(parameters=[BoardQuery])
    def list(self, request: Request) -> Response:
        """List the boards, newest first."""
        lookups = validated_data(BoardQuery, request.query_params)
        return self.paged(self.get_queryset().filter(**lookups), BoardSerializer)

    @extend_schema(parameters=[StandingsQuery], responses=RowSerializer(many=True))
    @action(detail=True)
    def standings(self, request: Request, pk: str) -> Response:
        """List each model's latest published entry, best first.

        The list includes the baseline, which returns the source unedited. Its rank is 0.
        With `at`, and in final results, an entry that has since been hidden or deleted has only its rank.
        A filter leaves the ranks as they are on the whole board.
        """
        validated_data(StandingsQuery, request.query_params)
        state = BoardState(request._request, self.get_object(), for_a_program=True)
        return self.paged(with_gaps(state.rows, state.table.gaps), RowSerializer)

    @extend_schema(parameters=[ViewQuery], responses=SecondJudgeSerializer)
    @action(detail=True, url_path="second-judge")
    def second_judge(self, request: Request, pk: str) -> Response:
        """Name the judge behind `second_opinion` in the standings, and its sample. With one judge, this is a 404."""
        second = BoardState(request._request, self.get_object(), for_a_program=True).table.second
        if second is None:
            raise NotFound("This board has no second judge.")
        return Response(SecondJudgeSerializer(second).data)
