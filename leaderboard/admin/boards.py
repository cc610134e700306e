"""Boards, and giving one another judge or another prompt."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, reverse
from django.utils.html import format_html_join

from benchmarks.admin.base import ReadOnlyAdmin, log, page, route
from benchmarks.errors import RefusalError
from benchmarks.flash import showing_refusals
from benchmarks.protocols.fields import clean_text
from judging.services.judges import judges_for, register_judge
from leaderboard.boards import opening
from leaderboard.models import Board
from leaderboard.operations import judge_changes, status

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
        links = {"Progress": "admin:board-progress", "Change the judge or prompt": "admin:board-judge"}
        urls = ((reverse(name, args=[board.pk]), text) for text, name in links.items())
        return format_html_join(" · ", '<a href="{}">{}</a>', urls)

    def has_manage_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("leaderboard.change_board")

    @admin.action(description="Make a filling board live without waiting", permissions=["manage"])
    def make_live(self, request: HttpRequest, chosen: QuerySet[Board]) -> HttpResponse | None:
        """It only leads to the board's own page, which shows what would be lost and asks."""
        if chosen.count() != 1:
            messages.error(request, "Choose one board at a time.")
            return None
        return redirect(f"{reverse('admin:board-progress', args=[chosen.get().pk])}?confirm")

    def get_urls(self) -> list[URLPattern]:
        return [
            route("<int:pk>/judge/", change_judge, "board-judge", "leaderboard.change_board"),
            route("<int:pk>/progress/", show_progress, "board-progress", "leaderboard.change_board"),
            *super().get_urls(),
        ]


def change_judge(request: HttpRequest, pk: int) -> HttpResponse:
    board = get_object_or_404(Board, pk=pk)
    version, form = board.version, JudgeForm(board, request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            judge = register_judge(form.cleaned_data["judge"], version.protocol, form.prompts())
        except RefusalError as error:
            form.add_error(None, str(error))
        else:
            if judge == opening.accepting_board(version, board.language).judge:
                messages.info(request, "That is the judge of these cases already.")
                return redirect("admin:leaderboard_board_changelist")
            opened = opening.open_board(version, board.language, judge)
            log(request, version.benchmark, f"Opened {opened}: {opened.get_state_display().lower()}.")
            return redirect("admin:board-progress", opened.pk)

    running = sorted({line.judge.name for line in status.judge_queues() if line.workers})
    title = f"The judge of {version} ({board.language})"
    return page(request, "judge", title, version.benchmark, form=form, running=running)


def show_progress(request: HttpRequest, pk: int) -> HttpResponse:
    board = get_object_or_404(Board, pk=pk)
    benchmark = board.version.benchmark
    if request.method == "POST":
        with showing_refusals(request):
            if "cancel" in request.POST:
                judge_changes.cancel_judge_change(board)
                log(request, benchmark, f"Cancelled the move to {board}.")
            elif "make_live" in request.POST:
                judge_changes.make_live(board)
                log(request, benchmark, f"Made {board} live without waiting.")
        return redirect(request.path)
    return page(request, "board_progress", str(board), benchmark, move=judge_changes.progress_of(board), board=board)
