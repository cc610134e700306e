"""The tags of the admin's templates, which load them with `{% load admin_tasks %}`."""

from django import template
from django.db.models import Exists, OuterRef

from benchmarks.models import Benchmark
from judging.services.metering import judges_at_daily_cap
from leaderboard.boards.opening import live_boards
from leaderboard.boards.second_judges import second_board_of
from leaderboard.curation.freezing import freeze_forecast
from leaderboard.models import Board, CaseReport, Claim, User
from leaderboard.operations import status

register = template.Library()
register.simple_tag(freeze_forecast)
register.simple_tag(live_boards)
register.simple_tag(second_board_of)


@register.simple_tag
def task_counts(user: User) -> dict[str, object]:
    """Collect what the admin's home page shows: the benchmarks, and whatever needs attention."""
    benchmarks = Benchmark.objects.curated_by(user)
    claims = Claim.objects.filter(editor__benchmark=OuterRef("pk"))
    return {
        "benchmarks": benchmarks.filter(final_of=None).annotate(claims=Exists(claims)),
        "open_reports": CaseReport.objects.filter(closed_at=None).count(),
        "filling": Board.objects.filter(state=Board.State.FILLING).select_related("version__benchmark", "judge"),
        "failed_entries": status.failed_entries().count(),
        "stalled_judges": status.stalled_judges(),
        "drifted_judges": status.drifted_judges(),
        "at_daily_cap": judges_at_daily_cap(),
        "absent_workers": status.absent_processes(),
    }
