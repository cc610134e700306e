"""The admin's page of workers, queues and failures."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from benchmarks.admin.base import ReadOnlyAdmin, require
from judging.models import Job, Judge, Presence
from leaderboard.models import Entry
from leaderboard.operations import status

#: The most stopped processes, failed entries and failed uploads that the page lists, each.
SHOWN = 50


@admin.register(Presence)
class PresenceAdmin(ReadOnlyAdmin):
    """Shows the state of the whole site in place of Django's list of rows."""

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        require(request, "judging.view_presence")
        context = {
            "title": "Workers, queue and failures",
            "away": [name for name, is_reachable in status.reachable_services().items() if not is_reachable],
            "absent": [kind for kind, count in status.running_processes().items() if count == 0],
            "lines": status.judge_queues(),
            "busy_uploads": status.busy_uploads().count(),
            "processes": _recent_processes(),
            "entries": _failed_entries(),
            "uploads": status.failed_uploads().select_related("owner")[:SHOWN],
        }
        return render(request, "admin/operations.html", admin.site.each_context(request) | context)


def _recent_processes() -> list[tuple[Presence, bool, list[str]]]:
    """List the processes seen last, each with whether it is alive, and the names of the judges that it runs."""
    alive = set(Presence.objects.alive())
    names_by_id = dict(Judge.objects.values_list("pk", "name"))

    rows = []
    for process in Presence.objects.order_by("-seen_at")[: SHOWN + len(alive)]:
        judge_names = {names_by_id[judge_id] for judge_id in process.judges if judge_id in names_by_id}
        rows.append((process, process in alive, sorted(judge_names)))
    return rows


def _failed_entries() -> list[tuple[Entry, QuerySet[Job]]]:
    """List the entries whose judging failed, each with the jobs that have no verdict."""
    rows: list[tuple[Entry, QuerySet[Job]]] = []
    for entry in status.failed_entries().for_display()[:SHOWN]:
        jobs = Job.objects.filter(run=entry.run_id).unanswered().select_related("case")
        rows.append((entry, jobs))
    return rows
