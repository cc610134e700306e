"""One page of workers, queue and failures."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from benchmarks.admin.base import ReadOnlyAdmin, require
from judging.models import Job, Judge, Presence
from leaderboard.operations import status

SHOWN = 50


@admin.register(Presence)
class PresenceAdmin(ReadOnlyAdmin):
    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        require(request, "judging.view_presence")
        alive, names = set(Presence.objects.alive()), dict(Judge.objects.values_list("pk", "name"))
        context = {
            "title": "Workers, queue and failures",
            "away": [name for name, answers in status.reachable_services().items() if not answers],
            "absent": [kind for kind, count in status.running_processes().items() if not count],
            "lines": status.judge_queues(),
            "busy_uploads": status.busy_uploads().count(),
            "processes": [
                (one, one in alive, sorted({names[judge] for judge in one.judges if judge in names}))
                for one in Presence.objects.order_by("-seen_at")[: SHOWN + len(alive)]
            ],
            "entries": [
                (entry, Job.objects.filter(run=entry.run_id).unanswered().select_related("case"))
                for entry in status.failed_entries().for_display()[:SHOWN]
            ],
            "uploads": status.failed_uploads().select_related("owner")[:SHOWN],
        }
        return render(request, "admin/operations.html", admin.site.each_context(request) | context)
