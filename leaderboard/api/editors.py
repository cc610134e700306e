from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, permissions, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from leaderboard.api.base import Resource
from leaderboard.api.conventions import PlainSerializer, validated_data
from leaderboard.lifecycle import owners
from leaderboard.models import Editor
from leaderboard.submissions import model_names
from leaderboard.views.common import signed_in_user


class ModelSerializer(PlainSerializer):
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField(max_length=model_names.MAX_NAME)
    owners = serializers.SerializerMethodField()

    def get_owners(self, editor: Editor) -> list[str]:
        return sorted(owner.username for owner in editor.owners.all())


class RenameSerializer(PlainSerializer):
    name = serializers.CharField(max_length=model_names.MAX_NAME)
    merge = serializers.BooleanField(default=False, help_text="Consent to join it with your model of that name.")


class OwnerSerializer(PlainSerializer):
    username = serializers.CharField(max_length=150)


class EditorViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, Resource):
    """The models that you own."""

    queryset = Editor.objects.none()
    serializer_class = ModelSerializer
    permission_classes = [permissions.IsAuthenticated]
    lookup_value_regex = "[0-9]{1,18}"

    def get_queryset(self) -> QuerySet[Editor]:
        return Editor.objects.filter(owners__pk=self.request.user.pk or 0).prefetch_related("owners").order_by("pk")

    @extend_schema(request=RenameSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Renames it, with all of its entries. The answer has its new id."""
        editor = self.get_object()
        given = validated_data(RenameSerializer, request.data)
        editor = model_names.rename(editor, given["name"], signed_in_user(request), merge=given["merge"])
        return Response(ModelSerializer(editor).data)

    @extend_schema(request=OwnerSerializer)
    @action(detail=True, methods=["post"])
    def owners(self, request: Request, pk: str) -> Response:
        owners.add_owner(self.get_object(), validated_data(OwnerSerializer, request.data)["username"])
        return Response(ModelSerializer(self.get_object()).data)

    @action(detail=True, methods=["delete"], url_path=r"owners/(?P<username>[\w.@+-]+)")
    def remove_owner(self, request: Request, pk: str, username: str) -> Response:
        owners.remove_owner(self.get_object(), username)
        return Response(status=204)
