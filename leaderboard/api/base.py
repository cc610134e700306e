"""The base class of the API's view sets."""

from collections.abc import Callable, Sequence
from typing import Any

from rest_framework import serializers, viewsets
from rest_framework.response import Response

from leaderboard.views.common import MAX_ID_DIGITS


class Resource(viewsets.GenericViewSet[Any]):
    lookup_value_regex = f"[0-9]{{1,{MAX_ID_DIGITS}}}"

    def paged(
        self, rows: Any, kind: type[serializers.Serializer[Any]], prepare: Callable[[Any], Sequence[Any]] = list
    ) -> Response:
        """Answer with the requested page of `rows`, written by the serializer class `kind`.

        `prepare` turns the page's rows into what is serialized, so costly work is done for that page only.
        """
        page = prepare(self.paginate_queryset(rows))
        serializer = kind(page, many=True, context=self.get_serializer_context())
        return self.get_paginated_response(serializer.data)

    def _user_id(self) -> int:
        """Return the user's primary key, or 0, which matches no row, if nobody is signed in.

        That happens even on routes that need an account, when the schema is generated.
        """
        return self.request.user.pk or 0
