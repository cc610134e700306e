from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, mixins, permissions, serializers, views
from rest_framework.request import Request
from rest_framework.response import Response

from leaderboard.accounts import mail, quotas, tokens
from leaderboard.accounts.rate_limits import count_request
from leaderboard.api.base import Resource
from leaderboard.api.conventions import PlainSerializer, validated_data
from leaderboard.lifecycle import deleting
from leaderboard.models import ApiToken
from leaderboard.views.common import signed_in_user


class QuotaSerializer(PlainSerializer):
    limit = serializers.IntegerField(help_text="Entries in any 24 hours.")
    left = serializers.IntegerField()
    frees_at = serializers.DateTimeField(allow_null=True)


class AccountSerializer(PlainSerializer):
    username = serializers.CharField()
    email = serializers.CharField(allow_blank=True)
    must_confirm_email = serializers.BooleanField()
    quota = QuotaSerializer()


class PasswordSerializer(PlainSerializer):
    password = serializers.CharField(trim_whitespace=False, max_length=1000, write_only=True)


class TokenSerializer(serializers.ModelSerializer[ApiToken]):
    class Meta:
        model = ApiToken
        fields = ["id", "name", "start", "created_at", "used_at"]
        read_only_fields = ["start", "used_at"]


class NewTokenSerializer(PasswordSerializer):
    name = serializers.CharField(max_length=60)
    token = serializers.CharField(read_only=True, help_text="It is shown only this once.")


def _check_password(request: Request, password: str) -> None:
    """A stolen token must not be able to make others, or to delete the account."""
    count_request(request, "password")
    if not request.user.check_password(password):
        raise exceptions.PermissionDenied("That is not your password.")


class AccountView(views.APIView):
    permission_classes = [permissions.IsAuthenticated]

    @extend_schema(responses=AccountSerializer)
    def get(self, request: Request) -> Response:
        user = signed_in_user(request)
        facts = {"must_confirm_email": mail.must_confirm_email(user), "quota": quotas.quota(user)}
        return Response(AccountSerializer({"username": user.username, "email": user.email, **facts}).data)


class DeleteAccountView(views.APIView):
    permission_classes = [permissions.IsAuthenticated]

    @extend_schema(request=PasswordSerializer, responses={204: None})
    def post(self, request: Request) -> Response:
        """With every entry of the models that only you own. It cannot be undone."""
        _check_password(request, validated_data(PasswordSerializer, request.data)["password"])
        deleting.delete_account(signed_in_user(request))
        return Response(status=204)


class TokenViewSet(mixins.ListModelMixin, mixins.DestroyModelMixin, Resource):
    queryset = ApiToken.objects.none()
    serializer_class = TokenSerializer
    permission_classes = [permissions.IsAuthenticated]
    lookup_value_regex = "[0-9]{1,18}"

    def get_queryset(self) -> QuerySet[ApiToken]:
        return ApiToken.objects.filter(user__pk=self.request.user.pk or 0).order_by("pk")

    @extend_schema(request=NewTokenSerializer, responses={201: NewTokenSerializer})
    def create(self, request: Request) -> Response:
        given = validated_data(NewTokenSerializer, request.data)
        _check_password(request, given["password"])
        token, secret = tokens.create_token(signed_in_user(request), given["name"])
        return Response({"name": token.name, "token": secret}, 201)
