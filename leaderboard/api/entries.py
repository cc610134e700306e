"""The API's routes for entries: reading their scores, and what owners and admins do with them."""

from collections.abc import Sequence
from functools import cached_property

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from benchmarks.models import Case
from leaderboard.accounts.rights import Action, Rights, require, rights_over
from leaderboard.api.base import ID_PATTERN, Resource
from leaderboard.api.boards import ScopeQuery
from leaderboard.api.conventions import PlainSerializer, validated_data
from leaderboard.api.entry_serializers import (
    BriefEntrySerializer,
    CaseScoresSerializer,
    DecisionSerializer,
    DetailsSerializer,
    EntrySerializer,
    PublishSerializer,
)
from leaderboard.boards.entries import entry_cases_needing_outputs
from leaderboard.lifecycle import cancelling, deleting, moderation, publishing
from leaderboard.models import Entry, Submission
from leaderboard.standings.results import CaseResult, case_results
from leaderboard.views.access import viewer_of
from leaderboard.views.common import signed_in_user
from leaderboard.views.scope import Scope


class EntryQuery(PlainSerializer):
    board = serializers.IntegerField(required=False, min_value=0, max_value=2**62)
    mine = serializers.BooleanField(required=False)


class EntryViewSet(mixins.RetrieveModelMixin, Resource):
    """An entry is one model's outputs, judged on one board."""

    queryset = Entry.objects.none()
    serializer_class = EntrySerializer
    lookup_value_regex = ID_PATTERN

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

    def _case_results(self, cases: Sequence[Case]) -> Sequence[CaseResult]:
        outputs = self.entry.submission.outputs.filter(case__in=cases)
        return case_results(self.entry.run, cases, outputs, entry_cases_needing_outputs(self.entry))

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
        """List the entry's scores on each case."""
        board = self.entry.board
        scope = Scope(request, board.version, board.language)
        return self.paged(scope.cases(), CaseScoresSerializer, prepare=self._case_results)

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
