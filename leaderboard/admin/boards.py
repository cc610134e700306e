"""Boards, and giving one another judge or another prompt."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, reverse
from django.utils.html import format_html

from benchmarks.admin.base import ReadOnlyAdmin, log, page, route
from benchmarks.errors import RefusalError
from benchmarks.protocols.fields import clean_text
from judging.services.judges import judges_for, register_judge
from leaderboard.models import Board
from leaderboard.services import boards

MAX_PROMPT = 20_000


class JudgeForm(forms.Form):
    """Offers only the judges that can score under the board's protocol."""

    def __init__(self, board: Board, *args: Any) -> None:
        super().__init__(*args)
        protocol = board.judge.protocol
        choices = [(name, name) for name in judges_for(protocol)]
        self.fields["judge"] = forms.ChoiceField(choices=choices, initial=board.judge.name)
        for one in protocol.asked:
            self.fields[one.key] = forms.CharField(
                label=one.label,
                initial=one.wording(protocol.scale),
                required=False,
                widget=forms.Textarea(attrs={"rows": 4, "class": "vLargeTextField"}),
            )

    def prompts(self) -> dict[str, str]:
        return {key: clean_text(key, text, MAX_PROMPT) for key, text in self.cleaned_data.items() if key != "judge"}


@admin.register(Board)
class BoardAdmin(ReadOnlyAdmin):
    list_display = ["version", "language", "judge", "state", "created_at", "change"]
    list_filter = ["state", "version__benchmark"]
    actions = ["make_live"]

    @admin.display(description="")
    def change(self, board: Board) -> str:
        return format_html('<a href="{}">Change the judge or prompt</a>', reverse("admin:board-judge", args=[board.pk]))

    def has_manage_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("leaderboard.change_board")

    @admin.action(description="Make a filling board live without waiting", permissions=["manage"])
    def make_live(self, request: HttpRequest, chosen: QuerySet[Board]) -> None:
        for board in chosen:
            boards.promote(board)

    def get_urls(self) -> list[URLPattern]:
        return [route("<int:pk>/judge/", change_judge, "board-judge", "leaderboard.change_board"), *super().get_urls()]


def change_judge(request: HttpRequest, pk: int) -> HttpResponse:
    board = get_object_or_404(Board, pk=pk)
    version, form = board.version, JudgeForm(board, request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            judge = register_judge(form.cleaned_data["judge"], version.protocol, form.prompts())
        except RefusalError as error:
            form.add_error(None, str(error))
        else:
            if judge == boards.accepting_board(version, board.language).judge:
                messages.info(request, "That is the judge of these cases already.")
            else:
                opened = boards.open_board(version, board.language, judge)
                log(request, version.benchmark, f"Opened {opened}: {opened.get_state_display().lower()}.")
            return redirect("admin:leaderboard_board_changelist")
    return page(request, "judge", f"The judge of {version} ({board.language})", version.benchmark, form=form)
