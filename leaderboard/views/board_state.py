"""What the pages of one board share: reading the address, and keeping what has been rendered."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django.core.cache import caches
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.template.loader import render_to_string
from django.utils import timezone

from benchmarks.hashing import digest
from judging.services.report_cards import report_card
from leaderboard.forms.filters import BoardFilter, moment
from leaderboard.models import Board
from leaderboard.standings import tables
from leaderboard.standings.ranking.metrics import OVERALL, metrics
from leaderboard.views.common import Scope, check_visible

BOARDS = Board.objects.select_related("version__benchmark", "judge")


class BoardState:
    def __init__(self, request: HttpRequest, board: Board) -> None:
        check_visible(request, board.version.benchmark)
        self.request, self.board, self.protocol = request, board, board.version.protocol
        self.scope, self.metrics = Scope(request, board.version, board.language), metrics(self.protocol)

    @classmethod
    def of(cls, request: HttpRequest, pk: int) -> "BoardState":
        return cls(request, get_object_or_404(BOARDS, pk=pk))

    @cached_property
    def view(self) -> tables.View:
        query = self.request.GET
        try:
            at = moment(query["at"]) if query.get("at") else None
        except (ValueError, OverflowError) as error:
            raise Http404 from error
        view = tables.View(
            *self.scope.keys, metric if (metric := query.get("sort", "")) in self.metrics else OVERALL, at
        )
        applies = view.metric == OVERALL or tables.table(self.board, view).rows
        return view if applies else replace(view, metric=OVERALL)

    @cached_property
    def table(self) -> tables.Table:
        return tables.table(self.board, self.view)

    @cached_property
    def filter(self) -> BoardFilter:
        return BoardFilter(self.request.GET)

    @cached_property
    def rows(self) -> list[tables.Row]:
        """Those that the filters keep. Their ranks stay those of the whole board."""
        rows = self.table.rows
        return [row for row in rows if self.filter.keeps(row.entry.submission)] if self.filter.has_changed() else rows

    @cached_property
    def moment(self) -> datetime:
        """A whole second at which the board was as this page shows it."""
        now = (self.board.changed_at + timedelta(seconds=1)).replace(microsecond=0)
        return self.view.at if self.view.at and self.view.at < timezone.now() else now

    @cached_property
    def permanent_link(self) -> str:
        query = {key: value for key, value in self.request.GET.items() if key not in ("language", "page") and value}
        query["at"] = self.moment.isoformat().replace("+00:00", "Z")
        return self.request.build_absolute_uri(f"{self.board.get_absolute_url()}?{urlencode(query, safe=':')}")

    def page(self, template: str, build: Callable[["BoardState"], dict[str, Any]], *also: object) -> HttpResponse:
        """What the template renders is the same for everybody, so it is kept until the board changes.

        `build` gives its context, with a `title`, and with `changing` if it shows work in progress.
        """
        board, cache = self.board, caches["pages"]
        key = digest([template, board.pk, str(board.changed_at), self.request.build_absolute_uri(), str(also)])
        if not (parts := cache.get(key)):
            shared = {"board": board, "benchmark": board.version.benchmark, "protocol": self.protocol, "state": self}
            context = shared | {"scope": self.scope, "card": report_card(board.judge)} | build(self)
            parts = {"title": context["title"], "content": render_to_string(template, context, self.request)}
            if not context.get("changing"):
                cache.set(key, parts)
        return render(self.request, "boards/frame.html", parts | {"protocol": self.protocol})
