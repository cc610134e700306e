"""Boards and their rows, as the API takes and gives them."""

from rest_framework import serializers

from leaderboard.api.benchmarks import ProtocolSerializer
from leaderboard.api.conventions import PlainSerializer
from leaderboard.models import Board


class BoardSerializer(serializers.ModelSerializer[Board]):
    """A ranking on one version of a benchmark, in one language, under one judge."""

    benchmark = serializers.CharField(source="version.benchmark.slug")
    version = serializers.IntegerField(source="version.number")
    judge = serializers.CharField(source="judge.name")
    fingerprint = serializers.CharField(source="judge.fingerprint")
    protocol = ProtocolSerializer()
    state = serializers.CharField(help_text="filling, live or retired.")
    headline = serializers.CharField(help_text="What its pages rank by: overall or strict. The API ranks by overall.")

    class Meta:
        model = Board
        fields = ["id", "benchmark", "version", "language", "judge", "fingerprint", "state", "headline", "protocol"]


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
