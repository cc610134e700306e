"""The API's routes for the editing models that a user owns."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, permissions, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from leaderboard.api.base import ID_PATTERN, Resource
from leaderboard.api.conventions import PlainSerializer, validated_data
from leaderboard.lifecycle import owners
from leaderboard.models import Editor
from leaderboard.submissions import model_names
from leaderboard.views.common import signed_in_user


class ModelSerializer(PlainSerializer):
    """An editing model that you own."""

    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField(max_length=model_names.MAX_NAME)
    owners = serializers.SerializerMethodField()

    def get_owners(self, editor: Editor) -> list[str]:
        return sorted(owner.username for owner in editor.owners.all())


class RenameSerializer(PlainSerializer):
    """A model's new name."""

    name = serializers.CharField(max_length=model_names.MAX_NAME)
    merge = serializers.BooleanField(default=False, help_text="Consent to join it with your model of that name.")


class OwnerSerializer(PlainSerializer):
    """The user to add as an owner."""

    username = serializers.CharField(max_length=150)


class EditorViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, Resource):
    """The models that you own."""

    queryset = Editor.objects.none()
    serializer_class = ModelSerializer
    permission_classes = [permissions.IsAuthenticated]
    lookup_value_regex = ID_PATTERN

    def get_queryset(self) -> QuerySet[Editor]:
        editors = Editor.objects.filter(owners__pk=self._user_id())
        return editors.prefetch_related("owners").order_by("pk")

    @extend_schema(request=RenameSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Rename a model, with all of its entries. Its id can change, so read the new one from the response."""
        editor = self.get_object()
        data = validated_data(RenameSerializer, request.data)
        renamed = model_names.rename(editor, data["name"], signed_in_user(request), merge=data["merge"])
        return Response(ModelSerializer(renamed).data)

    @extend_schema(request=OwnerSerializer)
    @action(detail=True, methods=["post"])
    def owners(self, request: Request, pk: str) -> Response:
        """Add a co-owner, who can do all that you can."""
        editor = self.get_object()
        data = validated_data(OwnerSerializer, request.data)
        owners.add_owner(editor, data["username"])

        # The model is loaded again, since its list of owners was prefetched.
        return Response(ModelSerializer(self.get_object()).data)

    @action(detail=True, methods=["delete"], url_path=r"owners/(?P<username>[\w.@+-]+)")
    def remove_owner(self, request: Request, pk: str, username: str) -> Response:
        """Remove one of the model's owners."""
        owners.remove_owner(self.get_object(), username)
        return Response(status=204)
