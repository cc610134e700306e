"""The API's routes for one's own account and tokens."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, mixins, permissions, serializers, views
from rest_framework.request import Request
from rest_framework.response import Response

from leaderboard.accounts import sign_in, tokens
from leaderboard.accounts.rate_limits import count_request
from leaderboard.api.base import Resource
from leaderboard.api.conventions import PlainSerializer, validated_data
from leaderboard.entries import deleting, quotas
from leaderboard.models import ApiToken
from leaderboard.views.common import signed_in_user


class QuotaSerializer(PlainSerializer):
    """How many more entries you may have judged."""

    limit = serializers.IntegerField(help_text="Entries in any 24 hours.")
    left = serializers.IntegerField()
    frees_at = serializers.DateTimeField(allow_null=True)


class AccountSerializer(PlainSerializer):
    """Your account."""

    username = serializers.CharField()
    email = serializers.CharField(allow_blank=True)
    must_confirm_email = serializers.BooleanField()
    quota = QuotaSerializer()


class PasswordSerializer(PlainSerializer):
    """Your password, which a token alone cannot stand in for."""

    password = serializers.CharField(trim_whitespace=False, max_length=1000, write_only=True)


class TokenSerializer(serializers.ModelSerializer[ApiToken]):
    """An API token, without its secret."""

    class Meta:
        model = ApiToken
        fields = ["id", "name", "start", "created_at", "used_at"]
        read_only_fields = ["start", "used_at"]


class NewTokenSerializer(PasswordSerializer):
    """A new API token. Making one takes your password."""

    name = serializers.CharField(max_length=60)
    token = serializers.CharField(read_only=True, help_text="It is shown only this once.")


def _check_password(request: Request, password: str) -> None:
    """Refuse a wrong password. A stolen token must not be able to make others, or to delete the account."""
    count_request(request, "password")
    if not request.user.check_password(password):
        raise exceptions.PermissionDenied("That is not your password.")


class AccountView(views.APIView):
    permission_classes = [permissions.IsAuthenticated]

    @extend_schema(responses=AccountSerializer)
    def get(self, request: Request) -> Response:
        """Show your account, and what is left of your daily quota."""
        user = signed_in_user(request)
        account = {
            "username": user.username,
            "email": user.email,
            "must_confirm_email": sign_in.must_confirm_email(user),
            "quota": quotas.quota(user),
        }
        return Response(AccountSerializer(account).data)


class DeleteAccountView(views.APIView):
    permission_classes = [permissions.IsAuthenticated]

    @extend_schema(request=PasswordSerializer, responses={204: None})
    def post(self, request: Request) -> Response:
        """Delete your account, with every entry of the models that only you own. This cannot be undone."""
        data = validated_data(PasswordSerializer, request.data)
        _check_password(request, data["password"])

        deleting.delete_account(signed_in_user(request))
        return Response(status=204)


class TokenViewSet(mixins.ListModelMixin, mixins.DestroyModelMixin, Resource):
    """Your API tokens. Deleting one revokes it."""

    queryset = ApiToken.objects.none()
    serializer_class = TokenSerializer
    permission_classes = [permissions.IsAuthenticated]

    def get_queryset(self) -> QuerySet[ApiToken]:
        return ApiToken.objects.filter(user__pk=self._user_id()).order_by("pk")

    @extend_schema(request=NewTokenSerializer, responses={201: NewTokenSerializer})
    def create(self, request: Request) -> Response:
        """Make a token. Its secret is in this response only."""
        data = validated_data(NewTokenSerializer, request.data)
        _check_password(request, data["password"])

        token, secret = tokens.create_token(signed_in_user(request), data["name"])
        return Response({"name": token.name, "token": secret}, status=201)
