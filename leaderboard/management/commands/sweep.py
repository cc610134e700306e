import time
from typing import Any

from judging import policy
from judging.models import Presence
from judging.services.nudges import nudge
from judging.services.outages import outlasting
from judging.services.presence import present
from leaderboard.management.base import EditRankCommand
from leaderboard.services.sweep import sweep

_CLEAN_UP_SECONDS = 3600


class Command(EditRankCommand):
    help = "Keeps handing out work that a killed worker or a lost message left behind. `serve` starts it."

    def run(self, options: dict[str, Any]) -> None:
        clean_up_at = time.monotonic()
        with present(Presence.Kind.SWEEP):
            while True:
                with outlasting("The sweep"):
                    sweep()
                    if time.monotonic() >= clean_up_at:
                        nudge("leaderboard.tasks.delete_unused_files")
                        clean_up_at += _CLEAN_UP_SECONDS
                time.sleep(policy.sweep_interval().total_seconds())
