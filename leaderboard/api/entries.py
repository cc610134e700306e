from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from leaderboard.accounts.rights import Rights, rights_over
from leaderboard.api import entry_serializers as shapes
from leaderboard.api.base import Resource
from leaderboard.api.boards import ScopeQuery
from leaderboard.api.conventions import PlainSerializer, validated_data
from leaderboard.boards.entries import entry_cases_needing_outputs
from leaderboard.lifecycle import deleting, moderation, publishing
from leaderboard.models import Entry, Submission
from leaderboard.standings.results import case_results
from leaderboard.views.common import Scope, signed_in_user, viewer_of


class EntryQuery(PlainSerializer):
    board = serializers.IntegerField(required=False, min_value=0, max_value=2**62)
    mine = serializers.BooleanField(required=False)


class EntryViewSet(mixins.RetrieveModelMixin, Resource):
    queryset = Entry.objects.none()
    serializer_class = shapes.EntrySerializer
    lookup_value_regex = "[0-9]{1,18}"

    def get_queryset(self) -> QuerySet[Entry]:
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

    def _if(self, allowed: bool) -> Submission:
        if not allowed:
            raise exceptions.PermissionDenied
        return self.entry.submission

    def _now(self) -> Response:
        return Response(self.get_serializer(self.get_object()).data)

    @extend_schema(parameters=[EntryQuery], responses=shapes.BriefEntrySerializer(many=True))
    def list(self, request: Request) -> Response:
        """Those that you may see, newest first."""
        query, entries = validated_data(EntryQuery, request.query_params), self.get_queryset()
        if "board" in query:
            entries = entries.filter(board=query["board"])
        if query.get("mine"):
            entries = entries.filter(submission__in=Submission.objects.owned_by(request.user))
        return self.paged(entries, shapes.BriefEntrySerializer)

    @extend_schema(parameters=[ScopeQuery], responses=shapes.CaseScoresSerializer(many=True))
    @action(detail=True)
    def cases(self, request: Request, pk: str) -> Response:
        entry = self.entry

        def results(cases: Any) -> Any:
            return case_results(
                entry.run, cases, entry.submission.outputs.filter(case__in=cases), entry_cases_needing_outputs(entry)
            )

        return self.paged(
            Scope(request, entry.board.version, entry.board.language).cases(), shapes.CaseScoresSerializer, results
        )

    @extend_schema(request=shapes.DetailsSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        submission = self._if(self.rights.owns)
        publishing.update_details(
            submission, signed_in_user(request), validated_data(shapes.DetailsSerializer, request.data, partial=True)
        )
        return self._now()

    def destroy(self, request: Request, pk: str) -> Response:
        """From every board, for good."""
        deleting.delete_as(self._if(self.rights.manages), signed_in_user(request))
        return Response(status=204)

    @extend_schema(request=shapes.PublishSerializer)
    @action(detail=True, methods=["post"])
    def publish(self, request: Request, pk: str) -> Response:
        self._if(self.rights.owns)
        details = validated_data(shapes.PublishSerializer, request.data)
        publishing.publish(self.entry, signed_in_user(request), details, consent=details["consent"])
        return self._now()

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def withdraw(self, request: Request, pk: str) -> Response:
        """Makes it private again."""
        publishing.withdraw(self._if(self.rights.owns), signed_in_user(request))
        return self._now()

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """Stops the judging, and gives the entry back to the day's quota."""
        deleting.cancel(self._if(self.rights.manages))
        return self._now()

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: str) -> Response:
        """Resumes a cancelled entry, or tries the judge's failures again."""
        self._if(self.rights.manages)
        deleting.retry(self.entry, signed_in_user(request))
        return self._now()

    @extend_schema(request=None, responses={200: shapes.EntrySerializer})
    @action(detail=True, methods=["post", "delete"], url_path="review-link")
    def review_link(self, request: Request, pk: str) -> Response:
        """Makes or ends the anonymous link, which is the entry's `review_url`."""
        publishing.set_review_link(self._if(self.rights.owns), on=request.method == "POST")
        return self._now()

    @extend_schema(request=shapes.DecisionSerializer)
    @action(detail=True, methods=["post"])
    def decisions(self, request: Request, pk: str) -> Response:
        """For admins."""
        self._if(self.rights.moderates)
        moderation.decide(
            self.entry, signed_in_user(request), **validated_data(shapes.DecisionSerializer, request.data)
        )
        return self._now()
