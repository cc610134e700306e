"""The admin's pages for the tables of judging. They are read-only, apart from a few actions."""

from django.contrib import admin
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from benchmarks.admin.base import ReadOnlyAdmin
from judging.models import Explanation, Job, Judge, Measurement, Run, ServerAddress, Spending, Verdict, Worker
from judging.queue.runs import retry_run


@admin.register(Judge)
class JudgeAdmin(ReadOnlyAdmin):
    list_display = ["name", "short_fingerprint", "protocol_key", "served_by", "created_at"]


@admin.register(ServerAddress)
class ServerAddressAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "judge", "accepted", "created_at"]
    actions = ["accept"]

    def has_accept_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("judging.change_serveraddress")

    @admin.action(description="Accept: the same model answers at this address", permissions=["accept"])
    def accept(self, request: HttpRequest, addresses: QuerySet[ServerAddress]) -> None:
        count = addresses.filter(accepted=False).update(accepted=True)
        self.message_user(request, f"Addresses accepted: {count}. Their workers go on within a minute.")


@admin.register(Run)
class RunAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "judge", "state", "priority", "created_at", "finished_at"]
    exclude = ["owner_key"]
    list_filter = ["state", "judge__name"]
    actions = ["retry"]

    def has_retry_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("judging.change_run")

    @admin.action(description="Try the failed cases again", permissions=["retry"])
    def retry(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        failed = list(runs.filter(state=Run.State.FAILED))
        for run in failed:
            retry_run(run)
        self.message_user(request, f"Runs reopened: {len(failed)}.")


@admin.register(Job)
class JobAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "run", "case", "question", "verdict", "attempts", "error"]
    list_filter = ["run__state", ("verdict", admin.EmptyFieldListFilter)]
    list_select_related = ["run", "case", "verdict"]


@admin.register(Verdict)
class VerdictAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "judge", "question", "scores", "seconds", "created_at"]
    list_filter = ["judge"]
    ordering = ["-created_at"]


@admin.register(Explanation)
class ExplanationAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "attempts", "text"]


@admin.register(Spending)
class SpendingAdmin(ReadOnlyAdmin):
    """Only the daily cap can be changed."""

    list_display = ["name", "calls_today", "daily_cap", "tokens_in", "tokens_out", "dollars"]
    readonly_fields = ["name", "calls_today", "daily_cap", "tokens_in", "tokens_out", "dollars"]
    fields = [*readonly_fields, "daily_calls"]

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return request.user.has_perm("judging.change_spending")

    def save_model(self, request: HttpRequest, obj: Spending, form: object, change: bool) -> None:
        # Workers add to the other columns meanwhile.
        obj.save(update_fields=["daily_calls"])


@admin.register(Worker)
class WorkerAdmin(ReadOnlyAdmin):
    list_display = ["name", "judge", "state", "detail", "seen_at"]


@admin.register(Measurement)
class MeasurementAdmin(ReadOnlyAdmin):
    list_display = ["name", "kind", "judge", "measured_at"]

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return request.user.has_perm("judging.delete_measurement")
