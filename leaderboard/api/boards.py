"""The API's routes for boards and their standings."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from benchmarks.models import Benchmark
from editrank.results.metrics import OVERALL
from leaderboard.api.base import ID_PATTERN, Resource
from leaderboard.api.board_serializers import (
    BoardQuery,
    BoardSerializer,
    RowSerializer,
    ViewQuery,
)
from leaderboard.api.conventions import validated_data
from leaderboard.models import Board
from leaderboard.standings.tables import with_gaps
from leaderboard.views.board_state import BoardState


class BoardViewSet(mixins.RetrieveModelMixin, Resource):
    """A board ranks models on one version of a benchmark, in one language, under one judge."""

    queryset = Board.objects.select_related("version__benchmark", "judge").order_by("-pk")
    serializer_class = BoardSerializer
    lookup_value_regex = ID_PATTERN

    def get_queryset(self) -> QuerySet[Board]:
        return super().get_queryset().filter(version__benchmark__in=Benchmark.objects.visible_to(self.request.user))

    @extend_schema(parameters=[BoardQuery])
    def list(self, request: Request) -> Response:
        """List the boards, newest first."""
        query = validated_data(BoardQuery, request.query_params)

        boards = self.get_queryset()
        if "benchmark" in query:
            boards = boards.filter(version__benchmark__slug=query["benchmark"])
        if "language" in query:
            boards = boards.filter(language=query["language"])
        if "state" in query:
            boards = boards.filter(state=query["state"])
        return self.paged(boards, BoardSerializer)

    @extend_schema(parameters=[ViewQuery], responses=RowSerializer(many=True))
    @action(detail=True)
    def standings(self, request: Request, pk: str) -> Response:
        """List each model's latest published entry, best first.

        The list includes the baseline, which returns the source unedited. Its rank is 0.
        With `at`, and in final results, an entry that has since been hidden or deleted has only its rank.
        """
        state = BoardState(request._request, self.get_object(), default_metric=OVERALL)
        return self.paged(with_gaps(state.table.rows, state.table.gaps), RowSerializer)
