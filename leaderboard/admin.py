from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.contrib.auth.admin import UserAdmin
from django.db.models import QuerySet
from django.http import HttpRequest

from benchmarks.admin import ReadOnlyAdmin
from benchmarks.errors import RefusalError
from judging.services.judges import known_judges, register_judge
from leaderboard.models import Board, Editor, Entry, Output, Standing, Submission, Upload, User
from leaderboard.services import boards

admin.site.register(User, UserAdmin)


def _judge_with(name: str, modeladmin: "BoardAdmin", request: HttpRequest, chosen: QuerySet[Board]) -> None:
    for board in chosen:
        try:
            judge = register_judge(name, board.version.protocol)
        except RefusalError as error:
            modeladmin.message_user(request, str(error), messages.ERROR)
        else:
            opened = boards.open_board(board.version, board.language, judge)
            modeladmin.message_user(request, f"{opened}: {opened.get_state_display()}.")


@admin.register(Board)
class BoardAdmin(ReadOnlyAdmin):
    list_display = ["version", "language", "judge", "state", "created_at"]
    list_filter = ["state", "version__benchmark"]
    actions = ["make_live"]

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        actions: dict[str, Any] = super().get_actions(request)
        for name in sorted(known_judges()) if self.has_manage_permission(request) else ():
            label = f"Judge these cases with {name}, on a board of its own"
            actions[f"judge_with_{name}"] = (partial(_judge_with, name), f"judge_with_{name}", label)
        return actions

    def has_manage_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("leaderboard.change_board")

    @admin.action(description="Make a filling board live without waiting", permissions=["manage"])
    def make_live(self, request: HttpRequest, chosen: QuerySet[Board]) -> None:
        for board in chosen:
            boards.promote(board)


@admin.register(Editor)
class EditorAdmin(admin.ModelAdmin[Editor]):
    list_display = ["name", "is_example", "created_at"]
    search_fields = ["name"]
    fields = ["name", "owners", "is_example"]
    readonly_fields = ["name", "is_example"]
    autocomplete_fields = ["owners"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False


@admin.register(Submission)
class SubmissionAdmin(admin.ModelAdmin[Submission]):
    list_display = ["__str__", "version", "uploader", "created_at", "published_at"]
    list_filter = ["version"]
    list_select_related = ["editor", "version__benchmark", "uploader"]
    search_fields = ["editor__name", "uploader__username"]
    readonly_fields = ["editor", "version", "language", "uploader", "upload", "created_at"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False


@admin.register(Upload)
class UploadAdmin(ReadOnlyAdmin):
    list_display = ["filename", "owner", "version", "state", "size", "created_at"]
    list_filter = ["state"]


@admin.register(Output)
class OutputAdmin(ReadOnlyAdmin):
    list_display = ["path", "submission", "case", "problem"]
    list_select_related = ["submission__editor", "case"]
    search_fields = ["path", "submission__editor__name"]


@admin.register(Entry)
class EntryAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "submission", "board", "run__state", "standing"]
    list_filter = ["run__state", "board"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Entry]:
        return Entry.objects.for_display()


@admin.register(Standing)
class StandingAdmin(ReadOnlyAdmin):
    list_display = ["entry", "overall", "judged", "cases", "created_at"]
