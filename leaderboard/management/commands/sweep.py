import time
from typing import Any

from judging import policy
from judging.services.sweep import sweep_runs
from leaderboard.management.base import EditRankCommand
from leaderboard.services.carry_over import nudge_carry_over
from leaderboard.services.case_imports import sweep_imports
from leaderboard.services.intake_work import sweep_uploads


class Command(EditRankCommand):
    help = "Keeps handing out work that a killed worker or a lost message left behind. `serve` starts it."

    def run(self, options: dict[str, Any]) -> None:
        while True:
            sweep_runs()
            sweep_uploads()
            sweep_imports()
            nudge_carry_over()
            time.sleep(policy.sweep_interval().total_seconds())
