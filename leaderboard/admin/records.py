"""The admin's plain lists of records. Most are read-only, since only services may write what scores depend on."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from benchmarks.admin.base import ReadOnlyAdmin
from benchmarks.flash import showing_refusals
from benchmarks.models import Membership
from editrank.errors import RefusalError
from judging.admin import RunAdmin
from judging.models import Run
from leaderboard.entries import deleting, model_names
from leaderboard.models import (
    ApiToken,
    Attempt,
    Editor,
    Entry,
    Event,
    Output,
    Standing,
    Submission,
    Team,
    Upload,
    User,
)


@admin.register(User)
class PersonAdmin(UserAdmin):  # type: ignore[type-arg]
    """Django's admin of users, with each one's quota."""

    fieldsets = [
        *(UserAdmin.fieldsets or ()),
        ("Quota", {"fields": ["daily_entries", "storage_gigabytes", "may_host"]}),
    ]
    actions = ["delete_accounts"]

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        # Django's own deletion knows nothing of a user's entries. `delete_accounts` deals with them too.
        return False

    def has_remove_permission(self, request: HttpRequest) -> bool:
        """Django calls this for actions that ask for the permission "remove"."""
        return request.user.has_perm("leaderboard.delete_user")

    @admin.action(description="Delete the selected inactive accounts, with their entries", permissions=["remove"])
    def delete_accounts(self, request: HttpRequest, chosen: QuerySet[User]) -> None:
        with showing_refusals(request):
            if chosen.filter(is_active=True).exists():
                raise RefusalError("This cannot be undone, so first make each account inactive.")

            for user in chosen:
                self.log_deletions(request, chosen.filter(pk=user.pk))
                deleting.delete_account(user)


@admin.register(Editor)
class EditorAdmin(admin.ModelAdmin[Editor]):
    """Lets an admin change who owns an editing model."""

    list_display = ["name", "benchmark", "is_example", "created_at"]
    search_fields = ["name"]
    fields = ["name", "benchmark", "owners", "is_example"]
    readonly_fields = ["name", "benchmark", "is_example"]
    autocomplete_fields = ["owners"]

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        model_names.share_former_names(form.instance)
        baseline = Editor.objects.filter(pk=form.instance.pk).exclude(benchmark=None)
        baseline.update(unclaimed=not form.instance.owners.exists())

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False


@admin.register(Submission)
class SubmissionAdmin(ReadOnlyAdmin):
    list_display = [
        "__str__",
        "version",
        "uploader",
        "created_at",
        "published_at",
        "verified",
        "hidden",
        "overlap_mark",
        "decide",
    ]
    list_filter = ["verified", "hidden", "overlap_mark", "version"]
    list_select_related = ["editor", "version__benchmark", "uploader"]
    search_fields = ["editor__name", "uploader__username"]
    exclude = ["review_key"]

    @admin.display(description="")
    def decide(self, submission: Submission) -> str:
        """The column that links to the site's page on which the submission is moderated."""
        entry = submission.entries.order_by("pk").last()
        if entry is None:
            return ""
        return format_html('<a href="{}">Verify, hide or retry</a>', reverse("entry-manage", args=[entry.pk]))


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "submission", "kind", "reason", "actor"]
    list_filter = ["kind"]


@admin.register(Attempt)
class AttemptAdmin(ReadOnlyAdmin):
    list_display = ["model_name", "benchmark", "language", "user", "charged_at"]

    @admin.display(description="Model")
    def model_name(self, attempt: Attempt) -> str:
        return attempt.editor.name


@admin.register(ApiToken)
class ApiTokenAdmin(ReadOnlyAdmin):
    """Lets an admin revoke a token by deleting it."""

    list_display = ["name", "start", "user", "created_at", "used_at"]

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return request.user.has_perm("leaderboard.delete_apitoken")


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


@admin.register(Team)
class TeamAdmin(ReadOnlyAdmin):
    list_display = ["name", "challenge", "created_at"]
    search_fields = ["name", "members__user__username"]
    exclude = ["invitation_key"]


@admin.register(Membership)
class MembershipAdmin(ReadOnlyAdmin):
    """Shows who organises what. Each benchmark's page "People" changes it."""

    list_display = ["user", "benchmark", "role"]
    list_filter = ["role"]
    search_fields = ["user__username", "benchmark__name"]


admin.site.unregister(Run)


@admin.register(Run)
class EntryRunAdmin(RunAdmin):
    """The list of runs, with what only the leaderboard knows of them: whose they are."""

    list_display = ["__str__", "model_name", "uploader", "judge__name", "state", "created_at", "finished_at"]
    list_select_related = ["judge", "entry__submission__editor", "entry__submission__uploader"]

    @admin.display(description="Model")
    def model_name(self, run: Run) -> str:
        return run.entry.submission.name

    @admin.display(description="Uploaded by")
    def uploader(self, run: Run) -> str:
        return str(run.entry.submission.uploader or "The site")
