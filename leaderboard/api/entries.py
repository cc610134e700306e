"""The API's routes for entries: reading their scores, and what owners and admins do with them."""

from functools import cached_property, partial
from typing import Any

from django.db.models import QuerySet
from django.urls import reverse
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from editrank.client.details import DETAILS, PER_EDIT_DETAILS
from editrank.errors import RefusalError
from judging.models import Run
from judging.queue.runs import run_progress
from leaderboard.accounts.rights import Action, Rights, require, rights_over
from leaderboard.api.base import Resource
from leaderboard.api.boards import BoardSerializer, FiguresSerializer, ScopeQuery
from leaderboard.api.conventions import PlainSerializer, validated_data
from leaderboard.boards.entries import entry_cases_needing_outputs
from leaderboard.entries import cancelling, deleting, moderation, publishing
from leaderboard.models import Entry, Submission
from leaderboard.standings import tables
from leaderboard.standings.reasons import results_with_reasons
from leaderboard.standings.results import EntryCaseResult
from leaderboard.views.access import viewer_of
from leaderboard.views.common import signed_in_user
from leaderboard.views.scope import Scope


class PerEditField(serializers.FloatField):
    """A time or a cost, which is read as in the form."""

    def __init__(self, help_text: str) -> None:
        super().__init__(required=False, allow_null=True, help_text=help_text)

    def to_internal_value(self, data: object) -> float:
        try:
            return PER_EDIT_DETAILS[str(self.field_name)](data)
        except RefusalError as error:
            raise serializers.ValidationError(str(error)) from error


class DetailsSerializer(serializers.ModelSerializer[Submission]):
    """What an entry's owners say about the model, and about how its outputs were made."""

    seconds = PerEditField("The median time for an edit, as its owner declares it.")
    cost = PerEditField("The mean cost for an edit in US dollars, as its owner declares it.")

    class Meta:
        model = Submission
        fields: Any = DETAILS


class PublishSerializer(DetailsSerializer):
    """An entry's details, with the consent and the declarations that publishing needs."""

    consent = serializers.BooleanField(help_text="That anyone may see and download the outputs.")
    rewritten = serializers.BooleanField(help_text="Whether the instructions were rewritten.")
    trained_on = serializers.BooleanField(help_text="Whether the model was trained or tuned on this benchmark.")

    class Meta(DetailsSerializer.Meta):
        fields = ["consent", *DETAILS]


class DecisionSerializer(PlainSerializer):
    """An admin's or an organiser's decision about an entry."""

    decision = serializers.ChoiceField(list(moderation.DECISIONS.items()))
    reason = serializers.CharField(max_length=moderation.MAX_REASON, help_text="It is public.")
    case = serializers.CharField(required=False, max_length=201, help_text="For `unreadable`: category/id.")


class StandingSerializer(FiguresSerializer):
    """An entry's total scores, also by category and by subset."""

    categories = serializers.DictField(child=serializers.DictField())
    subsets = serializers.DictField(child=serializers.DictField())
    authors_overall = serializers.FloatField(
        allow_null=True, help_text="With missing outputs left out. It never ranks."
    )


class PositionSerializer(PlainSerializer):
    """An entry's rank on its board."""

    rank = serializers.IntegerField(source="row.place", help_text="By the score alone.")
    rank_best = serializers.IntegerField(source="row.best")
    rank_worst = serializers.IntegerField(source="row.worst")
    of = serializers.IntegerField(source="models")
    ranked = serializers.BooleanField(help_text="False where this is only the rank that it would take.")


class ProgressSerializer(PlainSerializer):
    """How far the judging of an entry has come."""

    done = serializers.IntegerField()
    total = serializers.IntegerField()
    failed = serializers.IntegerField()
    place = serializers.IntegerField(help_text="In the queue.")
    seconds_left = serializers.IntegerField(allow_null=True)
    worker = serializers.CharField(source="worker.state", allow_null=True, help_text="preparing, judging or unable.")
    at_daily_cap = serializers.BooleanField(help_text="It waits, because the judge has had all of today's calls.")
    judge_has_drifted = serializers.BooleanField(help_text="It waits, because the judge no longer scores as it did.")


class EventSerializer(PlainSerializer):
    """One event in an entry's history."""

    kind = serializers.CharField()
    by_organiser = serializers.BooleanField(help_text="For a decision: it was the organiser's, not an admin's.")
    reason = serializers.CharField(allow_blank=True)
    created_at = serializers.DateTimeField()


class BriefEntrySerializer(PlainSerializer):
    """An entry, as lists show it."""

    id = serializers.IntegerField()
    url = serializers.SerializerMethodField()
    model = serializers.CharField(source="submission.editor.name")
    board = BoardSerializer()
    state = serializers.CharField(help_text="judging, done, failed, cancelled, or incomplete while it lacks new cases.")
    visibility = serializers.CharField(source="submission.visibility", help_text="private, published or hidden.")
    verified = serializers.BooleanField(source="submission.verified")
    by_organiser = serializers.BooleanField(source="submission.by_organiser")
    overlap_mark = serializers.CharField(
        source="submission.overlap_mark",
        allow_blank=True,
        help_text="same or mixed, if most of its outputs match those of one or of several earlier entries.",
    )
    overall = serializers.FloatField(source="standing.overall", allow_null=True)
    strict = serializers.FloatField(source="standing.strict", allow_null=True)
    accuracy = serializers.FloatField(source="standing.accuracy", allow_null=True)
    created_at = serializers.DateTimeField(source="submission.created_at")

    def get_url(self, entry: Entry) -> str:
        return str(self.context["request"].build_absolute_uri(entry.get_absolute_url()))


class EntrySerializer(BriefEntrySerializer):
    """An entry, with its scores, rank, progress and history."""

    scores = StandingSerializer(source="standing", allow_null=True)
    position = serializers.SerializerMethodField(help_text="By the headline of the board's protocol.")
    headline_position = serializers.SerializerMethodField(help_text="By the board's headline score, as on its page.")
    progress = serializers.SerializerMethodField()
    hidden_missing = serializers.IntegerField(help_text="How many of a challenge's hidden cases lack a usable output.")
    attempts_before = serializers.IntegerField(source="submission.attempts_before")
    details = serializers.SerializerMethodField()
    history = serializers.SerializerMethodField()
    model_id = serializers.SerializerMethodField(help_text="For its owners.")
    review_url = serializers.SerializerMethodField(help_text="For its owners.")

    def _rights(self, entry: Entry) -> Rights:
        return rights_over(entry.submission, self.context["request"].user)

    @extend_schema_field(PositionSerializer(allow_null=True))
    def get_position(self, entry: Entry) -> Any:
        return _position_by(entry, entry.board.version.protocol.arithmetic.headline)

    @extend_schema_field(PositionSerializer(allow_null=True))
    def get_headline_position(self, entry: Entry) -> Any:
        return _position_by(entry, entry.board.headline)

    @extend_schema_field(ProgressSerializer(allow_null=True))
    def get_progress(self, entry: Entry) -> Any:
        if entry.run.state == Run.State.DONE:
            return None
        return ProgressSerializer(run_progress(entry.run)).data

    @extend_schema_field(DetailsSerializer(allow_null=True))
    def get_details(self, entry: Entry) -> Any:
        if not self._rights(entry).sees_details:
            return None
        return DetailsSerializer(entry.submission).data

    @extend_schema_field(EventSerializer(many=True))
    def get_history(self, entry: Entry) -> Any:
        if not self._rights(entry).sees_details:
            return []
        return EventSerializer(entry.submission.events, many=True).data

    def get_model_id(self, entry: Entry) -> int | None:
        return entry.submission.editor_id if Action.CHANGE_OWNERS in self._rights(entry).allows else None

    def get_review_url(self, entry: Entry) -> str | None:
        key = entry.submission.review_key
        if not key or not self._rights(entry).owns:
            return None
        path = reverse("review", args=[key])
        return str(self.context["request"].build_absolute_uri(path))


def _position_by(entry: Entry, metric: str) -> Any:
    position = tables.position(entry, metric=metric)
    if position is None:
        return None
    return PositionSerializer(position).data


class CaseScoresSerializer(PlainSerializer):
    """An entry's scores on one case."""

    id = serializers.CharField(source="case.key")
    category = serializers.CharField(source="case.category.folder")
    status = serializers.CharField(help_text="ok, missing, unreadable, pending, failed or owed.")
    scores = serializers.DictField(child=serializers.FloatField())
    note = serializers.SerializerMethodField()
    flags = serializers.SerializerMethodField()
    reasons = serializers.DictField(
        child=serializers.CharField(),
        help_text="The judge's words, by dimension or under an empty key. Empty if it gave none or they are withheld.",
    )

    def get_note(self, result: EntryCaseResult) -> str:
        return result.note if self.context["view"].rights.manages else result.public_note

    def get_flags(self, result: EntryCaseResult) -> list[str]:
        return [output.warning for output in result.outputs if output.warning]


class EntryQuery(PlainSerializer):
    board = serializers.IntegerField(required=False, min_value=0, max_value=2**62)
    mine = serializers.BooleanField(required=False)


class EntryViewSet(mixins.RetrieveModelMixin, Resource):
    """An entry is one model's outputs, judged on one board."""

    queryset = Entry.objects.none()
    serializer_class = EntrySerializer

    def get_queryset(self) -> QuerySet[Entry]:
        # The schema is generated without a session.
        if getattr(self, "swagger_fake_view", False):
            return Entry.objects.none()
        return Entry.objects.visible_to(viewer_of(self.request)).for_display().order_by("-pk")

    @cached_property
    def entry(self) -> Entry:
        entry: Entry = self.get_object()
        return entry

    @cached_property
    def rights(self) -> Rights:
        return rights_over(self.entry.submission, self.request.user)

    def _updated_entry(self) -> Response:
        """Answer with the entry as it is after an action, loaded afresh."""
        return Response(self.get_serializer(self.get_object()).data)

    @extend_schema(parameters=[EntryQuery], responses=BriefEntrySerializer(many=True))
    def list(self, request: Request) -> Response:
        """List the entries that you may see, newest first."""
        query = validated_data(EntryQuery, request.query_params)

        entries = self.get_queryset()
        if "board" in query:
            entries = entries.filter(board=query["board"])
        if query.get("mine"):
            entries = entries.filter(submission__in=Submission.objects.owned_by(request.user))
        return self.paged(entries, BriefEntrySerializer)

    @extend_schema(parameters=[ScopeQuery], responses=CaseScoresSerializer(many=True))
    @action(detail=True)
    def cases(self, request: Request, pk: str) -> Response:
        """List the entry's scores on each case, with the judge's reasons."""
        board = self.entry.board
        scope = Scope(request, board.version, board.language)
        results_on = partial(results_with_reasons, self.entry, owed=entry_cases_needing_outputs(self.entry))
        return self.paged(scope.cases(), CaseScoresSerializer, prepare=results_on)

    @extend_schema(request=DetailsSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Change the details of an entry that you own."""
        details = validated_data(DetailsSerializer, request.data, partial=True)
        publishing.update_details(self.entry.submission, signed_in_user(request), details)
        return self._updated_entry()

    def destroy(self, request: Request, pk: str) -> Response:
        """Delete the entry from every board. This cannot be undone."""
        deleting.delete_as(self.entry.submission, signed_in_user(request))
        return Response(status=204)

    @extend_schema(request=PublishSerializer)
    @action(detail=True, methods=["post"])
    def publish(self, request: Request, pk: str) -> Response:
        """Publish an entry that you own, with its outputs."""
        require(request.user, Action.PUBLISH, self.entry.submission)  # A stranger is not asked for missing fields.
        details = validated_data(PublishSerializer, request.data)
        publishing.publish(self.entry, signed_in_user(request), details, consent=details["consent"])
        return self._updated_entry()

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def withdraw(self, request: Request, pk: str) -> Response:
        """Make a published entry private again."""
        publishing.withdraw(self.entry.submission, signed_in_user(request))
        return self._updated_entry()

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """Stop the judging. A cancelled entry does not count against the day's quota."""
        cancelling.cancel_as(self.entry.submission, signed_in_user(request))
        return self._updated_entry()

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: str) -> Response:
        """Resume a cancelled entry, or try the judge's failures again."""
        cancelling.retry(self.entry, signed_in_user(request))
        return self._updated_entry()

    @extend_schema(request=None, responses={200: EntrySerializer})
    @action(detail=True, methods=["post", "delete"], url_path="review-link")
    def review_link(self, request: Request, pk: str) -> Response:
        """POST makes an anonymous link for reviewers, and DELETE ends it. The link is the entry's `review_url`."""
        publishing.set_review_link(self.entry.submission, signed_in_user(request), on=request.method == "POST")
        return self._updated_entry()

    @extend_schema(request=DecisionSerializer)
    @action(detail=True, methods=["post"])
    def decisions(self, request: Request, pk: str) -> Response:
        """Record a decision about the entry, such as to verify or hide it. Only admins and the organiser may."""
        decision = validated_data(DecisionSerializer, request.data)
        moderation.decide(self.entry, signed_in_user(request), **decision)
        return self._updated_entry()
