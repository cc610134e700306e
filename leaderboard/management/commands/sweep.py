"""`editrank sweep` keeps picking up work that was left behind."""

import time
from typing import Any

from judging.models import Presence
from judging.queue import policy
from judging.queue.outages import ignoring_outages
from judging.queue.processes import announcing, wake_workers
from leaderboard.management.base import EditRankCommand
from leaderboard.operations.upkeep import sweep
from leaderboard.votes.services.counting import sweep_votes

_CLEAN_UP_SECONDS = 3600


class Command(EditRankCommand):
    help = "Keeps handing out work that a killed worker or a lost message left behind. `serve` starts it."

    def run(self, options: dict[str, Any]) -> None:
        clean_up_at = time.monotonic()
        with announcing(Presence.Kind.SWEEP):
            while True:
                with ignoring_outages("The sweep"):
                    sweep()
                    sweep_votes()
                    if time.monotonic() >= clean_up_at:
                        wake_workers("leaderboard.tasks.delete_unused_files")
                        clean_up_at += _CLEAN_UP_SECONDS
                time.sleep(policy.sweep_interval().total_seconds())
