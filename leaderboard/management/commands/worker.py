"""`editrank worker` runs one background worker."""

import os
from typing import Any

from celery import current_app, signals
from celery.worker import state
from django.core.management.base import CommandParser

from editrank.cli.printing import fail
from judging.queue.processes import announcing, queue_name, runs_here, wake_judge_workers
from leaderboard.management.base import EditRankCommand
from leaderboard.management.processes import Supervisor, judge_workers

#: Workers run at a low priority, so that pages stay quick on a machine that also serves them.
NICENESS = 15


class Command(EditRankCommand):
    help = "Runs one worker. `serve` starts one of each kind, and more can run on any machine."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("queue", choices=["judge", "intake", "curation", "pipeline"])
        either = parser.add_mutually_exclusive_group()
        either.add_argument("--check", action="store_true", help="only check that one runs on this machine")
        either.add_argument("--each-gpu", action="store_true", help="run a judge worker for each GPU of this machine")

    def needs_database(self, options: dict[str, Any]) -> bool:
        return not options["check"]

    def run(self, options: dict[str, Any]) -> None:
        if options["check"]:
            if not runs_here(options["queue"]):
                fail(f"No {options['queue']} worker of this machine has been heard from lately.")
            return

        if options["each_gpu"]:
            if options["queue"] != "judge":
                fail("Only the judge's workers use a GPU.", status=2)
            with Supervisor(judge_workers()) as supervisor:
                while supervisor.tend():
                    pass
            return

        # The solo pool works in the main process: CUDA cannot start in a forked child.
        pool_options = ["--pool=solo", "--without-gossip", "--without-mingle", "--without-heartbeat"]
        queue = options["queue"]
        os.nice(NICENESS)
        with announcing(queue, QueueListener()):
            current_app.worker_main(["--quiet", "worker", f"--queues={queue}", f"--hostname={queue}@%h", *pool_options])
        if state.should_stop is None and state.should_terminate is None:  # no signal has asked for it
            fail("The worker has stopped by itself.")


class QueueListener:
    """Call it with the ids of the judges that this worker can run, whenever they may have changed."""

    def __init__(self) -> None:
        self._consumer: Any = None
        self._judges: set[int] = set()
        signals.worker_ready.connect(self._ready, weak=False)

    def __call__(self, judges: list[int]) -> None:
        """This may be called from any thread. The worker makes the change between two tasks."""
        if self._consumer and set(judges) != self._judges:
            self._consumer.call_soon(self._change, set(judges))

    def _ready(self, sender: Any, **_: object) -> None:
        self._consumer = sender

    def _change(self, judges: set[int]) -> None:
        for judge in judges - self._judges:
            self._consumer.add_task_queue(queue_name(judge))
            wake_judge_workers(judge)
        for judge in self._judges - judges:
            self._consumer.cancel_task_queue(queue_name(judge))
        self._judges = judges
