"""What the pages of one board share: reading the address and its filters, and caching what has been rendered."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.core.cache import caches
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.dateparse import parse_date

from editrank.client.details import billions
from editrank.errors import RefusalError
from editrank.hashing import digest
from editrank.protocols.arithmetic import metric_in_a_sentence, metrics
from judging.services.report_cards import report_card
from leaderboard.declarations import ANSWERS, DECLARATIONS, Declaration, format_size
from leaderboard.models import Board, Entry, Submission
from leaderboard.models.submissions import Paradigm
from leaderboard.standings import tables
from leaderboard.standings.findings import NAMED_RIVALS, Findings, findings
from leaderboard.views.access import check_visible, viewer_of
from leaderboard.views.scope import Scope

#: The answers to a declaration, by their names in an address.
ANSWER_KEYS = {"yes": True, "no": False, "unstated": None}
#: The limits that the filter by size offers, in billions of parameters. An address can hold any other.
_SIZE_LIMITS = (1, 2, 4, 8, 15, 30, 100)


class Filter(forms.Form):
    """A search box. Subclasses add further filters."""

    q = forms.CharField(required=False, max_length=200, widget=forms.SearchInput)

    def value(self, name: str) -> Any:
        """Return a field's cleaned value, or None if it is invalid."""
        # Validating fills `cleaned_data` with the valid fields, even if others are invalid.
        self.is_valid()
        return self.cleaned_data.get(name)

    def matches_search(self, name: str) -> bool:
        """Tell whether a name contains the search text, in any case."""
        search_text = self.value("q") or ""
        return search_text.casefold() in name.casefold()


class BoardFilter(Filter):
    """Narrows the rows of a board."""

    paradigm = forms.ChoiceField(
        required=False, label="Model type", choices=[("", "Any model type"), *Paradigm.choices]
    )
    open = forms.BooleanField(required=False, label="Open weights")
    verified = forms.BooleanField(required=False)
    max_size = forms.CharField(required=False, max_length=40)

    def __init__(self, query: QueryDict) -> None:
        super().__init__(query)
        choices = [("", "Any"), *((key, ANSWERS[answer]) for key, answer in ANSWER_KEYS.items())]
        for declaration in DECLARATIONS:
            self.fields[declaration.key] = forms.ChoiceField(required=False, label=declaration.label, choices=choices)

    def clean_max_size(self) -> Decimal | None:
        text = self.cleaned_data["max_size"]
        try:
            return billions(text) if text else None
        except RefusalError as error:
            raise forms.ValidationError(str(error)) from error

    @cached_property
    def size_limit(self) -> Decimal | None:
        """The largest size that is shown, in billions of parameters."""
        limit: Decimal | None = self.value("max_size")
        return limit

    @property
    def size_choices(self) -> list[tuple[str, bool]]:
        """Each limit as text, and whether it is the chosen one."""
        limits = {Decimal(limit) for limit in (*_SIZE_LIMITS, self.size_limit) if limit is not None}
        return [(format_size(limit), limit == self.size_limit) for limit in sorted(limits)]

    @property
    def declaration_fields(self) -> list[forms.BoundField]:
        return [self[declaration.key] for declaration in DECLARATIONS]

    @cached_property
    def answers(self) -> dict[Declaration, bool | None]:
        """The answer that is asked for, of each declaration that is filtered by."""
        return {one: ANSWER_KEYS[key] for one in DECLARATIONS if (key := self.value(one.key))}

    def in_words(self) -> list[str]:
        """Each filter that is set, for a caption."""
        words = []
        if self.value("q"):
            words.append(f"names that contain {self.value('q')}")
        if self.value("paradigm"):
            words.append(f"model type {Paradigm(self.value('paradigm')).label}")
        if self.value("open"):
            words.append("open weights")
        if self.value("verified"):
            words.append("verified")
        if self.size_limit is not None:
            words.append(f"a declared size of at most {format_size(self.size_limit)}")
        return words + [f"{one.label}: {ANSWERS[answer]}".lower() for one, answer in self.answers.items()]

    def keeps(self, submission: Submission) -> bool:
        """Tell whether a submission passes every filter."""
        if self.value("paradigm") and submission.paradigm != self.value("paradigm"):
            return False
        if self.value("open") and not submission.weights_url:
            return False
        if self.value("verified") and not submission.verified:
            return False
        if self.size_limit is not None and (submission.size is None or submission.size > self.size_limit):
            return False
        if any(declaration.answer(submission) != answer for declaration, answer in self.answers.items()):
            return False
        return self.matches_search(submission.name) or self.matches_search(submission.organisation)

    def keeps_name(self, name: str) -> bool:
        """Tell whether to keep a row of which only the name is known. Any filter but the search leaves it out."""
        if self.value("paradigm") or self.value("open") or self.value("verified") or self.answers:
            return False
        if self.size_limit is not None:
            return False
        return self.matches_search(name)


class BoardState:
    """A board as one request asks to see it. Making one raises a 404 if the visitor may not see the benchmark.

    A program reads the API and the exports. It gets the protocol's headline, and not the one that admins choose.
    """

    def __init__(self, request: HttpRequest, board: Board, *, for_a_program: bool = False) -> None:
        check_visible(request, board.version.benchmark)

        self.request = request
        self.board = board
        self.protocol = board.version.protocol
        self.scope = Scope(request, board.version, board.language)
        self.metrics = metrics(self.protocol)
        self._for_a_program = for_a_program

    @classmethod
    def of(cls, request: HttpRequest, pk: int, *, for_a_program: bool = False) -> "BoardState":
        """Make the state of the board with this primary key."""
        board = get_object_or_404(Board.objects.select_related("version__benchmark", "judge"), pk=pk)
        return cls(request, board, for_a_program=for_a_program)

    @cached_property
    def view(self) -> tables.View:
        """Which cases are ranked, by which metric (`?sort=`), and as of when (`?at=`)."""
        as_of = self._requested_time()
        category, subset = self.scope.keys

        # An address with a time is a permanent link. Like a program's, it must mean the same under any headline.
        default_metric = self.protocol.arithmetic.headline if self._for_a_program or as_of else self.board.headline
        default_view = tables.View(category, subset, default_metric, as_of)

        metric = self.request.GET.get("sort", "")
        if self._for_a_program and metric not in ("", "model", *self.metrics):
            raise Http404  # A page shows what it is ranked by, but a program would not notice.
        if metric == default_metric or metric not in self.metrics:
            return default_view

        # A metric that applies to none of the selected cases would give an empty table.
        metric_view = replace(default_view, metric=metric)
        metric_table = tables.table(self.board, metric_view)
        if metric_table.rows or metric_table.gaps:
            return metric_view
        return default_view

    def _requested_time(self) -> datetime | None:
        text = self.request.GET.get("at")
        if not text:
            return None

        try:
            return _parse_time(text)
        except (ValueError, OverflowError) as error:
            raise Http404 from error

    def visible_entries(self) -> QuerySet[Entry]:
        """The board's entries that this visitor may see."""
        return self.board.entries.all().visible_to(viewer_of(self.request)).select_related("submission__editor")

    @property
    def score_name(self) -> str:
        """What the table is ranked by, in words for a sentence."""
        return metric_in_a_sentence(self.protocol, self.view.metric)

    @cached_property
    def table(self) -> tables.Table:
        return tables.table(self.board, self.view)

    @cached_property
    def filter(self) -> BoardFilter:
        """The filters in the address. Like an unknown category, an unknown answer or size is a 404."""
        board_filter = BoardFilter(self.request.GET)
        if any(field.errors for field in [*board_filter.declaration_fields, board_filter["max_size"]]):
            raise Http404
        return board_filter

    @cached_property
    def rows(self) -> list[tables.Row]:
        """The table's rows that pass the filters. Their ranks stay those of the whole board."""
        if not self.filter.has_changed():
            return self.table.rows
        return [row for row in self.table.rows if self.filter.keeps(row.entry.submission)]

    @cached_property
    def findings(self) -> Findings:
        """What the sentences above the table say about the rows that pass the filters."""
        return findings(self.table, self.view.metric, self.rows)

    @property
    def lead_query(self) -> str:
        """The query string that opens Compare on the models that the findings name, if they are still public."""
        lead = self.findings.lead
        if lead is None or lead.row.withdrawn:
            return ""

        rivals = [row for row, _ in lead.rivals[:NAMED_RIVALS] if not row.withdrawn]
        others = [row for row in self.rows if row.place and not row.withdrawn and row is not lead.row]
        query = [("entry", str(row.entry.pk)) for row in [lead.row, *(rivals or others[:1])]]
        query += [(key, self.request.GET[key]) for key in ("category", "subset", "at") if self.request.GET.get(key)]
        return urlencode([*query, ("sort", self.view.metric)], safe=":")

    @cached_property
    def moment(self) -> datetime:
        """A time at which the board was as this page shows it."""
        now = timezone.now()
        if self.table.at and self.table.at < now:
            return self.table.at

        # The first whole second after the board's last change, unless another change could still come before it.
        next_second = (self.board.changed_at + timedelta(seconds=1)).replace(microsecond=0)
        return min(next_second, now)

    @cached_property
    def permanent_link(self) -> str:
        """An address that goes on showing this table, whatever is published later."""
        query = {key: value for key, value in self.request.GET.items() if value and key not in ("language", "page")}
        query["at"] = self.moment.isoformat().replace("+00:00", "Z")

        # The link names its metric, since an admin can change the headline. An order by name gives way to that.
        if query.get("sort") == "model":
            query.pop("order", None)
        query["sort"] = self.view.metric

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


def _parse_time(text: str) -> datetime:
    """Read an ISO date or time, or raise ValueError. A date means the end of that day, and the default zone is UTC."""
    if day := parse_date(text):
        return datetime.combine(day, time.max, UTC)

    moment = datetime.fromisoformat(text)
    if moment.tzinfo is None:
        return moment.replace(tzinfo=UTC)
    return moment.astimezone(UTC)
