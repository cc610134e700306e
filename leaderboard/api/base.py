from collections.abc import Callable, Sequence
from typing import Any

from rest_framework import serializers, viewsets
from rest_framework.response import Response


class Resource(viewsets.GenericViewSet[Any]):
    def paged(
        self, rows: Any, kind: type[serializers.Serializer[Any]], prepare: Callable[[Any], Sequence[Any]] = list
    ) -> Response:
        """`prepare` sees only the rows of the page."""
        page = prepare(self.paginate_queryset(rows))
        return self.get_paginated_response(kind(page, many=True, context=self.get_serializer_context()).data)
