"""The admin's pages of workers, queues and failures, and of a hosted judge's drift checks."""

from dataclasses import dataclass
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from benchmarks.admin.base import ReadOnlyAdmin, require, whole_number
from benchmarks.flash import showing_refusals
from editrank.judges import drift
from editrank.text import format_score
from judging.models import DriftWatch, Job, Judge, Presence, Run
from judging.queue import drift_checks
from judging.queue.processes import jobs_a_second
from judging.services.judges import successor_of
from leaderboard.models import Entry
from leaderboard.operations import judge_changes, status
from leaderboard.operations.worker_tokens import out_of_scope_notice

#: The most stopped processes, failed entries and failed uploads that the page lists, each.
SHOWN = 50


@dataclass(frozen=True)
class ProcessRow:
    process: Presence
    is_alive: bool
    judge_names: list[str]
    #: In jobs a second. It is None if the process has judged nothing lately.
    speed: float | None


@admin.register(Presence)
class PresenceAdmin(ReadOnlyAdmin):
    """Shows the state of the whole site in place of Django's list of rows."""

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        require(request, "judging.view_presence")
        rows = _recent_processes()
        context = {
            "title": "Workers, queue and failures",
            "away": [name for name, is_reachable in status.reachable_services().items() if not is_reachable],
            "absent": status.absent_processes(),
            "lines": status.judge_queues(),
            "busy_uploads": status.busy_uploads().count(),
            "stalled": [judge.full_name for judge in status.stalled_judges()],
            "out_of_scope": out_of_scope_notice(Run.objects.all()),
            "workers": [row for row in rows if row.process.kind == Presence.Kind.JUDGE],
            "processes": [row for row in rows if row.process.kind != Presence.Kind.JUDGE],
            "entries": _failed_entries(),
            "uploads": status.failed_uploads().select_related("owner")[:SHOWN],
        }
        return render(request, "admin/operations.html", admin.site.each_context(request) | context)


@admin.register(DriftWatch)
class DriftWatchAdmin(ReadOnlyAdmin):
    list_display = ["judge", "judge__drifted_at", "checked_at", "rounded_noise"]

    @admin.display(description="noise", ordering="noise")
    def rounded_noise(self, watch: DriftWatch) -> str | None:
        return None if watch.noise is None else format_score(watch.noise)

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        """Show what the checks have found, and take the admin's decision."""
        require(request, "leaderboard.change_board")
        watch = get_object_or_404(DriftWatch, pk=whole_number(object_id))
        judge = watch.judge

        if request.method == "POST":
            with showing_refusals(request):
                if "new_board" in request.POST:
                    judge_changes.start_anew(judge)
                    self.log_change(request, watch, "Started new boards.")
                elif "check" in request.POST:
                    drift_checks.check_now(judge)
                elif "accept" in request.POST:
                    drift_checks.accept_drift(judge)
                    self.log_change(request, watch, "Dismissed a drift.")
            return redirect(request.path)

        context = {
            "title": str(watch),
            "watch": watch,
            "is_replaced": successor_of(judge) is not None,
            "calls": judge_changes.calls_to_start_anew(judge),
            "fewest_calls": drift.SENTINELS,
            "most_calls": drift.SENTINELS * drift.ROUNDS,
        }
        return render(request, "admin/drift.html", admin.site.each_context(request) | context)


def _recent_processes() -> list[ProcessRow]:
    """List the processes that were seen last, by name, with the live ones first."""
    alive = set(Presence.objects.alive())
    names_by_id = dict(Judge.objects.values_list("pk", "name"))
    processes = list(Presence.objects.select_related("token").order_by("-seen_at")[: SHOWN + len(alive)])
    speeds = jobs_a_second(processes)

    rows = []
    for process in processes:
        judge_names = {names_by_id[judge_id] for judge_id in process.judges if judge_id in names_by_id}
        rows.append(ProcessRow(process, process in alive, sorted(judge_names), speeds.get(process.name) or None))
    return sorted(rows, key=lambda row: (not row.is_alive, row.process.name))


def _failed_entries() -> list[tuple[Entry, QuerySet[Job]]]:
    """List the entries whose judging failed, each with the jobs that have no verdict."""
    rows: list[tuple[Entry, QuerySet[Job]]] = []
    for entry in status.failed_entries().for_display()[:SHOWN]:
        jobs = Job.objects.filter(run=entry.run_id).unanswered().select_related("case")
        rows.append((entry, jobs))
    return rows
