from typing import Any

from celery import current_app
from django.core.management.base import CommandParser

from leaderboard.management.base import EditRankCommand


class Command(EditRankCommand):
    help = "Runs one worker. `serve` starts one of each kind."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("queue", choices=["judge", "intake", "curation"])

    def run(self, options: dict[str, Any]) -> None:
        # The solo pool works in the main process: CUDA cannot start in a forked child.
        alone = ["--pool=solo", "--without-gossip", "--without-mingle", "--without-heartbeat"]
        queue = options["queue"]
        current_app.worker_main(["--quiet", "worker", f"--queues={queue}", f"--hostname={queue}@%h", *alone])
