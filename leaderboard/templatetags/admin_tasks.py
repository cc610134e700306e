"""The tags of the admin's templates, which load them with `{% load admin_tasks %}`."""

from django import template

from benchmarks.models import Benchmark
from leaderboard.models import Board, CaseReport
from leaderboard.operations import judge_changes, status

register = template.Library()
register.simple_tag(judge_changes.freeze_warnings)


@register.simple_tag
def task_counts() -> dict[str, object]:
    """Collect what the admin's home page shows: the benchmarks, and whatever needs attention."""
    return {
        "benchmarks": Benchmark.objects.all(),
        "open_reports": CaseReport.objects.filter(closed_at=None).count(),
        "filling": Board.objects.filter(state=Board.State.FILLING).select_related("version__benchmark", "judge"),
        "failed_entries": status.failed_entries().count(),
        "absent_workers": [kind for kind, count in status.running_processes().items() if not count],
    }
