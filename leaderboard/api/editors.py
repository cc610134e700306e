"""The API's routes for the editing models that a user owns, and for invitations."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, permissions, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from leaderboard.accounts import roles
from leaderboard.api.base import Resource
from leaderboard.api.conventions import PlainSerializer, validated_data
from leaderboard.entries import model_names, owners
from leaderboard.models import Editor, Invitation
from leaderboard.views.common import signed_in_user


class ModelSerializer(PlainSerializer):
    """An editing model that you own."""

    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField(max_length=model_names.MAX_NAME)
    owners = serializers.SerializerMethodField()
    invited = serializers.SerializerMethodField(help_text="Who has yet to accept.")

    def get_owners(self, editor: Editor) -> list[str]:
        return sorted(owner.username for owner in editor.owners.all())

    def get_invited(self, editor: Editor) -> list[str]:
        return [str(invitation.user) for invitation in Invitation.objects.open().filter(editor=editor)]


class RenameSerializer(PlainSerializer):
    """A model's new name."""

    name = serializers.CharField(max_length=model_names.MAX_NAME)
    merge = serializers.BooleanField(default=False, help_text="Consent to join it with your model of that name.")


class OwnerSerializer(PlainSerializer):
    """The user to invite as an owner."""

    username = serializers.CharField(max_length=150)


class EditorViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, Resource):
    """The models that you own."""

    queryset = Editor.objects.none()
    serializer_class = ModelSerializer
    permission_classes = [permissions.IsAuthenticated]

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
        """Invite a co-owner. Once they accept, they can do all that you can."""
        editor = self.get_object()
        data = validated_data(OwnerSerializer, request.data)
        owners.invite_owner(editor, data["username"], signed_in_user(request))
        return Response(ModelSerializer(editor).data)

    @action(detail=True, methods=["delete"], url_path=r"owners/(?P<username>[\w.@+-]+)")
    def remove_owner(self, request: Request, pk: str, username: str) -> Response:
        """Remove one of the model's owners, or revoke their invitation."""
        editor = self.get_object()
        if invitation := editor.invitations.filter(user__username__iexact=username).first():
            roles.revoke_invitation(editor, invitation.pk, signed_in_user(request))
        else:
            owners.remove_owner(editor, username, signed_in_user(request))
        return Response(status=204)


class InvitationSerializer(PlainSerializer):
    """An invitation that waits for your answer."""

    id = serializers.IntegerField()
    role = serializers.CharField(help_text="owner, organiser or guest.")
    model = serializers.CharField(source="editor.name", allow_null=True)
    benchmark = serializers.CharField(source="benchmark.slug", allow_null=True)
    sender = serializers.CharField(source="sender.username")
    expires_at = serializers.DateTimeField()


class InvitationViewSet(mixins.ListModelMixin, Resource):
    """Your invitations to own a model, or to organise or see a benchmark."""

    queryset = Invitation.objects.none()
    serializer_class = InvitationSerializer
    permission_classes = [permissions.IsAuthenticated]

    def get_queryset(self) -> QuerySet[Invitation]:
        return Invitation.objects.open().filter(user__pk=self._user_id())

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"])
    def accept(self, request: Request, pk: str) -> Response:
        """Take the role."""
        roles.accept_invitation(self.get_object(), signed_in_user(request))
        return Response(status=204)

    def destroy(self, request: Request, pk: str) -> Response:
        """Decline the invitation."""
        roles.decline_invitation(self.get_object(), signed_in_user(request))
        return Response(status=204)
