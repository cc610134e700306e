from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.db.models import QuerySet
from django.http import HttpRequest

from benchmarks.admin import ReadOnlyAdmin
from leaderboard.models import Editor, Entry, Output, Standing, Submission, Upload, User

admin.site.register(User, UserAdmin)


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
