"""The admin's list of boards, and the pages that choose a board's headline score, judges and prompts."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, reverse
from django.utils.html import format_html_join

from benchmarks.admin.base import ReadOnlyAdmin, benchmark_by, curate_url, log, page, route
from benchmarks.flash import showing_refusals
from editrank.protocols.arithmetic import OVERALL, STRICT
from editrank.protocols.fields import clean_text
from editrank.results.intervals import THIN_CASES
from judging.models import Judge
from judging.queue.processes import workers_by_judge
from judging.services.judges import blind_spot_notice, check_sees_references, judges_for, register_judge
from leaderboard.boards import opening, second_judges
from leaderboard.boards.opening import choose_headline
from leaderboard.models import Board, User
from leaderboard.operations import judge_changes, status
from leaderboard.views.common import posted_data, refusals_as_errors, signed_in_user

#: In characters.
MAX_PROMPT = 20_000
_OWNER = benchmark_by("versions__boards")


class JudgeForm(forms.Form):
    """A judge, and a prompt for each dimension. It offers only judges that can score under the board's protocol."""

    def __init__(self, board: Board, *args: Any) -> None:
        super().__init__(*args)
        protocol = board.protocol

        choices = [(name, name) for name in judges_for(board.judge.standard_protocol)]
        self.fields["judge"] = forms.ChoiceField(choices=choices, initial=board.judge.name)

        for dimension in protocol.asked:
            self.fields[dimension.key] = forms.CharField(
                label=dimension.label,
                initial=dimension.wording(protocol.scale),
                required=False,
                widget=forms.Textarea(attrs={"rows": 4, "class": "vLargeTextField"}),
            )

    def prompts(self) -> dict[str, str]:
        """Return the prompts by dimension. Text that cannot be a prompt raises a `RefusalError`."""
        return {key: clean_text(key, text, MAX_PROMPT) for key, text in self.cleaned_data.items() if key != "judge"}


class HeadlineForm(forms.Form):
    """It offers accuracy only where the protocol leads with it. Elsewhere, some categories may have none."""

    def __init__(self, board: Board, *args: Any) -> None:
        super().__init__(*args)
        offered = (OVERALL, STRICT, board.version.protocol.arithmetic.headline)
        choices = [(key, label) for key, label in Board.Headline.choices if key in offered]
        self.fields["headline"] = forms.ChoiceField(label="Headline score", choices=choices, initial=board.headline)


class SecondJudgeForm(forms.Form):
    judge = forms.ChoiceField(label="Second judge")
    sample_size = forms.IntegerField(
        label="Cases in the sample",
        required=False,
        min_value=THIN_CASES,
        help_text="Leave it empty for all cases. A larger sample contains every smaller one.",
    )

    def __init__(self, board: Board, user: User, data: Any) -> None:
        second = second_judges.second_board_of(board)
        super().__init__(
            data, initial={"judge": second.judge.name, "sample_size": second.sample_size} if second else {}
        )

        self.offered = second_judges.offered_judges(board, user)
        self.fields["judge"].choices = [(name, name) for name in self.offered]  # type: ignore[attr-defined]


@admin.register(Board)
class BoardAdmin(ReadOnlyAdmin):
    list_display = ["id", "version", "language", "judge_name", "state", "headline", "created_at", "change"]
    list_filter = ["state", "version__benchmark"]
    list_display_links = ["id", "version"]
    actions = ["make_live"]

    @admin.display(description="Judge", ordering="judge__name")
    def judge_name(self, board: Board) -> str:
        judge = board.judge
        name = f"{judge.name} ({judge.model_name})" if judge.model_name else judge.name
        return f"{name}, with this site's own prompt" if judge.prompts else name

    @admin.display(description="")
    def change(self, board: Board) -> str:
        """The column of links to a board's own pages."""
        if board.version.benchmark.sealed:
            return ""

        links = [
            (reverse("admin:board-progress", args=[board.pk]), "Progress"),
            (reverse("admin:board-judge", args=[board.pk]), "Change the judge or prompt"),
            (reverse("admin:board-headline", args=[board.pk]), "Choose the headline score"),
        ]
        if board.state == Board.State.LIVE:
            links.append((reverse("admin:board-second-judge", args=[board.pk]), "Second judge"))
        return format_html_join(" · ", '<a href="{}">{}</a>', links)

    def has_manage_permission(self, request: HttpRequest) -> bool:
        """Django calls this for actions that ask for the permission "manage"."""
        return request.user.has_perm("leaderboard.change_board")

    @admin.action(description="Make a board live before all its models are scored", permissions=["manage"])
    def make_live(self, request: HttpRequest, chosen: QuerySet[Board]) -> HttpResponse | None:
        """Lead to the board's progress page, which shows what would be lost and asks first."""
        if chosen.count() != 1:
            messages.error(request, "Choose one board at a time.")
            return None

        progress_url = reverse("admin:board-progress", args=[chosen.get().pk])
        return redirect(f"{progress_url}?confirm")

    def get_urls(self) -> list[URLPattern]:
        return [
            route("<int:pk>/judge/", change_judge, "board-judge", "leaderboard.change_board"),
            route("<int:pk>/headline/", change_headline, "board-headline", "leaderboard.change_board", _OWNER),
            route(
                "<int:pk>/second-judge/", change_second_judge, "board-second-judge", "leaderboard.change_board", _OWNER
            ),
            route("<int:pk>/progress/", show_progress, "board-progress", "leaderboard.change_board"),
            *super().get_urls(),
        ]


def change_headline(request: HttpRequest, pk: int) -> HttpResponse:
    """Ask which score the board's pages should lead with."""
    board = get_object_or_404(Board, pk=pk)
    benchmark = board.version.benchmark
    name = f"{board.version} ({board.language})"

    form = HeadlineForm(board, posted_data(request))
    if form.is_valid():
        choose_headline(board, form.cleaned_data["headline"])
        log(request, benchmark, f"{name} leads with the {board.headline_name}.")
        sees_all_boards = request.user.has_perm("leaderboard.change_board")
        return redirect("admin:leaderboard_board_changelist" if sees_all_boards else curate_url(benchmark))

    return page(request, "headline", f"The headline score of {name}", benchmark, form=form, board=board)


def change_judge(request: HttpRequest, pk: int) -> HttpResponse:
    """Ask for another judge or other prompts. A board's judge never changes, so this opens a board for them."""
    board = get_object_or_404(Board, pk=pk)
    version = board.version

    form = JudgeForm(board, posted_data(request))
    if form.is_valid():
        with refusals_as_errors(form):
            version.benchmark.check_not_sealed()
            check_sees_references(form.cleaned_data["judge"], version)
            judge = register_judge(form.cleaned_data["judge"], board.judge.standard_protocol, form.prompts())
            return _move_to_judge(request, board, judge)

    running_judges = sorted({queue.judge.name for queue in status.judge_queues() if queue.workers})
    title = f"The judge of {version} ({board.language})"
    return page(request, "judge", title, version.benchmark, form=form, running=running_judges)


def _move_to_judge(request: HttpRequest, board: Board, judge: Judge) -> HttpResponse:
    if judge == opening.accepting_board(board.version, board.language).judge:
        messages.info(request, "That is the judge of these cases already.")
        return redirect("admin:leaderboard_board_changelist")

    new_board = opening.open_board(board.version, board.language, judge)
    log(request, board.version.benchmark, f"Opened {new_board}: {new_board.get_state_display().lower()}.")
    if notice := blind_spot_notice(judge.name, board.version):
        messages.warning(request, notice)
    return redirect("admin:board-progress", new_board.pk)


def change_second_judge(request: HttpRequest, pk: int) -> HttpResponse:
    """Show how far the second judge has got, and ask for another judge or sample. The calls are counted first."""
    board = get_object_or_404(Board, pk=pk, state=Board.State.LIVE)
    benchmark = board.version.benchmark
    name = f"{board.version} ({board.language})"
    user = signed_in_user(request)
    second = second_judges.second_board_of(board)

    if "remove" in request.POST or "retry" in request.POST:
        if second and "remove" in request.POST:
            second_judges.end_second_opinion(board)
            log(request, benchmark, f"Removed the second judge of {name}, {second.judge.name}.")
        elif second:
            second_judges.retry_failures(second)
        return redirect(request.path)

    context: dict[str, Any] = {"board": board, "second": second}
    form = SecondJudgeForm(board, user, posted_data(request))
    if form.is_valid():
        with refusals_as_errors(form):
            judge = second_judges.choose_judge(board, form.cleaned_data["judge"], user)
            sample_size = form.cleaned_data["sample_size"]
            if "start" in request.POST:
                second = second_judges.give_second_judge(board, judge, sample_size)
                log(
                    request, benchmark, f"Made {judge.name} the second judge of {name}, on {len(second.cases())} cases."
                )
                return redirect(request.path)

            context["judge"] = judge
            context["calls"] = second_judges.count_calls(board, judge, sample_size)
            context["blind_spot"] = blind_spot_notice(judge.name, board.version)

    if second:
        context["progress"] = second_judges.progress_of(second)
        context["served"] = second.judge_id in workers_by_judge(board.version_id)
    return page(request, "second_judge", f"The second judge of {name}", benchmark, form=form, **context)


def show_progress(request: HttpRequest, pk: int) -> HttpResponse:
    """Show how far a new board has been scored. A POST cancels the move to it, or makes it live at once."""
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

    progress = judge_changes.progress_of(board)
    return page(request, "board_progress", str(board), benchmark, move=progress, board=board)
