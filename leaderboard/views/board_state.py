"""What the pages of one board share: reading the address, and caching what has been rendered."""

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
from leaderboard.forms.filters import BoardFilter, parse_time
from leaderboard.models import Board
from leaderboard.standings import tables
from leaderboard.standings.ranking.metrics import OVERALL, metrics
from leaderboard.views.access import check_visible
from leaderboard.views.scope import Scope

BOARDS = Board.objects.select_related("version__benchmark", "judge")


class BoardState:
    """A board as one request asks to see it. Making one raises a 404 if the visitor may not see the benchmark."""

    def __init__(self, request: HttpRequest, board: Board) -> None:
        check_visible(request, board.version.benchmark)

        self.request = request
        self.board = board
        self.protocol = board.version.protocol
        self.scope = Scope(request, board.version, board.language)
        self.metrics = metrics(self.protocol)

    @classmethod
    def of(cls, request: HttpRequest, pk: int) -> "BoardState":
        """Make the state of the board with this primary key."""
        return cls(request, get_object_or_404(BOARDS, pk=pk))

    @cached_property
    def view(self) -> tables.View:
        """Which cases are ranked, by which metric (`?sort=`), and as of when (`?at=`)."""
        as_of = self._requested_time()
        category, subset = self.scope.keys
        overall_view = tables.View(category, subset, OVERALL, as_of)

        metric = self.request.GET.get("sort", "")
        if metric == OVERALL or metric not in self.metrics:
            return overall_view

        # A metric that applies to none of the selected cases would give an empty table.
        metric_view = replace(overall_view, metric=metric)
        if tables.table(self.board, metric_view).rows:
            return metric_view
        return overall_view

    def _requested_time(self) -> datetime | None:
        text = self.request.GET.get("at")
        if not text:
            return None

        try:
            return parse_time(text)
        except (ValueError, OverflowError) as error:
            raise Http404 from error

    @cached_property
    def table(self) -> tables.Table:
        return tables.table(self.board, self.view)

    @cached_property
    def filter(self) -> BoardFilter:
        return BoardFilter(self.request.GET)

    @cached_property
    def rows(self) -> list[tables.Row]:
        """The table's rows that pass the filters. Their ranks stay those of the whole board."""
        if not self.filter.has_changed():
            return self.table.rows
        return [row for row in self.table.rows if self.filter.keeps(row.entry.submission)]

    @cached_property
    def moment(self) -> datetime:
        """A time at which the board was as this page shows it."""
        if self.view.at and self.view.at < timezone.now():
            return self.view.at

        # The first whole second after the board's last change.
        return (self.board.changed_at + timedelta(seconds=1)).replace(microsecond=0)

    @cached_property
    def permanent_link(self) -> str:
        """An address that goes on showing this table, whatever is published later."""
        query = {key: value for key, value in self.request.GET.items() if value and key not in ("language", "page")}
        query["at"] = self.moment.isoformat().replace("+00:00", "Z")

        query_string = urlencode(query, safe=":")
        return self.request.build_absolute_uri(f"{self.board.get_absolute_url()}?{query_string}")

    def page(self, template: str, build: Callable[["BoardState"], dict[str, Any]], *also: object) -> HttpResponse:
        """Render a page of the board. Its content is cached until the board changes.

        The content must be the same for every visitor. Only the frame around it is rendered for each request.

        `build` returns the template's context. That must have a `title`. If it has a true `changing`, the page shows
        work in progress and is not cached. `also` is whatever else the content depends on, and joins the cache key.
        """
        cache = caches["pages"]
        address = self.request.build_absolute_uri()
        key = digest([template, self.board.pk, str(self.board.changed_at), address, str(also)])

        parts = cache.get(key)
        if not parts:
            context = self._shared_context() | build(self)
            parts = {"title": context["title"], "content": render_to_string(template, context, self.request)}
            if not context.get("changing"):
                cache.set(key, parts)

        return render(self.request, "boards/frame.html", parts | {"protocol": self.protocol})

    def _shared_context(self) -> dict[str, Any]:
        return {
            "board": self.board,
            "benchmark": self.board.version.benchmark,
            "protocol": self.protocol,
            "state": self,
            "scope": self.scope,
            "card": report_card(self.board.judge),
        }
